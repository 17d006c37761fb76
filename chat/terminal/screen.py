"""The drawn chat: joins a chat to the prompt, and to the conversation above it."""

import asyncio
import time
from collections.abc import Callable, Sequence

from rich.console import Group, RenderableType

from chat.core.approvals import Approval
from chat.core.events import (
    AnswerDelta,
    Event,
    Indexing,
    Level,
    PartStarted,
    ReasoningDelta,
    ToolChanged,
    TurnEnded,
    TurnStarted,
)
from chat.input.answers import decision_hint, read_decision
from chat.input.draft import Draft
from chat.input.editor import edit_text
from chat.repl.attention import Attention
from chat.repl.clipboard import Copied, copy
from chat.repl.controller import Controller
from chat.repl.screen import Finder
from chat.terminal.blocks import Kind
from chat.terminal.chat_view import ChatView
from chat.terminal.completion import ChatCompleter
from chat.terminal.draft_queue import Offer
from chat.terminal.input_area import InputArea
from chat.terminal.keys import KEYS, Callbacks
from chat.terminal.parts import UserMessage, exact_lines, permission_request
from chat.terminal.prompt import QUEUE_ROWS, Prompt
from chat.terminal.questions import Picker, Question
from chat.terminal.viewer import Viewer
from chat.terminal.widgets import clipped, indented, name_table, note, progress
from chat.text.catalogue import tr
from chat.text.escaping import one_line
from chat.text.waits import duration
from sessions.messages import Message

DELTAS = (AnswerDelta, ReasoningDelta)
EVERY_TURN = 2**31


