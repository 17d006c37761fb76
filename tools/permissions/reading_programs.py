"""The programs that only read, each with the options that keep it so. Any other option asks."""

import re
from dataclasses import dataclass
from typing import Literal


class NotReading(Exception):
    """The command may do more than read the working folder, or is not understood."""


@dataclass(frozen=True, slots=True)
class Program:
    # What it takes from its operands: a folder's names, all names below it, contents, or nothing.
    takes: Literal["names", "tree", "contents", "nothing"]
    flags: str = ""
    valued: str = ""  # the short options that take a value
    long: str = ""  # one that ends in "=" takes a value; any other may have one attached
    most_operands: int | None = None

    def split(self, arguments: list[str]) -> tuple[set[str], list[str]]:
        """The options, without dashes or values, and the operands."""
        options, operands, rest = set(), list[str](), iter(arguments)
        long = self.long.split()
        for argument in rest:
            if argument == "--":
                operands += rest
            elif argument.startswith("--"):
                name, attached, _ = argument[2:].partition("=")
                if name not in long and f"{name}=" not in long:
                    raise NotReading
                if name not in long and not attached:
                    next(rest, None)
                options.add(name)
            elif argument.startswith("-") and argument != "-":
                for position, letter in enumerate(argument[1:], 2):
                    options.add(letter)
                    if letter in self.valued:
                        if position == len(argument):
                            next(rest, None)
                        break
                    if letter not in self.flags:
                        raise NotReading
            else:
                operands.append(argument)
        if self.most_operands is not None and len(operands) > self.most_operands:
            raise NotReading
        return options, operands


_DIGITS = "0123456789"
_GREP = Program(
    "contents",
    f"EFGPiwxvclLoqsbHhnraIRzZ{_DIGITS}",
    "emABC",
    "recursive ignore-case line-number count word-regexp invert-match only-matching color "
    "files-with-matches files-without-match extended-regexp fixed-strings with-filename "
    "no-filename include= exclude= exclude-dir= max-count= context= regexp= binary-files=",
)
_ENDS = Program("contents", f"qv{_DIGITS}", "nc", "lines= bytes=")
PROGRAMS = {
    "ls": Program(
        "names",
        "aAlhtSrR1dFscuUXvCmxpgonk",
        long="all almost-all human-readable reverse recursive color sort= time= time-style= "
        "block-size=",
    ),
    "stat": Program("names", valued="c", long="format= printf="),
    "du": Program(
        "tree",
        "ashckmbS",
        "dBt",
        "all summarize human-readable total apparent-size bytes time max-depth= exclude=",
    ),
    "tree": Program("tree", "adfhsiF", "LIP", "du dirsfirst noreport"),
    "cat": Program("contents", "AbeEnstTv"),
    "tac": Program("contents"),
    "nl": Program("contents", valued="bnsvw"),
    "head": _ENDS,
    "tail": _ENDS,
    "wc": Program("contents", "lwcmL", long="lines words bytes chars"),
    "grep": _GREP,
    "egrep": _GREP,
    "fgrep": _GREP,
    "sort": Program("contents", "bdfghMnrsuVz", "kt", "reverse numeric-sort unique key="),
    "uniq": Program("contents", "cdiu", "fsw", "count", most_operands=1),  # a second is written
    "cut": Program("contents", "s", "bcdf", "delimiter= fields= complement"),
    "paste": Program("contents", "s", "d"),
    "comm": Program("contents", "123"),
    "cmp": Program("contents", "ls"),
    "diff": Program("contents", "uqiwbBycs", "U", "brief unified"),
    "file": Program("contents", "bi", long="brief mime mime-type mime-encoding"),
    "md5sum": Program("contents"),
    "sha1sum": Program("contents"),
    "sha256sum": Program("contents"),
    "sed": Program("contents", "nEr"),
    "awk": Program("contents", valued="Fv"),
    "tr": Program("nothing", "cds"),
    "basename": Program("nothing"),
    "dirname": Program("nothing"),
    "echo": Program("nothing", "ne"),
    "pwd": Program("nothing", most_operands=0),
}

_ADDRESS = r"(\d+|\$|/[^/\\\[]*/)"
_AWK_REACHES_OUT = r"system|getline|ARG[CV]|ENVIRON|SYMTAB|PROCINFO|@|(?<!\|)\|(?!\|)"
# A `print` with a `>` before its statement ends. A `/` may begin a regex, which could hold a quote
# or the end of a statement, so after one any `>` counts.
_AWK_REDIRECT = r'print(?:[^;}"/>]|"(?:[^"\\]|\\.)*+")*+(?:/[^>]*+)?>'
# For these the first operand is a script, which must be one that only prints.
SCRIPTS = {
    "sed": re.compile(rf"({_ADDRESS}(,{_ADDRESS})?)?([pdq=]|s/[^/\\\[]*/[^/\\]*/[gip]*)"),
    "awk": re.compile(rf"(?!.*({_AWK_REACHES_OUT}|{_AWK_REDIRECT})).*"),
}

FIND_WORDS = {"!", "(", ")", "-not", "-a", "-and", "-o", "-or", "-empty", "-prune", "-depth"}
FIND_WORDS |= {"-print", "-print0", "-quit"}
FIND_TESTS = {"-name", "-iname", "-path", "-ipath", "-regex", "-iregex", "-type", "-size", "-perm"}
FIND_TESTS |= {"-maxdepth", "-mindepth", "-mtime", "-mmin", "-newermt", "-printf"}
FOR_EACH_FILE = ("cat", "du", "file", "grep", "head", "ls", "stat", "tail", "wc")
XARGS_FLAGS = ("-0", "-r")

GIT_SUMMARIES = {"stat", "shortstat", "numstat", "name-only", "name-status"}
GIT_PATCHES = {"p", "patch", "U", "unified", "S", "G", "word-diff"}
_GIT_DIFF = f"{' '.join(GIT_SUMMARIES)} patch unified word-diff color no-color diff-filter="
_GIT_LOG = Program(
    "names",
    f"pwis{_DIGITS}",
    "nSG",
    f"{_GIT_DIFF} oneline graph all decorate reverse follow merges no-merges first-parent no-patch "
    "abbrev-commit pretty format date= max-count= since= until= after= before= author= grep=",
)
GIT_COMMANDS = {
    "status": Program("names", "sbu", long="short branch porcelain ignored untracked-files"),
    "log": _GIT_LOG,
    "show": _GIT_LOG,
    "diff": Program("names", f"pwbU{_DIGITS}", long=f"{_GIT_DIFF} cached staged"),
    "blame": Program("names", "wes", "L"),
    "shortlog": Program("names", "sne", long="all"),
    "ls-files": Program("names", "cmod", long="cached modified others deleted exclude-standard"),
    "rev-parse": Program("names", long="abbrev-ref short show-toplevel is-inside-work-tree"),
    "rev-list": Program("names", long="count all"),
    "branch": Program("names", "arv", long="all list show-current", most_operands=0),
    "tag": Program("names", "l", long="list", most_operands=0),
}
