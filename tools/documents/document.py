"""A file as the model reads it: text in sections that can be cited, and what was left out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from tools.files.text_files import Unreadable
from tools.permissions.secret_files import holds_private_key
from tools.results import Phrase

PlaceKind = Literal["page", "sheet", "slide", "chapter", "cell"]


class Place(NamedTuple):
    """`str()` words it for the model, as in "page 3"; `phrase` words it for the user."""

    kind: PlaceKind
    name: str  # a number from 1, or a sheet's name

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def phrase(self) -> Phrase:
        values = {"name": self.name}
        return {
            "page": Phrase("documents.page", values),
            "sheet": Phrase("documents.sheet", values),
            "slide": Phrase("documents.slide", values),
            "chapter": Phrase("documents.chapter", values),
            "cell": Phrase("documents.cell", values),
        }[self.kind]


class Section(NamedTuple):
    text: str
    place: Place | None = None  # without one, it is cited by line


class Omission(NamedTuple):
    phrase: Phrase  # for the user; names the file
    note: str  # for the model


def left_out_pictures(name: str, count: int) -> list[Omission]:
    phrase = Phrase("documents.pictures", {"path": name, "count": count})
    return [Omission(phrase, f"Pictures left out: {count}.")] if count else []


def damaged(name: str) -> Unreadable:
    return Unreadable("documents.damaged", f"{name} is damaged.", path=name)


def locked(name: str) -> Unreadable:
    return Unreadable("documents.locked", f"{name} is encrypted.", path=name)


def too_big(name: str) -> Unreadable:
    return Unreadable("documents.too_big", f"{name} unpacks to too much data.", path=name)


class Picture(NamedTuple):
    data: bytes  # an upright PNG or JPEG
    place: Place | None = None  # of a scanned page; none if the file is the picture


@dataclass(frozen=True)
class Document:
    sections: tuple[Section, ...]
    left_out: tuple[Omission, ...] = ()
    is_converted: bool = False  # if so, `text` is not what the file holds, and cannot guide an edit
    guessed_encoding: str = ""  # set unless the bytes were valid Unicode
    pictures: tuple[Picture, ...] = ()

    @cached_property
    def text(self) -> str:
        """All of it: first what was left out, then each section under a line like "[page 3]"."""
        notes = [f"[{' '.join(each.note for each in self.left_out)}]"] if self.left_out else []
        parts = [f"[{place}]\n{text}" if place else text for text, place in self.sections]
        return "\n\n".join(notes + parts)

    @cached_property
    def hides_private_key(self) -> bool:
        """Whether its text holds one, which a look at the file's own bytes may not find."""
        return self.is_converted and holds_private_key(self.text.encode())

    def warnings(self, name: str) -> list[Phrase]:
        """What the user should be told."""
        values = {"path": name, "encoding": self.guessed_encoding}
        guess = [Phrase("tools.unknown_encoding", values)] if self.guessed_encoding else []
        return guess + [omission.phrase for omission in self.left_out]