class InlineScreen:
    keys = KEYS

    def __init__(self, prompt: Prompt, controller: Controller) -> None:
        self.prompt, self._display, self.controller = prompt, prompt.display, controller
        chat = self._chat = controller.chat
        self.progress: RenderableType | None = None  # of a download or an index
        self.view = self._display.view = ChatView(
            lambda: chat.conversation.model,
            hide_reasoning=chat.services.settings.reasoning == "hide",
        )
        self._approving: asyncio.Task[None] | None = None
        self._attention = Attention(chat.services.settings, self._display.writer.write)
        chat.services.listeners.add(self._attention.handle)
        chat.services.listeners.add(self._handle)
        if chat.services.settings.editing == "vi":
            prompt.composer.use_vi_keys()
        for draft in prompt.queue.drafts:  # entered before the chat had begun
            self.accept(draft)
        prompt.keys.chat = Callbacks(
            accept=self.accept,
            stop=self.controller.stop,
            key_pressed=self._key_pressed,
            open_more=self.open_more,
            save_unsent=controller.add_to_history,
        )
        self._display.draw_input = InputArea(prompt, self.view, self._waiting, self._status).draw
        prompt.composer.connect(ChatCompleter(chat), self.controller.earlier_inputs)

    # For the controller and the commands

    async def read(self) -> Draft:
        self.refresh()
        return await self.prompt.queue.get()

    def notify(self, text: str, level: Level = "info") -> None:
        self._add("note", note(text, level))

    def echo(self, command: str) -> None:
        self._add("question", UserMessage(TurnStarted("", "", command)))

    def table(self, rows: Sequence[tuple[str, str]]) -> None:
        self._add("note", indented(name_table(rows, self._display.width)))

    def show(self, text: str, form: str) -> None:
        self._add("note", Group(*exact_lines(text, form)))

    def recap(self, turns: Sequence[list[Message]]) -> None:
        self.view.recap(turns)
        self.refresh()

    def restore_draft(self, draft: Draft | None) -> None:
        messages, dropped = self.prompt.queue.take_back(draft)
        if messages:
            self.prompt.composer.put_before(messages)
        if dropped:
            commands = " · ".join(each.text for each in dropped)
            self.notify(tr("screen.not_run", commands=commands), "warning")

    def offer(self, text: str, command: str, *, then_send: bool = False) -> None:
        self.prompt.queue.offer = Offer(text, command, then_send)
        self.refresh()

    async def pick(self, title: str, find: Finder) -> str | None:
        return await self.prompt.questions.ask(Picker(title, find, self.refresh))

    async def edit(self, text: str) -> str:
        with self._display.released():
            return await edit_text(text)

    async def copy(self, text: str) -> Copied:
        return await copy(text, self._display.writer.write)

    def end_turn(self, copying: asyncio.Task[str] | None) -> None:
        self.view.end_turn(copying)
        if copying:
            copying.add_done_callback(lambda _: self.refresh())
        self.refresh()

    def refresh(self) -> None:
        self._display.refresh()

    # For the prompt

    def accept(self, draft: Draft) -> bool:
        return self.controller.accept(draft, is_next=not self.prompt.queue.drafts)

    def open_more(self) -> None:
        if not self.view.toggle_live():
            self._with_every_turn(self._open_viewer)

    def _key_pressed(self) -> None:
        self._attention.key_pressed()
        self.controller.user_is_typing()

    def _with_every_turn(self, use: Callable[[list[Message]], None]) -> None:
        """At once if they are all in memory. Summarised ones are read in the store's thread."""

        async def load() -> None:
            use(await self._chat.last_turns(EVERY_TURN))
            self.refresh()

        if self._chat.session.summary is None:
            use(list(self._chat.session.messages))
        else:
            self._chat.start(load())

    def _open_viewer(self, messages: list[Message]) -> None:
        display = self._display
        if messages and not display.is_covered:
            display.open_viewer(Viewer(messages, display.width, display.writer.size()[1]))

    def _waiting(self) -> RenderableType | None:
        if not self.controller.is_busy:
            self.progress = None
        text = self.view.waiting()
        if activity := self._chat.activity:
            self._display.wake_in(1)
            if (waited := time.monotonic() - activity[1]) >= 1:
                text = f"{activity[0]} · {duration(waited)}"
        row = self.progress or (clipped(f"· {one_line(text)}") if text else None)
        if remote := self._chat.services.mirror.queue.messages[-QUEUE_ROWS:]:
            queued = (tr("bot.queued", text=one_line(each.text[:200])) for each in remote)
            return Group(*filter(None, [row]), *map(clipped, queued))
        return row

    def _status(self) -> str:
        chat, share = self._chat, self._chat.window_share
        running = sum(task.running for task in chat.services.workspace.tasks())
        facts = (
            chat.conversation.model,
            chat.session.id if chat.services.storage.saves else tr("screen.not_saved"),
            "" if share is None else tr("screen.context", percent=round(100 * share)),
            tr("screen.tasks", count=running) if running else "",
            tr("sandbox.auto") if chat.services.workspace.permissions.auto else "",
            tr("screen.mirrored") if chat.services.mirror.active else "",
            tr("screen.how_to_stop") if self.controller.is_busy else "",
        )
        return one_line(" · ".join(filter(None, facts)))

    def _handle(self, event: Event) -> None:
        if isinstance(event, DELTAS) and self.view.continues(event):
            self._display.show_text()
            return
        if isinstance(event, Indexing | PartStarted):
            label, done, total = f"· {tr(event.label)}", event.done, event.total
            amount = f"{done}/{total}" if isinstance(event, Indexing) else ""
            self.progress = progress(label, done, total, amount, self._display.width)
        elif not isinstance(event, DELTAS):  # a part's bar stays under its text
            self.progress = None
        self.view.handle(event, echo=not self._chat.services.mode.one_shot)
        if self._display.viewer and isinstance(event, ToolChanged | TurnEnded):
            self._with_every_turn(self._display.viewer.update)
        if isinstance(event, ToolChanged):
            self._follow_approval(event)
        self.refresh()

    def _follow_approval(self, event: ToolChanged) -> None:
        if self._approving:
            self._approving.cancel()  # answered from elsewhere, or withdrawn
        if event.state == "approval-requested" and event.approval:
            self._approving = asyncio.create_task(self._approve(event.approval))

    async def _approve(self, approval: Approval) -> None:
        permission = approval.permission
        question = Question(
            permission_request(permission),
            decision_hint(permission),
            lambda typed: read_decision(typed, permission),
            dismissable=False,
        )
        if decision := await self.prompt.questions.ask(question):
            self._chat.services.approver.answer(approval.id, decision)

    def _add(self, kind: Kind, renderable: RenderableType) -> None:
        self.view.add(kind, renderable)
        self.refresh()
