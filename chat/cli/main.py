"""The `ollark` command: reads the command line and the settings, and hands over."""

import argparse
import gc
import io
import sys
from contextlib import suppress
from dataclasses import replace

from chat.cli.parser import SUBCOMMANDS, chat_parser, shared_flags, subcommand_parser
from chat.environment import load_settings
from chat.folders import Folders
from chat.language import locale_language
from chat.settings import Settings
from chat.streams import give_up_stdout, note
from chat.words import Problem, use_language

FAILED, INTERRUPTED = 1, 130


def main() -> int:
    gc.disable()  # while modules load, it finds nothing; a chat turns it on again
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        status = _dispatch(Folders.find())
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError as error:
        give_up_stdout(error)
        return FAILED
    except Exception as error:
        from chat.faults import as_problem

        note(f"ollark: {as_problem(error)}")
        return FAILED
    finally:
        gc.freeze()  # spares the collection of everything at exit
    try:
        sys.stdout.flush()
    except OSError as error:
        give_up_stdout(error)
        return status or FAILED
    return status


def _dispatch(folders: Folders) -> int:
    use_language(locale_language())
    shared, rest = shared_flags().parse_known_args()
    if shared.lang:
        use_language(shared.lang)

    def settings() -> Settings:
        found = load_settings(folders)
        flags = {name: value for name, value in vars(shared).items() if value}
        found = replace(found, **flags)
        if found.lang:
            use_language(found.lang)
        return found

    # Help and doctor must work with a broken settings file too; all else reports it.
    loaded = None
    with suppress(Problem):
        loaded = settings()
    if rest and rest[0] in SUBCOMMANDS:
        arguments = subcommand_parser(rest[0]).parse_args(rest)
        if rest[0] == "doctor":
            from chat.cli import doctor

            return doctor.run(folders, settings)
        return _subcommand(arguments, folders, loaded or settings())
    parser = chat_parser()
    arguments = parser.parse_intermixed_args() if "--" not in sys.argv else parser.parse_args()
    if arguments.completion:
        import shtab

        print(shtab.complete(subcommand_parser(*SUBCOMMANDS), arguments.completion))
        return 0
    from chat.cli.start import start

    return start(arguments, folders, loaded or settings(), parser.error)


def _subcommand(arguments: argparse.Namespace, folders: Folders, settings: Settings) -> int:
    gc.enable()
    if arguments.subcommand == "feishu":
        from chat.cli import feishu

        return feishu.run(arguments, folders, settings)
    from chat.cli import sessions

    return sessions.run(arguments, folders)
