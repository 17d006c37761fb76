"""The catalogue of everything that users read.

A key is `area.name`: the table `name` in `area.toml`, which holds one text for each language.
A text that is a pair is singular and plural, chosen by the value `count`.
"""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Literal, Protocol, runtime_checkable

Language = Literal["en", "zh-Hans", "zh-Hant"]

_language: Language = "en"


@runtime_checkable
class Worded(Protocol):
    """A catalogue key and its values: how the packages below `chat` say things."""

    @property
    def key(self) -> str: ...
    @property
    def values(self) -> Mapping[str, object]: ...


class Problem(Exception):
    """A failure that the user reads as one line, never as a traceback."""

    def __init__(self, key: str, /, **values: object) -> None:
        super().__init__(key)
        self.key, self.values = key, values

    def __str__(self) -> str:
        return tr(self)


def use_language(language: Language) -> None:
    global _language
    _language = language


def tr(key: str | Worded, /, **values: object) -> str:
    """In the interface's language."""
    if isinstance(key, str):
        return translate(_language, key, values)
    return translate(_language, key.key, key.values)


def translate(language: Language, key: str, values: Mapping[str, object]) -> str:
    area, _, name = key.partition(".")
    text = _area(area)[name][language]
    if isinstance(text, list):
        text = text[values["count"] != 1]
    # A value may itself be a key with values, such as the cause of a failure.
    nested = {name: value for name, value in values.items() if isinstance(value, Worded)}
    words = {name: translate(language, each.key, each.values) for name, each in nested.items()}
    return text.format_map({**values, **words})


@cache
def _area(area: str) -> dict[str, dict[str, str | list[str]]]:
    return tomllib.loads(Path(__file__).with_name(f"{area}.toml").read_text("utf-8"))
