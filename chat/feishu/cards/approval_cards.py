"""Builds the cards of one approval: the question, with or without buttons, and the decision."""

from datetime import datetime

from chat.core.approvals import Approval, Decision
from chat.feishu.cards import markdown
from chat.feishu.cards.factory import CardFactory, shorten
from chat.feishu.cards.templates import Card, card_size

_BUTTON_LABELS = {"once": "card.allow_once", "always": "card.allow_always", "deny": "card.deny"}
_DECIDED_BY = {
    "terminal": "card.by_terminal",
    "feishu": "card.by_feishu",
    "nobody": "card.by_nobody",
}
_DECISION_HEADERS = {
    "once": ("card.allowed_once", "green"),
    "always": ("card.allowed_always", "green"),
    "deny": ("card.denied", "red"),
}


class ApprovalCards:
    def __init__(self, cards: CardFactory, approval: Approval) -> None:
        self._cards, self._approval, self._asked_at = cards, approval, datetime.now()
        # Whether one card can show all that would run. If not, it must not offer buttons.
        short = len(approval.permission.detail) <= cards.max_bytes
        self.fits = short and card_size(self.question()) <= cards.max_bytes

    def question(self) -> Card:
        cards, always = self._cards, self._approval.permission.always
        value = {"approval": self._approval.id, "mailbox": cards.mailbox_id}
        buttons = [
            cards.button(choice, label, value | {"choice": choice})
            for choice, label in _BUTTON_LABELS.items()
            if always or choice != "always"
        ]
        note = cards.label("card.always_means", scope=cards.translate(always)) if always else ""
        return self._fill("card.asking", "orange", note, *buttons)

    def static_question(self) -> Card:
        note = "card.answer_in_terminal" if self.fits else "card.too_long"
        return self._fill("card.asking", "orange", self._cards.label(note))

    def decided(self, decision: Decision | None, *, person_tag: bool = True) -> Card:
        if not decision:
            return self._fill("card.withdrawn", "grey", self._cards.label("card.by_nobody"))
        # A person tag shows the name and, unlike a mention, notifies nobody.
        tag = f"<person id='{decision.who}'></person>"
        who = tag if person_tag else markdown.literal(decision.who)
        note = self._cards.label(_DECIDED_BY[decision.source], who=who)
        return self._fill(*_DECISION_HEADERS[decision.choice], markdown.Markdown(note))

    def _fill(self, title_key: str, color: str, note: str, *buttons: Card) -> Card:
        cards, permission = self._cards, self._approval.permission
        question, detail = cards.translate(permission.question), permission.detail
        if not buttons and not self.fits:
            question = shorten(question, 300)
            detail = shorten(detail, 1500, "\n" + cards.label("card.end_cut"))
        return cards.templates.fill(
            "permission-card.json" if buttons else "permission-card-static.json",
            title=cards.label(title_key),
            color=color,
            tool={"name": shorten(self._approval.tool, 80), "question": question, "detail": detail},
            note=note,
            buttons=list(buttons),
            **cards.project_and_time(self._asked_at),
        )
