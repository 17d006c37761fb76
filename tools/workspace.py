"""One conversation's working folder: the calls that run there, and what the chat asks of it."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tools.arguments.near_misses import mend_arguments
from tools.arguments.schemas import coerce
from tools.context import ToolContext
from tools.permissions.access import AccessRules
from tools.permissions.masking import Mask
from tools.plans import CallPlan, ToolError, failing
from tools.policy import Permissions
from tools.prepared import Prepared
from tools.process.tasks import TaskManager
from tools.registry import Registry
from tools.results import FileChange, Phrase, TaskInfo, ToolResult
from tools.util.search_service import SearchService
from tools.util.text import brief
from tools.util.threads import run_in_thread

if TYPE_CHECKING:
    from tools.builtin.overview import Overview


class Workspace:
    def __init__(
        self,
        folder: Path,
        *,
        own_folders: Sequence[Path],
        user_tools: Path,
        mcp_file: Path,
        log_folder: Path | None,
        secrets: Collection[str],
        on_warning: Callable[[Phrase], None],
        on_task_end: Callable[[Phrase, bool], None],
        data_folder: Path | None = None,
        web_search: SearchService | None = None,
        mcp_cache: Path | None = None,
        connects_lazily: bool = False,
    ) -> None:
        """`data_folder` holds the saved rules, and a sandbox that was downloaded.

        With `connects_lazily`, an MCP server whose tools are in `mcp_cache` waits for a call.
        """
        mask = Mask([*secrets, *(web_search.secrets if web_search else ())])
        access = AccessRules(folder, [*own_folders, user_tools, mcp_file], data_folder)
        self._context = ToolContext(access, mask, TaskManager(mask, on_task_end), data_folder)
        self.permissions = Permissions(self._context, on_warning)
        self.folder = access.folder
        self._registry = registry = Registry(
            self._context,
            on_warning,
            user_tools=user_tools,
            web_search=web_search,
            mcp_file=mcp_file,
            mcp_cache=mcp_cache,
            log_folder=log_folder,
            connects_lazily=connects_lazily,
        )
        self.start, self.settled, self.switch = registry.start, registry.settled, registry.switch
        self.definitions, self.listing = registry.definitions, registry.listing
        self.servers = registry.servers
        # Awaited before each call that may change files, where others share the folder.
        self.before_change: Callable[[], Awaitable[None]] | None = None

    @property
    def access(self) -> AccessRules:
        return self._context.access

    async def fetch(self, url: str) -> ToolResult:
        """A whole page, as `fetch_url` reads it. For an address that the user typed."""
        pages = await run_in_thread(lambda: import_module("tools.builtin.web_pages"))
        try:
            plan = pages.plan_fetch(self._context, url, 0)
        except ToolError as error:
            return ToolResult(str(error), error.summary, "error")
        return await Prepared(plan, self.mask, is_granted=True).run(sys.maxsize, lambda text: None)

    def mask(self, text: str) -> str:
        """`text` without our secrets or the keys in mcp.json. Works before `start`."""
        _ = self._registry.mcp_config
        return self._context.mask(text)

    def is_secret(self, path: Path | str) -> bool:
        """Whether reading this file must ask. Works before `start`, and reads the file."""
        return self._context.access.is_secret(str(path))

    def is_open_to_reading(self, path: str = ".") -> bool:
        """Whether it can be read without asking. Blocks."""
        return self._context.access.for_read(path, search=True) is None

    def folder_overview(self, max_entries: int = 40) -> "Overview":
        """The top of the working folder; empty in the home folder or above. Blocks."""
        from tools.builtin.overview import folder_overview

        return folder_overview(self._context, max_entries)

    def file_paths(self, limit: int = 5000) -> list[str]:
        """The working folder's files, for matching names; as `folder_overview`. Blocks."""
        from tools.builtin.overview import file_paths

        return file_paths(self._context, limit)

    def find_definition(self, name: str, path: str = ".") -> tuple[str, int] | None:
        """The file and line that define `name`, if just one does and may be read. Blocks."""
        from tools.builtin.definitions import find_definition

        return find_definition(self._context, name, path)

    def mark_seen(self, path: Path | str, text: str) -> None:
        """The model was given `text`. If that is the whole file, it may replace the file."""
        self._context.seen.add(self._context.access.resolve(str(path)), self.mask(text))

    def forget_seen(self) -> None:
        """For when messages leave the conversation, and with them the files that they showed."""
        self._context.seen.clear()

    @contextmanager
    def one_reply(self) -> Iterator[None]:
        """Encloses the calls of one reply, which were all written before any result was seen."""
        with self._context.seen.deferring_reads():
            yield
        self._registry.before_request()

    async def prepare(
        self, name: str, arguments: dict[str, Any], *, can_ask: bool = True
    ) -> Prepared:
        """Checks a call and changes nothing. A call that cannot work runs to its error.

        `can_ask` is false where calls are approved without asking anyone, as with --yes.
        """
        tool = None
        try:
            tool = await self._registry.find(name)
            may_change = tool.writes or tool.name == "run_command" or tool.source != "built-in"
            if may_change and self.before_change:
                await self.before_change()
            arguments = mend_arguments(arguments, tool.definition)
            schema = tool.definition["function"]["parameters"]
            plan = await run_in_thread(lambda: tool.plan(coerce(arguments, schema)))
            if plan.unasked and can_ask:
                plan = await run_in_thread(plan.unasked)
        except Exception as error:
            plan = CallPlan(Phrase("tools.calling", {"tool": brief(name)}), name, failing(error))
            if tool and tool.writes and (path := arguments.get("path")) and isinstance(path, str):
                plan = replace(plan, changes=await run_in_thread(lambda: self._shown_name(path)))
        return await self.permissions.apply(plan, can_ask=can_ask)

    async def run_own(self, command: str, budget: int) -> ToolResult:
        """A command that the user typed: it neither asks nor is confined."""
        from tools.builtin.commands import MAX_COMMAND_SECONDS, run_command

        plan = await run_in_thread(
            lambda: run_command(self._context, command, False, MAX_COMMAND_SECONDS)
        )
        return await Prepared(plan, self._context.mask, is_granted=True).run(budget, lambda _: None)

    @property
    def may_have_changes(self) -> bool:
        return self._context.may_have_changes

    async def take_changes(self) -> list[FileChange]:
        """What commands have changed under `--auto`, since the last call."""
        if not self.may_have_changes:
            return []
        return await run_in_thread(self._context.changes.take_changes)

    def remember(self, prepared: Prepared) -> None:
        """The user answered "always"."""
        if prepared.approval:
            self._context.access.remember(prepared.approval)

    def tasks(self) -> list[TaskInfo]:
        return [task.info() for task in self._context.tasks.background]

    async def stop_task(self, id: int) -> bool:
        """False if there is no such task, or it has ended."""
        return await self._context.tasks.stop(id)

    async def close(self) -> None:
        await self._registry.stop_loading()  # which may start processes
        await asyncio.gather(self._context.tasks.close(), self._registry.close())
        await run_in_thread(self._context.close)

    def _shown_name(self, path: str) -> str:
        try:
            return self._context.access.name(self._context.access.resolve(path))
        except (OSError, ValueError):  # no file can have that name
            return brief(path)
