"""What all cards are built from: templates, labels and buttons. Also the notification card."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from chat.feishu.cards import markdown
from chat.feishu.cards.markdown import Markdown
from chat.feishu.cards.templates import Card, Templates
from chat.text.catalogue import Language, Worded, translate


@dataclass(frozen=True, slots=True)
class CardFactory:
    templates: Templates
    language: Language
    folder: Path | None  # None for a reader who is not to know it
    max_bytes: int  # of one card
    mailbox_id: str = ""

    @property
    def project(self) -> str:
        return (self.folder.name or str(self.folder)) if self.folder else ""

    def label(self, key: str, /, **values: object) -> str:
        return translate(self.language, key, values)

    def translate(self, worded: Worded) -> str:
        return translate(self.language, worded.key, worded.values)

    def notification(self, title_key: str, color: str, text: str, *buttons: Card) -> Card:
        return self.templates.fill(
            "notification-card.json",
            title=self.label(title_key),
            color=color,
            text=shorten(text, 1000),
            buttons=list(buttons),
            **self.project_and_time(datetime.now()),
        )

    def button(self, choice: str, label_key: str, value: Mapping[str, str]) -> Card:
        buttons = self.templates.fill("buttons.json", label=self.label(label_key), value=value)
        button: Card = buttons[choice]
        return button

    def project_and_time(self, moment: datetime) -> dict[str, str]:
        project, time = self.project, f"{moment:%Y-%m-%d %H:%M:%S}"
        facts = self.label("card.facts", project=markdown.literal(project), time=time)
        return {"project": project, "time": time, "facts": Markdown(facts)}


def shorten(text: str, limit: int, mark: str = "…") -> str:
    """At most `limit` characters, control codes spelled out, ending in `mark` if any were cut."""
    shown = markdown.clean(text[: 2 * limit + 1])  # a CR LF pair becomes one character
    return shown if len(shown) <= limit else shown[: limit - len(mark)] + mark
