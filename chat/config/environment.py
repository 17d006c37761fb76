"""The settings in force: flags, over the environment, over the settings file, over the defaults."""

import argparse
import os
from dataclasses import replace
from typing import Any

from chat.config.folders import Folders
from chat.config.settings import Settings
from chat.text.catalogue import use_language
from tools.util.search_service import KEY_VARIABLES

FEISHU_KEYS = (
    "app_id",
    "app_secret",
    "chat_id",
    "approvers",
    "users",
    "webhook_url",
    "webhook_secret",
    "base_url",
    "template_path",
)


def settings_in_force(folders: Folders, flags: argparse.Namespace) -> Settings:
    """With the flags that every subcommand takes. The interface turns to their language."""
    given = {name: value for name in ("model", "host", "lang") if (value := getattr(flags, name))}
    settings = replace(load_settings(folders), **given)
    if settings.lang:
        use_language(settings.lang)
    return settings


def load_settings(folders: Folders) -> Settings:
    settings = Settings()
    if folders.settings_file.exists():
        from chat.config.settings_file import read_settings_file

        settings = read_settings_file(folders.settings_file)
    feishu: dict[str, Any] = {
        key: value for key in FEISHU_KEYS if (value := _variable(f"FEISHU_{key.upper()}"))
    }
    for key in feishu.keys() & {"approvers", "users"}:
        feishu[key] = tuple(feishu[key].replace(",", " ").split())
    host = _variable("OLLAMA_HOST") or settings.host
    keys = dict(settings.keys)
    # Tied to this host now, so that a `--host` flag cannot carry the key elsewhere.
    if host and (key := _variable("OLLARK_API_KEY")):
        keys[settings.servers[host].host if host in settings.servers else host] = key
    servers = {
        name: replace(server, key=_variable(server.key_env) or server.key)
        for name, server in settings.servers.items()
    }
    search = settings.web_search
    # A service's variable is meant for that service's own address, and for no other.
    if search and not search.url and search.service in KEY_VARIABLES:
        search = replace(search, key=_variable(KEY_VARIABLES[search.service]) or search.key)
    return replace(
        settings,
        web_search=search,
        host=host,
        keys=keys,
        servers=servers,
        model=_variable("OLLARK_MODEL") or settings.model,
        feishu=replace(settings.feishu, **feishu),
    )


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
