"""`ollark feishu setup`: asks for the settings, tries them, and saves them privately."""

import asyncio
import getpass
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from chat.answers import read_yes_or_no
from chat.feishu.addresses import api_host, check_approver, check_webhook
from chat.feishu.bots import TIMEOUT, AppBot
from chat.feishu.clicks import Listener, Slots
from chat.feishu.trial import send_test_card
from chat.folders import Folders
from chat.settings import FeishuSettings
from chat.visible import one_line
from chat.words import Language, Problem, say, tell
from tools.text_files import read_text


class Setup:
    """Each step is saved as it ends, so that leaving halfway loses nothing that was typed."""

    def __init__(self, folders: Folders, settings: FeishuSettings, language: Language) -> None:
        self._folders, self._settings, self._language = folders, settings, language
        # The loop runs only between questions, which leaves Ctrl+C to the question.
        self._runner = asyncio.Runner()

    def run(self) -> None:
        with self._runner:
            print(say("feishu.setup_intro"))
            kind = _ask("feishu.ask_kind", "1", check=_one_or_two) or "1"
            if kind == "1":
                self._app()
            else:
                self._webhook()
            self._save(enabled=_agrees("feishu.ask_enabled", self._settings.enabled))
        print(say("feishu.setup_done", file=self._folders.settings_file))

    def _webhook(self) -> None:
        print(say("feishu.setup_webhook"))
        now = self._settings
        self._save(
            webhook_url=_ask(
                "feishu.ask_webhook_url", now.webhook_url, hidden=True, check=check_webhook
            ),
            webhook_secret=_ask(
                "feishu.ask_webhook_secret", now.webhook_secret, hidden=True, optional=True
            ),
        )
        if now.chat_id:  # an app with somewhere to write would be used instead
            print(say("feishu.setup_app_off", chat=now.chat_id))
            self._save(chat_id="")
        self._runner.run(send_test_card(self._settings, self._language))
        print(say("feishu.test_sent"))

    def _app(self) -> None:
        if host := _ask("feishu.ask_host", self._settings.base_url, check=api_host):
            self._save(base_url=api_host(host))
        print(say("feishu.setup_app", host=api_host(self._settings.base_url)))
        self._save(
            app_id=_ask("feishu.ask_app_id", self._settings.app_id),
            app_secret=_ask("feishu.ask_app_secret", self._settings.app_secret, hidden=True),
        )
        self._runner.run(self._sign_in())
        print(say("feishu.setup_chat"))
        self._save(chat_id=_ask("feishu.ask_chat_id", self._settings.chat_id))
        if _agrees("feishu.ask_approvals", bool(self._settings.approvers)):
            self._approvers()
        else:
            self._save(approvers=() if self._settings.approvers else None)
            self._runner.run(send_test_card(self._settings, self._language))
            print(say("feishu.test_sent"))

    async def _sign_in(self) -> None:
        bot = AppBot(self._settings)
        try:
            await bot.sign_in()
        finally:
            await bot.close()

    def _approvers(self) -> None:
        """An open id is hard to look up, and differs for each app; a click gives the right one."""
        store, hello, run = self._folders.store_file, os.urandom(12).hex(), self._runner.run
        faults: list[Problem] = []
        listener, slots = (
            Listener(self._settings, store, self._language, faults.append),
            Slots(store),
        )
        try:
            run(self._connect(listener))
            if faults:
                raise faults[0]
            _read(say("feishu.setup_callback"))
            run(slots.offer([f"hello:{hello}"]))
            run(send_test_card(self._settings, self._language, hello))
            _read(say("feishu.setup_click"))
            click = run(slots.first_click([f"hello:{hello}"]))
        finally:
            run(listener.close())
            run(slots.close())
        known = list(self._settings.approvers)
        if not click:
            print(say("feishu.setup_no_click"))
        elif click.who not in known:
            print(say("feishu.setup_clicked", who=click.who))
            if _agrees("feishu.ask_is_you", False):  # anyone in the group can click
                known.append(click.who)
        typed = _ask("feishu.ask_approvers", " ".join(known), optional=True, check=_open_ids)
        self._save(approvers=_open_ids(typed) if typed else tuple(known))

    async def _connect(self, listener: Listener) -> None:
        listener.start()
        await listener.ready(2 * TIMEOUT)

    def _save(self, **values: Any) -> None:
        """None leaves a setting alone, so one from the environment is never copied to the file."""
        changes = {name: value for name, value in values.items() if value is not None}
        if changes:
            save(self._folders.settings_file, changes)
            self._settings = replace(self._settings, **changes)
        for name in changes:
            if os.environ.get(variable := f"FEISHU_{name.upper()}", "").strip():
                print(say("feishu.setup_overridden", variable=variable))


def save(file: Path, changes: dict[str, Any]) -> None:
    """Changes the `[feishu]` table and nothing else: all of it or none, and for this user only."""
    file = file.resolve()  # a link into a folder of dotfiles stays a link
    try:
        document = tomlkit.parse(read_text(file) if file.exists() else "")
        table = document.setdefault(_as_written("feishu", document), tomlkit.table())
        for name, value in changes.items():
            table[_as_written(name, table)] = list(value) if isinstance(value, tuple) else value
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        handle, draft = tempfile.mkstemp(dir=file.parent, prefix=f".{file.name}.")  # mode 0600
        try:
            with os.fdopen(handle, "w", encoding="utf-8") as stream:
                stream.write(tomlkit.dumps(document))
                stream.flush()
                os.fsync(handle)
            Path(draft).replace(file)
        finally:
            Path(draft).unlink(missing_ok=True)
    except (OSError, TOMLKitError) as error:
        cause = getattr(error, "strerror", None) or error
        raise Problem("feishu.cannot_save", file=file, cause=cause) from None


def _as_written(name: str, table: dict[str, Any]) -> str:
    """The settings file takes keys in any letter case, and with hyphens."""
    return next((key for key in table if key.lower().replace("-", "_") == name), name)


def _ask(
    key: str,
    current: str,
    *,
    hidden: bool = False,
    optional: bool = False,
    check: Callable[[str], object] = str,
) -> str | None:
    """None if the user keeps what there is."""
    hint = f" [{'••••' if hidden else one_line(current)}]" if current else ""
    while True:
        answer = _read(f"{say(key)}{hint}: ", hidden=hidden)
        if not answer and (current or optional):
            return None
        try:
            if not (answer and answer.isprintable()):
                raise Problem("feishu.setup_again")
            check(answer)
        except Problem as problem:
            print(tell(problem))
        else:
            return answer


def _agrees(key: str, current: bool) -> bool:
    answer = _read(f"{say(key)} [{'Y/n' if current else 'y/N'}]: ")
    return bool(read_yes_or_no(answer)) if answer else current


def _read(prompt: str, *, hidden: bool = False) -> str:
    try:
        answer = getpass.getpass(prompt) if hidden and sys.stdin.isatty() else input(prompt)
    except EOFError:
        print()
        raise Problem("feishu.setup_left") from None
    return answer.strip().strip("\"'")


def _one_or_two(text: str) -> None:
    if text not in ("1", "2"):
        raise Problem("feishu.setup_again")


def _open_ids(text: str) -> tuple[str, ...]:
    open_ids = tuple(text.replace(",", " ").replace("，", " ").split())
    for open_id in open_ids:
        check_approver(open_id)
    return open_ids
