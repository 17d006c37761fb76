"""A call that is ready to run. Every result leaves through here, masked and within its budget."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from tools.files.text_files import Unreadable
from tools.plans import CallPlan, OutputCallback, ToolError
from tools.results import Permission, Phrase, ToolResult
from tools.util.text import brief, cause_of, encodable, head, utf8_size
from tools.util.threads import finish_despite_cancel

_CUT = "\n[Cut to fit.]"


class Prepared:
    def __init__(
        self, plan: CallPlan, mask: Callable[[str], str], *, is_granted: bool, saves: bool = False
    ) -> None:
        self._plan, self._mask = plan, mask
        self._finishing: asyncio.Task[ToolResult] | None = None
        self.approval, self.outside = plan.approval, plan.outside
        self.stopped: ToolResult | None = None  # what came of the same call in the sandbox
        self.activity = self._clean_phrase(plan.activity)
        self.changes = self._clean(plan.changes)
        self.private = plan.private or plan.approval is not None
        self.permission: Permission | None = None
        if plan.approval and not is_granted:
            asked = plan.approval.permission
            self.permission = replace(
                asked,
                question=self._clean_phrase(asked.question),
                detail=self._clean(asked.detail),
                always=asked.always and self._clean_phrase(asked.always),
            )
            if not saves or mask(asked.detail) != asked.detail:  # no secret goes into a rule
                self.permission = replace(self.permission, can_save=False, prefix="")

    async def run(self, budget: int, on_output: OutputCallback) -> ToolResult:
        """`budget` is the most UTF-8 bytes that the result's content may have."""
        if not self._plan.uninterruptible:
            return await self._run(budget, on_output)
        self._finishing = asyncio.create_task(self._run(budget, on_output))
        return await finish_despite_cancel(self._finishing)

    async def _run(self, budget: int, on_output: OutputCallback) -> ToolResult:
        try:
            result = await self._plan.run(budget, lambda text: on_output(self._clean(text)))
        except Exception as error:
            result = self._failed(error)
        content = self._clean(result.content)
        if utf8_size(content) > budget:
            content = head(head(content, budget - len(_CUT)) + _CUT, budget)
        return replace(
            result,
            content=content,
            summary=self._clean_phrase(result.summary),
            output=self._clean(result.output),
            last_line=self._clean(result.last_line),
            sources=tuple((self._clean(url), self._clean(text)) for url, text in result.sources),
        )

    def denied(self, reason: str) -> ToolResult:
        advice = f"Reason: {reason}" if reason else "Do not try it again."
        if self.stopped:
            refusal = self._clean(f"The user did not let it run outside. {advice}")
            return replace(self.stopped, content=f"{self.stopped.content}\n{refusal}")
        content = self._clean(f"The user denied this call. {advice}")
        return ToolResult(content, self._about("tools.denied"), "denied")

    def cancelled(self) -> ToolResult:
        """For a write that had begun, its real result."""
        if self._finishing and not self._finishing.cancelled():
            return self._finishing.result()
        return ToolResult("The user cancelled this call.", self._about("tools.cancelled"), "error")

    def _failed(self, error: Exception) -> ToolResult:
        if isinstance(error, ToolError):
            return ToolResult(f"Error: {error}", error.summary, "error")
        if isinstance(error, Unreadable):
            return ToolResult(f"Error: {error}", Phrase(error.key, error.values), "error")
        summary = self._about("tools.failed", cause=cause_of(error))  # it may reach a card
        return ToolResult(f"Error: {type(error).__name__}: {error}", summary, "error")

    def _about(self, key: str, **values: str) -> Phrase:
        subject = brief(self._clean(self._plan.subject), 100)
        return Phrase(key, {"subject": subject, **values})

    def _clean(self, text: str) -> str:
        return encodable(self._mask(text))

    def _clean_phrase(self, phrase: Phrase) -> Phrase:
        values = {k: self._clean(v) if isinstance(v, str) else v for k, v in phrase.values.items()}
        return Phrase(phrase.key, values)
