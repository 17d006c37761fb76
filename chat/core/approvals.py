"""Pending approvals. Any front end may answer one, and the first answer wins."""

import asyncio
import os
from dataclasses import dataclass, field
from typing import Literal

from tools.results import Permission


@dataclass(frozen=True, slots=True)
class Approval:
    tool: str
    permission: Permission
    id: str = field(default_factory=lambda: os.urandom(12).hex())


@dataclass(frozen=True, slots=True)
class Decision:
    choice: Literal["once", "always", "deny"]
    source: Literal["terminal", "feishu", "nobody"]
    who: str = ""  # a Feishu approver's open id
    reason: str = ""  # for the model, with a denial
    saved: Literal["", "exact", "prefix"] = ""  # with "always": the rule to keep for this folder


class Approver:
    def __init__(self, *, approve_all: bool = False) -> None:
        self.approves_all = approve_all  # nobody is asked
        self._pending: dict[str, asyncio.Future[Decision]] = {}

    def open(self, approval: Approval) -> asyncio.Future[Decision]:
        """Starts taking answers, until the future is done or cancelled."""
        future = self._pending[approval.id] = asyncio.get_running_loop().create_future()
        future.add_done_callback(lambda _: self._pending.pop(approval.id))
        return future

    def answer(self, approval_id: str, decision: Decision) -> bool:
        """False if the approval is unknown, withdrawn or already answered."""
        future = self._pending.get(approval_id)
        if future is None or future.done():
            return False
        future.set_result(decision)
        return True
