"""Running a reply's tool calls. Every call gets exactly one result, also when cancelled."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from chat.core.approvals import Approval, Approver
from chat.core.conversation import Conversation
from chat.core.events import Notice, ToolChanged, ToolOutput, ToolState
from chat.core.file_changes import ChangeRecorder
from chat.core.retrieval.retriever import Retriever
from chat.core.sources import Source, sources_of
from sessions.messages import Message, Status, ToolCall
from tools.prepared import Prepared
from tools.results import Phrase, ToolResult
from tools.util.threads import finish_despite_cancel

STATES: dict[str, ToolState] = {
    "ok": "output-available",
    "error": "output-error",
    "denied": "output-denied",
}
STATUSES: dict[str, Status] = {"ok": "complete", "error": "failed", "denied": "denied"}
LOOKING = ("read_file", "search_files", "list_tasks", "fetch_url", "web_search")
NOT_IN_TRIAL = "Not run: nothing may be changed in this turn. Say what you would do."


class CallRunner:
    def __init__(
        self, conversation: Conversation, approver: Approver, retriever: Retriever
    ) -> None:
        self.results: list[tuple[ToolCall, ToolResult]] = []
        self.sources: tuple[Source, ...] = ()  # what the calls found, to be cited
        self._failures: dict[str, tuple[str, object]] = {}  # by base name: path, file's state
        self._conversation, self._approver = conversation, approver
        self._retriever = retriever
        self._workspace, self._emit = conversation.workspace, conversation.emit
        self.changes = ChangeRecorder(conversation)

    async def run(self, calls: tuple[ToolCall, ...], budget: int) -> None:
        before = len(self.results)
        try:
            with self._workspace.one_reply():
                for call in calls:
                    await self._run(call, budget)
        finally:
            for call in calls[len(self.results) - before :]:
                summary = Phrase("turn.call_cancelled", {"tool": call.name})
                result = ToolResult("Cancelled by the user before it ran.", summary, "error")
                await self._finish(
                    ToolChanged(call, "input-available", summary), result, "cancelled"
                )

    async def read_unasked(self, call: ToolCall, budget: int) -> ToolResult | None:
        """None if it would ask, or fails."""
        prepared = await self._workspace.prepare(call.name, call.arguments)
        if prepared.approval:
            return None
        result = await prepared.run(budget, lambda text: None)
        return result if result.outcome == "ok" else None

    def show_own(self, call: ToolCall, result: ToolResult) -> None:
        """A row for what we read for the model. It is stored with the question, not as a call."""
        self.results.append((call, result))
        self._emit(ToolChanged(call, "input-available", result.summary))
        self._emit(ToolChanged(call, "output-available", result.summary, result=result))

    def failed_changes(self) -> list[str]:
        """The files that a change failed on or broke, and that nothing has changed since."""
        return [path for path, state in self._failures.values() if self._state(path) == state]

    def _note_change(self, path: str, result: ToolResult) -> None:
        # By base name, as a model often has the folder wrong at first.
        self._failures.pop(Path(path).name, None)
        is_as_wanted = result.outcome == "ok" or result.summary.key == "tools.no_change"
        if result.broken or not is_as_wanted:
            self._failures[Path(path).name] = path, self._state(path)

    def _state(self, path: str) -> object:
        with suppress(OSError, ValueError, RuntimeError):
            status = (self._workspace.folder / Path(path).expanduser()).stat()
            return status.st_ino, status.st_mtime_ns, status.st_size
        return None

    async def _run(self, call: ToolCall, budget: int, again: Prepared | None = None) -> None:
        can_ask, recall = not self._approver.approves_all, self._conversation.recall
        prepared = (
            again
            or (await recall.prepare(call, can_ask=can_ask) if recall else None)
            or await self._retriever.prepare(call)
            or await self._workspace.prepare(call.name, call.arguments, can_ask=can_ask)
        )
        row = ToolChanged(call, "input-available", prepared.activity, prepared.private)
        self._emit(row)
        may_change = prepared.changes or (prepared.private and call.name not in LOOKING)
        if may_change and self._conversation.is_trial:
            summary = Phrase("commands.compare_not_run", {"tool": call.name})
            await self._finish(row, ToolResult(NOT_IN_TRIAL, summary, "denied"), "denied")
            return
        try:
            if prepared.permission and can_ask:
                approval = Approval(call.name, prepared.permission)
                answer = self._approver.open(approval)
                row = replace(row, state="approval-requested", approval=approval)
                self._emit(row)
                decision = await answer
                row = replace(row, state="approval-responded", decision=decision)
                self._emit(row)
                if decision.who:
                    key = "screen.denied_by" if decision.choice == "deny" else "screen.approved_by"
                    self._emit(Notice(key, {"who": decision.who}))
            result = await self._obey(row, prepared, budget)
            again = await self._workspace.permissions.outside(prepared, result)
        except asyncio.CancelledError:
            await self._finish(row, prepared.cancelled(), "cancelled")
            raise
        if again:  # the sandbox stopped it
            await self._run(call, budget, again)
            return
        if prepared.changes:
            self._note_change(prepared.changes, result)
        await self._finish(row, result, STATUSES[result.outcome])

    async def _obey(self, row: ToolChanged, prepared: Prepared, budget: int) -> ToolResult:
        if row.decision and row.decision.choice == "deny":
            return prepared.denied(row.decision.reason)
        if row.decision and row.decision.saved:
            await self._workspace.permissions.save(prepared, prefix=row.decision.saved == "prefix")
        elif row.decision and row.decision.choice == "always":
            self._workspace.remember(prepared)
        return await prepared.run(budget, lambda text: self._emit(ToolOutput(row.call.id, text)))

    async def _finish(self, row: ToolChanged, result: ToolResult, status: Status) -> None:
        call, change = row.call, result.change
        self.results.append((call, result))
        message = Message(
            "tool",
            result.content,
            call_id=call.id,
            tool_name=call.name,
            status=status,
            details={
                "summary": {"key": result.summary.key, "values": dict(result.summary.values)},
                "output": None if result.output == result.content else result.output,
                "form": result.form,
                "last_line": result.last_line,
            },
        )

        if result.sources:
            message.details["sources"] = [[url, text, None, None] for url, text in result.sources]
            self.sources += sources_of(message)

        async def store() -> None:
            await self.changes.record(change)
            await self._conversation.writer.save(self._conversation.session.append, message)

        try:
            await finish_despite_cancel(store())
        finally:
            state = STATES[result.outcome]
            self._emit(replace(row, state=state, summary=result.summary, result=result))
