"""Fills the permission and notification cards, and holds what every card needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from chat.approvals import Approval, Decision
from chat.feishu import markdown
from chat.feishu.markdown import Markdown
from chat.feishu.template import Card, Templates, size
from chat.words import Language, Worded, say_in

_DETAIL_WHEN_CUT = 1500
_BUTTONS = {"once": "card.allow_once", "always": "card.allow_always", "deny": "card.deny"}
_VERDICTS = {
    "once": ("card.allowed_once", "green"),
    "always": ("card.allowed_always", "green"),
    "deny": ("card.denied", "red"),
}
_SOURCES = {
    "terminal": "card.by_terminal",
    "feishu": "card.by_approver",
    "nobody": "card.by_nobody",
}


@dataclass(frozen=True, slots=True)
class Cards:
    templates: Templates
    language: Language
    folder: Path
    room: int  # the bytes that one card may take

    def say(self, key: str, /, **values: object) -> str:
        return say_in(self.language, key, values)

    def tell(self, worded: Worded) -> str:
        return say_in(self.language, worded.key, worded.values)

    def notification(
        self, title_key: str, color: str, text: str, buttons: tuple[Card, ...] = ()
    ) -> Card:
        return self.templates.fill(
            "notification-card.json",
            title=self.say(title_key),
            color=color,
            text=shorten(text, 1000),
            buttons=list(buttons),
            **self._facts(datetime.now()),
        )

    def button(self, choice: str, label_key: str, value: Mapping[str, str]) -> Card:
        buttons = self.templates.fill("buttons.json", label=self.say(label_key), value=value)
        button: Card = buttons[choice]
        return button

    def can_show_whole(self, approval: Approval) -> bool:
        short = len(approval.permission.detail) <= self.room
        return short and size(self.question(approval, datetime.now())) <= self.room

    def question(self, approval: Approval, asked: datetime) -> Card:
        """The card with buttons, which never leaves anything out."""
        always = approval.permission.always
        buttons = [
            self.button(choice, label, {"approval": approval.id, "choice": choice})
            for choice, label in _BUTTONS.items()
            if always or choice != "always"
        ]
        note = self.say("card.always_means", scope=self.tell(always)) if always else ""
        return self._permission(approval, asked, "card.asking", "orange", note, buttons)

    def static_question(self, approval: Approval, asked: datetime) -> Card:
        note = "card.answer_in_terminal" if self.can_show_whole(approval) else "card.too_long"
        return self._permission(approval, asked, "card.asking", "orange", self.say(note), [])

    def verdict(
        self, approval: Approval, asked: datetime, decision: Decision | None, *, named: bool = True
    ) -> Card:
        if not decision:
            note = self.say("card.by_nobody")
            return self._permission(approval, asked, "card.withdrawn", "grey", note, [])
        # A person tag shows the name and, unlike a mention, notifies nobody.
        who = f"<person id='{decision.who}'></person>" if named else markdown.literal(decision.who)
        note = Markdown(self.say(_SOURCES[decision.source], who=who))
        return self._permission(approval, asked, *_VERDICTS[decision.choice], note, [])

    def _permission(
        self,
        approval: Approval,
        asked: datetime,
        title_key: str,
        color: str,
        note: str,
        buttons: list[Card],
    ) -> Card:
        question, detail = self.tell(approval.permission.question), approval.permission.detail
        if not buttons and not self.can_show_whole(approval):
            question = shorten(question, 300)
            detail = shorten(detail, _DETAIL_WHEN_CUT, "\n" + self.say("card.end_cut"))
        return self.templates.fill(
            "permission-card.json" if buttons else "permission-card-static.json",
            title=self.say(title_key),
            color=color,
            tool={"name": shorten(approval.tool, 80), "question": question, "detail": detail},
            note=note,
            buttons=buttons,
            **self._facts(asked),
        )

    def _facts(self, moment: datetime) -> dict[str, str]:
        project = self.folder.name or str(self.folder)
        time = f"{moment:%Y-%m-%d %H:%M:%S}"
        facts = self.say("card.facts", project=markdown.literal(project), time=time)
        return {"project": project, "time": time, "facts": Markdown(facts)}


def shorten(text: str, limit: int, mark: str = "…") -> str:
    """At most `limit` characters, control codes spelled out, ending in `mark` if any were cut."""
    shown = markdown.clean(text[: 2 * limit + 1])  # a CR LF pair becomes one character
    return shown if len(shown) <= limit else shown[: limit - len(mark)] + mark
