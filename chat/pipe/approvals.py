"""Approvals where nothing is drawn: a plain question, a wait for Feishu, or a denial."""

import asyncio
import signal
from contextlib import suppress

from chat.core.approvals import Approval, Decision
from chat.core.events import Event, Notice, ToolChanged
from chat.input.answers import decision_hint, read_decision
from chat.input.keyboard import TYPING_PAUSE, can_ask, keyboard
from chat.repl.services import Services
from chat.text.catalogue import tr
from chat.text.stdio import print_stderr

NOBODY = "Nobody is there to approve it."


class ApprovalPrompt:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._asking: asyncio.Task[None] | None = None

    def handle(self, event: Event) -> None:
        if not isinstance(event, ToolChanged):
            return
        if self._asking:
            self._asking.cancel()
        if event.state == "approval-requested" and event.approval:
            ask = self._ask if can_ask() else self._wait_for_feishu
            self._asking = asyncio.create_task(ask(event.approval))

    async def _ask(self, approval: Approval) -> None:
        from chat.pipe.line_prompt import read_line  # a piped answer needs no prompt-toolkit

        permission = approval.permission
        print_stderr(f"{tr(permission.question)}\n{permission.detail}")
        await typing_pause()
        print_stderr(decision_hint(permission))
        decision = None
        try:
            while not decision:
                decision = read_decision((await read_line("? ")).text, permission)
        except EOFError:
            decision = Decision("deny", "terminal")
        except InterruptedError:
            signal.raise_signal(signal.SIGINT)
            return
        self._services.approver.answer(approval.id, decision)

    async def _wait_for_feishu(self, approval: Approval) -> None:
        services, notice = self._services, Notice("cli.denied", level="warning")
        if (mirror := services.mirror.active) and mirror.takes_approvals:
            seconds = services.settings.feishu.approval_wait
            services.listeners.emit(Notice("cli.waiting_for_feishu", {"seconds": round(seconds)}))
            with suppress(TimeoutError):
                await asyncio.wait_for(mirror.unreachable(), seconds)
        if services.approver.answer(approval.id, Decision("deny", "nobody", reason=NOBODY)):
            services.listeners.emit(notice)


async def typing_pause() -> None:
    """Drops what is typed until the keyboard has been still for a moment."""
    from prompt_toolkit.input.typeahead import clear_typeahead

    keys, typed = keyboard(), asyncio.Event()

    def drop() -> None:
        if any(press.data == "\x03" for press in keys.read_keys()):
            signal.raise_signal(signal.SIGINT)
        typed.set()

    clear_typeahead(keys)
    with keys.raw_mode(), keys.attach(drop), suppress(TimeoutError):
        while True:
            typed.clear()
            await asyncio.wait_for(typed.wait(), TYPING_PAUSE)
