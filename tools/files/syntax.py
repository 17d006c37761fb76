"""Tells whether a Python, JSON or TOML file parses."""

import json
import re
import tomllib
import warnings
from pathlib import Path
from typing import NamedTuple

MAX_CHECKED_CHARS = 2**20  # the parsers hold the interpreter's lock
_FILENAME = "<checked>"
_WITH_COMMENTS = re.compile(r"(/[tj]sconfig[^/]*|/\.vscode/[^/]*|devcontainer|/\.eslintrc)\.json$")
_TOML_PLACE = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")


class SyntaxFault(NamedTuple):
    language: str
    line: int
    cause: str


def syntax_fault(path: Path, text: str) -> SyntaxFault | None:
    """None also for a file of another kind, or one too large or too deeply nested to tell."""
    if len(text) > MAX_CHECKED_CHARS:
        return None
    suffix = path.suffix.lower()
    try:
        if suffix in (".py", ".pyi", ".pyw"):
            warnings.filterwarnings("ignore", module=_FILENAME)  # they would print on the screen
            compile(text, _FILENAME, "exec", dont_inherit=True)
        elif suffix in (".json", ".ipynb") and not _WITH_COMMENTS.search(path.as_posix()):
            json.loads(text)
        elif suffix == ".toml":
            tomllib.loads(text)
    except SyntaxError as error:
        return SyntaxFault("Python", error.lineno or 1, error.msg)
    except json.JSONDecodeError as error:
        return SyntaxFault("JSON", error.lineno, error.msg)
    except tomllib.TOMLDecodeError as error:
        place = _TOML_PLACE.search(str(error))
        line = int(place[1]) if place and place[1] else text.rstrip("\n").count("\n") + 1
        return SyntaxFault("TOML", line, _TOML_PLACE.sub("", str(error)))
    except (ValueError, RecursionError, MemoryError):
        pass
    return None
