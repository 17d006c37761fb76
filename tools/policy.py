"""Who may run what in one workspace: `--auto`, and the rules that the user has given."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tools.context import ToolContext
from tools.permissions.access import WRITE_INSIDE
from tools.plans import CallPlan, Grant, failing
from tools.prepared import Prepared
from tools.results import Phrase, ToolResult
from tools.sandbox.boundary import CannotConfine
from tools.util.threads import run_in_thread


class Permissions:
    def __init__(self, context: ToolContext, warn: Callable[[Phrase], None]) -> None:
        self._context, self._access, self._warn = context, context.access, warn

    @property
    def auto(self) -> bool:
        return self._context.auto

    async def start_auto(self) -> Phrase | None:
        """Returns why it cannot be, if so."""

        def check() -> Phrase | None:
            import tempfile  # kept off the launch

            access = self._access
            has_temporary_files = (
                Path(tempfile.gettempdir()).resolve().is_relative_to(access.folder)
            )
            if not access.is_open or has_temporary_files or access.could_plant_settings():
                return Phrase("sandbox.auto_not_here", {"folder": str(access.folder)})
            return None

        problem = await run_in_thread(check) or await self.sandbox_problem()
        self._context.auto = problem is None
        return problem

    def stop_auto(self) -> None:
        self._context.auto = False

    async def sandbox_problem(self) -> Phrase | None:
        """Why there is no sandbox. One that has failed is tried again."""
        try:
            await run_in_thread(lambda: self._context.confinement.sandbox.launcher(retry=True))
        except CannotConfine as error:
            return error.reason
        return None

    async def apply(self, plan: CallPlan, *, can_ask: bool = True) -> Prepared:
        is_granted = False
        if approval := plan.approval:
            is_granted = self.auto and WRITE_INSIDE in approval.grants
            if approval.refusal and (is_granted or not can_ask):
                plan = replace(plan, run=failing(approval.refusal))
            is_granted = is_granted or await run_in_thread(lambda: self._access.covers(approval))
        saves = self._access.saved is not None
        return Prepared(plan, self._context.mask, is_granted=is_granted, saves=saves)

    async def outside(self, prepared: Prepared, result: ToolResult) -> Prepared | None:
        """The same call again, to be asked for, if the sandbox stopped it."""
        if not (result.was_stopped and prepared.outside):
            return None
        again = await self.apply(prepared.outside)
        again.stopped = result
        return again

    async def save(self, prepared: Prepared, *, prefix: bool) -> None:
        """Keeps an approval for this folder, if that was on offer."""
        approval, offer, saved = prepared.approval, prepared.permission, self._access.saved
        if not (approval and offer and offer.can_save and saved):
            return
        rule = approval.prefix if prefix and approval.prefix else approval.grants[0]
        try:
            await run_in_thread(lambda: saved.add(rule))
        except OSError as error:
            self._warn(Phrase("sandbox.rule_not_saved", {"cause": error.strerror or ""}))

    async def rules(self) -> list[tuple[Grant, bool]]:
        """Each with whether it is saved; the others end with this run."""
        saved = await run_in_thread(self._access.saved.listing) if self._access.saved else []
        passing = [grant for grant in self._access.granted() if grant not in saved]
        return [(rule, rule in saved) for rule in (*saved, *passing)]

    async def remove(self, rule: Grant) -> None:
        self._access.forget(rule)
        if saved := self._access.saved:
            await run_in_thread(lambda: saved.remove(rule))
