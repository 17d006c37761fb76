"""From the flags to a client with its session open."""

import argparse
import logging
import os
from dataclasses import replace

from chat.backends.base import Json
from chat.config.folders import Folders
from chat.config.settings import Settings
from chat.repl.chat import Client, Mode
from sessions.session import Session
from tools.permissions.masking import SECRET_VARIABLES


def open_client(
    flags: argparse.Namespace, folders: Folders, settings: Settings, *, one_shot: bool
) -> Client:
    mode = Mode(
        one_shot=one_shot,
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
    if flags.system is not None or flags.persona:
        settings = replace(settings, system=flags.system, persona=flags.persona)
    # No library may write over the screen.
    logging.captureWarnings(True)
    logging.getLogger().addHandler(logging.NullHandler())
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
    return client


def _format(name: str | None) -> str | Json | None:
    if name is None or name.lower() == "json":
        return name and "json"
    from chat.core.turn.answer_format import read_schema  # jsonschema takes 0.1 s to load

    return read_schema(name)


def _session(flags: argparse.Namespace, client: Client) -> Session:
    if flags.resume is not None or flags.latest:
        return client.stored_session(flags.resume)
    if flags.session is None:
        return client.store.new(str(client.folder), listed=not client.mode.one_shot)
    return client.named_session(flags.session)
