"""Running a reply's tool calls. Every call gets exactly one result, also when cancelled."""

import asyncio
from dataclasses import replace

from chat.core.approvals import Approval, Approver
from chat.core.conversation import Conversation
from chat.core.events import Notice, ToolChanged, ToolOutput, ToolState
from sessions.messages import Message, Status, ToolCall
from tools.results import Phrase, ToolResult
from tools.workspace import Prepared

STATES: dict[str, ToolState] = {
    "ok": "output-available",
    "error": "output-error",
    "denied": "output-denied",
}
STATUSES: dict[str, Status] = {"ok": "complete", "error": "failed", "denied": "denied"}


class CallRunner:
    def __init__(self, conversation: Conversation, approvals: Approver | None) -> None:
        """With no `approvals`, every call is approved."""
        self.results: list[tuple[ToolCall, ToolResult]] = []
        self._conversation, self._approvals = conversation, approvals
        self._workspace, self._emit = conversation.services.workspace, conversation.services.emit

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
                self._finish(ToolChanged(call, "input-available", summary), result, "cancelled")

    async def _run(self, call: ToolCall, budget: int) -> None:
        can_ask = self._approvals is not None
        prepared = await self._workspace.prepare(call.name, call.arguments, can_ask=can_ask)
        row = ToolChanged(call, "input-available", prepared.activity, prepared.private)
        self._emit(row)
        try:
            if prepared.permission and self._approvals:
                approval = Approval(call.name, prepared.permission)
                answer = self._approvals.open(approval)
                row = replace(row, state="approval-requested", approval=approval)
                self._emit(row)
                decision = await answer
                row = replace(row, state="approval-responded", decision=decision)
                self._emit(row)
                if decision.who:
                    key = "screen.denied_by" if decision.choice == "deny" else "screen.approved_by"
                    self._emit(Notice(key, {"who": decision.who}))
            result = await self._obey(row, prepared, budget)
        except asyncio.CancelledError:
            self._finish(row, prepared.cancelled(), "cancelled")
            raise
        self._finish(row, result, STATUSES[result.outcome])

    async def _obey(self, row: ToolChanged, prepared: Prepared, budget: int) -> ToolResult:
        if row.decision and row.decision.choice == "deny":
            return prepared.denied(row.decision.reason)
        if row.decision and row.decision.choice == "always":
            self._workspace.remember(prepared)
        return await prepared.run(budget, lambda text: self._emit(ToolOutput(row.call.id, text)))

    def _finish(self, row: ToolChanged, result: ToolResult, status: Status) -> None:
        call, change = row.call, result.change
        self.results.append((call, result))
        if change:
            session = self._conversation.session
            session.record_change(change.path, change.before, change.after_digest, change.mode)
        self._conversation.add(
            Message(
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
        )
        self._emit(
            replace(row, state=STATES[result.outcome], summary=result.summary, result=result)
        )
