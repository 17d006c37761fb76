"""What one conversation knows of the memory, and its calls to add to it."""

from chat.core.errors import as_notice
from chat.core.events import Emit, Notice
from chat.core.memory import HEADING, MAX_CHARACTERS, REMEMBER, Memory, as_fact
from sessions.messages import ToolCall
from tools.files.text_files import Unreadable
from tools.prepared import Prepared
from tools.util.threads import run_in_thread
from tools.workspace import Workspace


class Recall:
    def __init__(self, memory: Memory, workspace: Workspace, emit: Emit) -> None:
        self.memory, self._workspace, self._emit = memory, workspace, emit
        self.prompt: str | None = None  # read once, so that the server's cache stays valid
        self.is_offered = False  # the tool, for this turn
        self._is_reported = False

    async def read(self) -> None:
        try:
            text = await run_in_thread(lambda: self._workspace.mask(self.memory.text()).strip())
        except (Unreadable, OSError) as error:
            self._emit(as_notice(error, "warning"))
            text = ""
        if len(text) > MAX_CHARACTERS:
            self._emit(Notice("memory.too_long", {"most": MAX_CHARACTERS}, "warning"))
            text = text[: MAX_CHARACTERS + 1].rpartition("\n")[0]
        self.prompt = f"{HEADING}\n{text}" if text else ""

    def report_withheld(self, model: str) -> None:
        if self.prompt and not self._is_reported:
            self._is_reported = True
            self._emit(Notice("memory.withheld", {"model": model}))

    async def prepare(self, call: ToolCall, *, can_ask: bool) -> Prepared | None:
        """None if the call is to another tool."""
        if not (self.is_offered and call.name == REMEMBER):
            return None
        # A small model often has the parameter's name wrong.
        text = call.arguments.get("text") or next(iter(call.arguments.values()), "")
        line = as_fact(self._workspace.mask(text)) if isinstance(text, str) else ""
        return await self._workspace.permissions.apply(self.memory.plan(line), can_ask=can_ask)
