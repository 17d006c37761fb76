"""Wrong usage as one line, in the interface's language. argparse itself speaks only English."""

import argparse
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from chat.text.catalogue import Problem, tr, use_language
from chat.text.stdio import print_stderr

_MESSAGES = {
    r"unrecognized arguments: (?P<names>.*)": "usage.unknown",
    r"the following arguments are required: (?P<names>.*)": "usage.missing",
    r"expected (?:at least )?one argument": "usage.needs_value",
    r"ignored explicit argument .*": "usage.takes_no_value",
    r"not allowed with argument (?P<name>.*)": "usage.not_with",
    r"invalid choice: (?P<value>.*) \(choose from (?P<choices>.*)\)": "usage.bad_choice",
    r"invalid \w+ value: (?P<value>.*)": "usage.bad_value",
}
_HEADINGS = {
    "usage: ": "usage.heading",
    "positional arguments:": "usage.arguments",
    "options:": "usage.options",
}


class Formatter(argparse.HelpFormatter):
    """Wraps by cells, where argparse counts characters, and stacks examples that do not fit."""

    def _split_lines(self, text: str, width: int) -> list[str]:
        from chat.terminal.cells import wrap  # only help needs Rich

        return wrap(text, width)

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        example = re.compile(r"(?m)^(  \S.*?)   +(\S.*)")
        if any(len(self._split_lines(each[0], width)) > 1 for each in example.finditer(text)):
            text = example.sub(r"\1\n      \2", text)
        return "\n".join(self._split_lines(text, width))


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        _take_language()
        print_stderr(tr("usage.line", command=self.prog, cause=_translated(message)))
        sys.exit(2)

    def refuse(self, key: str, **values: object) -> NoReturn:
        _take_language()
        self.error(tr(key, **values))

    def format_help(self) -> str:
        self.formatter_class = Formatter
        for action in self._actions:
            if action.dest == "help":
                action.help = tr("cli.flag_help")
        pattern = f"(?m)^(?:{'|'.join(_HEADINGS)})"
        return re.sub(pattern, lambda found: tr(_HEADINGS[found[0]]), super().format_help())


def checked(read: Callable[[str], Any]) -> Callable[[str], Any]:
    """As an argument's `type`, for a function that raises `Problem`."""

    def convert(text: str) -> Any:
        with suppress(Problem):
            return read(text)
        _take_language()
        try:
            return read(text)  # again, as a problem may hold words in the language of its time
        except Problem as problem:
            raise argparse.ArgumentTypeError(str(problem)) from None

    return convert


def _translated(message: str) -> str:
    if found := re.fullmatch(r"argument (.+?): (.*)", message, re.DOTALL):
        return tr("usage.about", name=found[1], cause=_translated(found[2]))
    for pattern, key in _MESSAGES.items():
        if found := re.fullmatch(pattern, message, re.DOTALL):
            return tr(key, **found.groupdict())
    return message


def _take_language() -> None:
    """The command line is read before the settings, which are slow to load."""
    from chat.config.environment import load_settings
    from chat.config.folders import Folders

    with suppress(Problem):
        is_flagged = any(word.partition("=")[0] == "--lang" for word in sys.argv)
        if not is_flagged and (language := load_settings(Folders.find()).lang):
            use_language(language)
