"""From the flags to a client with its session open, and the question if there is one."""

import argparse
import asyncio
import json
import logging
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from chat.backends.base import Json
from chat.cli.run import run
from chat.client import Client, Mode
from chat.folders import Folders
from chat.settings import Settings
from chat.turn.draft import MOST_CHARACTERS, Draft
from chat.words import Problem, say
from sessions.messages import Attachment
from sessions.session import Session
from tools.masking import SECRET_VARIABLES


def start(
    flags: argparse.Namespace,
    folders: Folders,
    settings: Settings,
    wrong_usage: Callable[[str], NoReturn],
) -> int:
    draft = _question(" ".join(flags.question))
    if draft is None and (flags.question or not sys.stdin.isatty() or flags.json):
        wrong_usage(say("cli.no_question"))
    mode = Mode(
        one_shot=draft is not None,
        named=bool(flags.session or flags.resume or flags.latest),
        save=not flags.no_save,
        approve_all=flags.yes,
        allow_downloads=flags.download,
        format=_format(flags.format),
    )
    settings = replace(
        settings,
        tools=settings.tools and not flags.no_tools,
        copy=settings.copy and not flags.no_copy,
    )
    _log_to(folders.logs if mode.save else None)
    client = Client(settings, folders, mode)
    for name in SECRET_VARIABLES:  # they have been read; no child, such as an editor, may see them
        os.environ.pop(name, None)
    client.open(_session(flags, client))
    conversation = client.conversation
    conversation.wanted_model = flags.model or conversation.wanted_model
    if flags.think is not None:
        conversation.think = flags.think
    if flags.num_ctx:
        conversation.options["num_ctx"] = flags.num_ctx
    client.use_system(flags.system, flags.persona)
    question = client.message_from(draft) if draft else None
    return asyncio.run(run(client, question, flags))


def _question(words: str) -> Draft | None:
    piped = ""
    if sys.stdin and not sys.stdin.isatty():
        from tools.text_files import Unreadable, decode

        data = sys.stdin.buffer.read(MOST_CHARACTERS + 1)
        if len(data) > MOST_CHARACTERS:
            raise Problem("turn.message_too_long", most=MOST_CHARACTERS)
        try:
            piped = decode(data).replace("\r\n", "\n").strip("\n")
        except Unreadable:
            raise Problem("cli.stdin_not_text") from None
    if not piped.strip():
        return Draft(words) if words.strip() else None
    if not words.strip():
        return Draft(piped, pasted=((0, len(piped)),))
    return Draft(words, attachments=(Attachment("stdin", "text", piped),))


def _format(name: str | None) -> str | Json | None:
    if name is None or name.lower() == "json":
        return name and "json"
    from tools.text_files import read_text

    try:
        schema = json.loads(read_text(Path(name).expanduser()))
    except (ValueError, RecursionError) as error:
        raise Problem("cli.bad_schema", file=name, cause=error) from None
    if not isinstance(schema, dict):
        raise Problem("cli.bad_schema", file=name, cause=type(schema).__name__)
    return schema


def _session(flags: argparse.Namespace, client: Client) -> Session:
    if flags.resume is not None or flags.latest:
        return client.stored_session(flags.resume)
    if flags.session is None:
        return client.store.new(str(client.folder), listed=not client.mode.one_shot)
    return client.named_session(flags.session)


class _ErrorLog(logging.FileHandler):
    """Made only when there is something to write, and private."""

    def emit(self, record: logging.LogRecord) -> None:
        path = Path(self.baseFilename)
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.touch(0o600)
        super().emit(record)


def _log_to(folder: Path | None) -> None:
    """No library may write over the screen. Only our own faults are kept."""
    logging.raiseExceptions = False
    logging.captureWarnings(True)
    logging.getLogger().addHandler(logging.NullHandler())
    if folder:
        log = _ErrorLog(folder / "errors.log", encoding="utf-8", delay=True)
        log.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        logging.getLogger("ollark").addHandler(log)
