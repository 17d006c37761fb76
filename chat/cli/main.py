"""The `ollark` command: reads the command line and hands over."""

import argparse
import gc
import io
import os
import sys
from contextlib import suppress
from functools import partial

from chat.cli.parser import SUBCOMMANDS, chat_parser, shared_flags, subcommand_parser
from chat.cli.question import read_question
from chat.log import start_logging
from chat.text.catalogue import Problem, use_language
from chat.text.language import locale_language
from chat.text.stdio import give_up_stdout, print_stderr

FAILED, INTERRUPTED = 1, 130


def main() -> int:
    gc.disable()  # while modules load, it finds nothing; a chat turns it on again
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    start_logging()
    try:
        status = _dispatch()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError as error:
        give_up_stdout(error)
        return FAILED
    except Exception as error:
        from chat.core.errors import as_problem

        print_stderr(f"ollark: {as_problem(error)}")
        return FAILED
    finally:
        gc.freeze()  # spares the collection of everything at exit
    try:
        sys.stdout.flush()
    except OSError as error:
        give_up_stdout(error)
        return status or FAILED
    return status


def _dispatch() -> int:
    use_language(locale_language())
    words = sys.argv[1:]
    # In `mcp add NAME python -m server`, the flags are the server's.
    at = next((n for n in range(len(words)) if words[n : n + 2] == ["mcp", "add"]), len(words))
    shared, rest = shared_flags().parse_known_args(words[:at])
    if rest and at < len(words):  # the words are part of something else
        shared, rest = shared_flags().parse_known_args(words)
    else:
        rest += words[at:]
    if shared.lang:
        use_language(shared.lang)
    if rest and rest[0] in SUBCOMMANDS:
        return _subcommand(shared, rest)
    if {"-h", "--help"}.intersection(rest):
        _take_language(shared)
    parser = chat_parser()
    flags = parser.parse_args() if "--" in rest else parser.parse_intermixed_args()
    if flags.completion:
        import shtab

        print(shtab.complete(subcommand_parser(*SUBCOMMANDS), flags.completion))
        return 0
    if flags.in_parts and (flags.format or flags.shell):
        parser.refuse("parts.not_with")
    if flags.code and (flags.format or flags.json or flags.shell or flags.in_parts):
        parser.refuse("cli.code_not_with")
    draft = read_question(" ".join(flags.question))
    if flags.in_parts and draft is None:
        parser.refuse("parts.usage")
    if draft is None and (flags.question or flags.json or flags.shell or not sys.stdin.isatty()):
        parser.refuse("cli.no_question")
    if draft and not flags.yes:
        draft = draft._replace(may_quote=True)
    if flags.code:
        if draft is None:
            parser.refuse("cli.no_question")
        flags.plain = flags.no_copy = True
    if flags.shell:
        if flags.json or flags.format:
            parser.refuse("shell.not_with")
        flags.plain = flags.no_tools = flags.no_copy = True
    import asyncio

    from chat.cli.run import run

    return asyncio.run(run(flags, draft))


def _subcommand(shared: argparse.Namespace, words: list[str]) -> int:
    from chat.config.environment import settings_in_force
    from chat.config.folders import Folders

    folders = Folders.find()
    _take_language(shared)
    arguments = subcommand_parser(words[0]).parse_args(words)
    gc.freeze()
    gc.enable()
    if words[0] == "doctor":
        from chat.cli import doctor

        return doctor.run(folders, partial(settings_in_force, folders, shared))
    if words[0] == "config":
        from chat.cli import config

        return config.run(arguments, folders, partial(settings_in_force, folders, shared))
    if words[0] == "models":
        from chat.cli import models

        settings = settings_in_force(folders, shared)
        return models.run(folders, settings, only_default=bool(shared.host))
    if words[0] == "mcp":
        from chat.cli import mcp

        return mcp.run(arguments, folders)
    if words[0] == "feishu":
        from chat.cli import feishu

        return feishu.run(arguments, folders, settings_in_force(folders, shared))
    from chat.cli import sessions

    return sessions.run(arguments, folders)


def _take_language(shared: argparse.Namespace) -> None:
    """Help, doctor and stored sessions must be within reach with a broken settings file too."""
    from chat.config.environment import settings_in_force
    from chat.config.folders import Folders

    with suppress(Problem):
        settings_in_force(Folders.find(), shared)
