"""Plays the turn loop's part for a mirror, with every pause 50 times shorter."""

import asyncio
from dataclasses import replace
from pathlib import Path

from chat.core.approvals import Approval, Approver
from chat.core.events import AnswerDelta, ToolChanged, TurnEnded, TurnStarted
from chat.feishu.client.sender import Timing
from chat.feishu.mirror import Mirror
from chat.text.catalogue import tr
from sessions.messages import ToolCall
from tools.results import Permission, Phrase, ToolResult

INTERVAL = 0.01
QUESTION = "the user's own words"


def words(text):
    """A phrase that reads as `text` and a few more words."""
    return Phrase("tools.missing", {"path": text})


def call(name="read_file", state="output-available", output="", *, id="1", **fields):
    result = ToolResult("NOTE FOR THE MODEL", words("summary"), output=output)
    tool_call = ToolCall(id, name, {"argument": "NEVER SHOWN"})
    finished = state.startswith("output")
    return ToolChanged(
        tool_call, state, result.summary, result=result if finished else None, **fields
    )


async def until(condition, seconds=30):
    async with asyncio.timeout(seconds):
        while not (found := condition()):
            await asyncio.sleep(0.005)
    return found


class Driver:
    def __init__(
        self, settings, home, language="zh-Hans", interval=INTERVAL, timeout=20, stall_timeout=20
    ):
        self.notices, self.approvals = [], Approver()
        self.mirror = Mirror(
            settings,
            folder=Path("/projects/my_app"),
            store_file=home / "sessions.db",
            approvals=self.approvals,
            language=language,
            notify=self.notices.append,
            timing=Timing(interval, timeout, stall_timeout),
        )

    @property
    def warnings(self):
        assert all(tr(notice) for notice in self.notices)
        return [notice.key for notice in self.notices]

    def emit(self, *events):
        for event in events:
            self.mirror.handle(AnswerDelta(event) if isinstance(event, str) else event)

    def start(self, *events):
        self.emit(TurnStarted("a3f9c2", "qwen3:4b", QUESTION), *events)

    def end(self, outcome="complete", error=None):
        self.emit(TurnEnded(outcome, "", error))

    async def finish(self, *events, **end):
        self.emit(*events)
        self.end(**end)
        await self.mirror.close()

    async def reply(self, *events, **end):
        self.start()
        await self.finish(*events, **end)

    def ask(self, detail="rm -r build", always=True, id="1"):
        """Returns the future of the decision."""
        permission = Permission(
            words("question"), detail, always=words("scope") if always else None
        )
        approval = Approval("run_command", permission)
        asking = call("run_command", "approval-requested", id=id, private=True, approval=approval)

        def report(future):
            if not future.cancelled():
                self.emit(replace(asking, state="approval-responded", decision=future.result()))

        decision = self.approvals.open(approval)
        decision.add_done_callback(report)
        self.approval = approval
        self.emit(asking)
        return decision
