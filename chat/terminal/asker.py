"""Putting questions to the user, without ever taking typed-ahead keys for an answer."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

from chat.answers import TYPING_PAUSE, decision_hint, read_decision, read_yes_or_no
from chat.approvals import Approval, Approvals
from chat.events import Event, ToolChanged
from chat.screen import Choice, among
from chat.terminal.composer import Composer
from chat.terminal.display import Display
from chat.terminal.questions import Answer, Picker, Question
from chat.terminal.rows import Rows
from chat.terminal.theme import ACCENT, STRONG
from chat.words import say


class Asker:
    def __init__(self, composer: Composer, display: Display, approvals: Approvals) -> None:
        self.current: Question[Any] | None = None  # the question that has the keyboard
        self.progress_line = ""
        self._composer, self._display, self._approvals = composer, display, approvals
        self._shown: Question[Any] | None = None
        self._body: tuple[Rows, list[str]] | None = None
        self._last_key_at = 0.0
        self._approving: asyncio.Task[None] | None = None
        self._one_at_a_time = asyncio.Lock()

    async def ask(self, question: Question[Answer]) -> Answer | None:
        async with self._one_at_a_time:
            self._shown, self._body = question, None
            self._display.refresh()
            try:
                if question.needs_pause:
                    await self._typing_pause()
                return await self._lend_prompt(question)
            finally:
                self._shown = None
                self._display.refresh()

    def key_pressed(self) -> None:
        self._last_key_at = time.monotonic()

    def submit(self) -> None:
        if self.current:
            self.current.submit(self._composer.buffer.text)
            self._composer.buffer.reset()

    def dismiss(self) -> bool:
        if self.current and self.current.dismissable:
            self.current.settle(None)
            return True
        return False

    def handle(self, event: Event) -> None:
        if not isinstance(event, ToolChanged):
            return
        if self._approving:
            self._approving.cancel()  # answered from elsewhere, or withdrawn
        if event.state == "approval-requested" and event.approval:
            self._approving = asyncio.create_task(self._approve(event.approval))
        elif event.state == "approval-responded" and (decision := event.decision) and decision.who:
            key = "screen.denied_by" if decision.choice == "deny" else "screen.approved_by"
            self._display.flow.note(say(key, who=decision.who), "info")

    def rows(self, rows: Rows, room: int) -> tuple[list[str], list[str]]:
        """The rows of the question above the prompt, and those below it."""
        if not (question := self._shown):
            return [], []
        if self._body is None or self._body[0] != rows:
            body = question.body(rows)
            if len(body) > room - 4 and question.needs_pause:
                # Too tall to stay live, so it goes to scrollback, where all of it can be read.
                self._display.flow.interject(body)
                body = rows.note(say("screen.see_above", count=len(body)), "warning")
                question.body = lambda rows: body
            self._body = rows, body
        if not self.current:
            return list(self._body[1]), [rows.quiet(f"  {say('screen.after_pause')}")]
        typed = self._composer.buffer.text
        return list(self._body[1]), question.below(rows, typed, room - len(self._body[1]) + 2)

    async def _approve(self, approval: Approval) -> None:
        permission = approval.permission
        question = Question(
            lambda rows: ["", *rows.permission(permission)],
            decision_hint(permission),
            lambda typed: read_decision(typed, permission),
            dismissable=False,
        )
        if decision := await self.ask(question):
            self._approvals.answer(approval.id, decision)

    async def _typing_pause(self) -> None:
        """Until it ends, keys still go to the draft."""
        self.key_pressed()
        while (left := self._last_key_at + TYPING_PAUSE - time.monotonic()) > 0:
            await asyncio.sleep(left)
            if self._display.is_covered or self._composer.app.layout.is_searching:
                self.key_pressed()

    async def _lend_prompt(self, question: Question[Answer]) -> Answer | None:
        composer = self._composer
        draft = composer.buffer.document
        self.current, composer.mark, composer.completes = question, "›", False
        composer.buffer.reset()
        composer.app.invalidate()
        try:
            return await question.answer
        finally:
            self.current, composer.mark, composer.completes = None, "❯", True
            composer.buffer.reset(draft)
            composer.app.invalidate()


class ScreenDialogue:
    """First-run questions and download progress, inside the chat."""

    def __init__(self, asker: Asker, display: Display, *, allow_downloads: bool) -> None:
        self._asker, self._display, self._allow_downloads = asker, display, allow_downloads

    def tell(self, text: str) -> None:
        self._asker.progress_line = ""
        self._display.flow.note(text, "info")
        self._display.refresh()

    async def confirm(self, question: str, *, download: bool) -> bool:
        if download and self._allow_downloads:
            return True
        asked = Question(
            lambda rows: rows.marked("?", ACCENT, question, STRONG),
            say("screen.yes_or_no"),
            read_yes_or_no,
        )
        return bool(await self._asker.ask(asked))

    async def choose(self, question: str, options: Sequence[str]) -> int | None:
        if self._allow_downloads:
            return 0
        choices = [Choice(str(index), option) for index, option in enumerate(options)]
        chosen = await self._asker.ask(Picker(question, among(choices), needs_pause=True))
        return None if chosen is None else int(chosen)

    def progress(self, label: str, done: int, total: int) -> None:
        from chat.firstrun.dialogue import progress_line

        self._asker.progress_line = progress_line(
            label, done, total, self._display.flow.rows.width - 2
        )
        self._display.refresh()
