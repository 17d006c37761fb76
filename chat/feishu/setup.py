"""`ollark feishu setup`: asks for the settings, tries them, and saves them privately."""

import asyncio
import getpass
import io
import os
import sys
from collections.abc import Callable
from contextlib import aclosing, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from chat.config.folders import Folders
from chat.config.settings import FeishuSettings
from chat.config.settings_editing import set_private_settings
from chat.feishu.check import send_test_card
from chat.feishu.client.addresses import api_origin, check_open_id, check_webhook
from chat.feishu.client.api import REQUEST_TIMEOUT, AppApi
from chat.feishu.client.registration import SCOPES, NewApp, Registration
from chat.feishu.receiving.clicks import Click, first_click, open_slots
from chat.feishu.receiving.receiver import Receiver
from chat.input.answers import read_yes_or_no
from chat.text.catalogue import Language, Problem, tr
from chat.text.escaping import one_line
from sessions.inbox import Inbox
from sessions.mailbox import Mailbox


class SetupWizard:
    """Each step is saved as it ends, so that leaving halfway loses nothing that was typed."""

    def __init__(self, folders: Folders, settings: FeishuSettings, language: Language) -> None:
        self._folders, self._settings, self._language = folders, settings, language
        # The event loop runs only between questions, so Ctrl+C interrupts a question as usual.
        self._runner = asyncio.Runner()

    def run(self) -> None:
        with self._runner:
            print(tr("feishu.setup_intro"))
            usual = "1" if self._settings.app_id else "3"
            kind = _ask("feishu.ask_kind", usual, check=_check_kind) or usual
            {"1": self._set_up_app, "2": self._set_up_webhook, "3": self._create_app}[kind]()
            self._save(enabled=_confirm("feishu.ask_enabled", self._settings.enabled))
        print(tr("feishu.setup_done", file=self._folders.settings_file))

    def _set_up_webhook(self) -> None:
        print(tr("feishu.setup_webhook"))
        current = self._settings
        self._save(
            webhook_url=_ask(
                "feishu.ask_webhook_url", current.webhook_url, hidden=True, check=check_webhook
            ),
            webhook_secret=_ask(
                "feishu.ask_webhook_secret", current.webhook_secret, hidden=True, optional=True
            ),
        )
        if current.chat_id:  # or the app would be used instead of the webhook
            print(tr("feishu.setup_app_off", chat=current.chat_id))
            self._save(chat_id="")
        self._runner.run(send_test_card(self._settings, self._language))
        print(tr("feishu.test_sent"))

    def _set_up_app(self) -> None:
        if host := _ask("feishu.ask_host", self._settings.base_url, check=api_origin):
            self._save(base_url=api_origin(host))
        print(
            tr(
                "feishu.setup_app",
                host=api_origin(self._settings.base_url),
                scopes="\n       ".join(SCOPES),
            )
        )
        self._save(
            app_id=_ask("feishu.ask_app_id", self._settings.app_id),
            app_secret=_ask("feishu.ask_app_secret", self._settings.app_secret, hidden=True),
        )
        self._runner.run(self._sign_in())
        print(tr("feishu.setup_chat"))
        self._save(chat_id=_ask("feishu.ask_chat_id", self._settings.chat_id))
        if _confirm("feishu.ask_approvals", bool(self._settings.approvers)):
            self._set_up_approvers()
        else:
            self._save(approvers=() if self._settings.approvers else None)
            self._runner.run(send_test_card(self._settings, self._language))
            print(tr("feishu.test_sent"))

    def _create_app(self) -> None:
        if self._settings.app_id and not _confirm("feishu.ask_replace", False):
            raise Problem("feishu.setup_left")
        app = self._runner.run(self._register())
        # Open ids differ for each app, and the new bot is in no group yet.
        self._save(
            base_url=app.base_url,
            app_id=app.app_id,
            app_secret=app.app_secret,
            chat_id=app.owner,
            approvers=(app.owner,) if app.owner else (),
            users=() if self._settings.users else None,
        )
        self._runner.run(self._sign_in())
        if app.owner:
            print(tr("feishu.qr_created", who=app.owner))
            self._test_receiving()
        else:
            print(tr("feishu.setup_chat"))
            self._save(chat_id=_ask("feishu.ask_chat_id", ""))
            self._set_up_approvers()

    async def _register(self) -> NewApp:
        import segno

        async with aclosing(Registration(self._settings)) as registration:
            link = one_line(await registration.begin())
            if sys.stdout.isatty():
                code = io.StringIO()
                segno.make(link, error="L", micro=False).terminal(code, compact=True, border=2)
                for line in code.getvalue().splitlines():
                    print(f"\x1b[97;40m{line}\x1b[0m")  # whatever the terminal's own colours are
            print(tr("feishu.qr_scan", link=link), flush=True)
            return await registration.wait()

    def _test_receiving(self) -> None:
        """Feishu ignores a scope or an event that it does not know, so only a try can tell."""
        with closing(Inbox(self._folders.store_file, self._settings.app_id)) as inbox:
            click, received = self._wait_for_click("feishu.qr_try"), inbox.unanswered()
            for entry in received:  # or the bot would answer them when it starts
                inbox.finish(entry.id)
        print(tr("feishu.qr_click_works" if click else "feishu.setup_no_click"))
        print(tr("feishu.qr_message_works" if received else "feishu.qr_no_message"))

    async def _sign_in(self) -> None:
        async with aclosing(AppApi(self._settings)) as api:
            await api.sign_in()

    def _set_up_approvers(self) -> None:
        """An open id is hard to look up, and differs for each app; a click gives the right one."""
        click = self._wait_for_click("feishu.setup_click", first="feishu.setup_callback")
        known = list(self._settings.approvers)
        if not click:
            print(tr("feishu.setup_no_click"))
        elif click.who not in known:
            print(tr("feishu.setup_clicked", who=click.who))
            if _confirm("feishu.ask_is_you", False):  # anyone in the group can click
                known.append(click.who)
        typed = _ask("feishu.ask_approvers", " ".join(known), optional=True, check=_parse_open_ids)
        self._save(approvers=_parse_open_ids(typed) if typed else tuple(known))

    def _wait_for_click(self, prompt: str, *, first: str = "") -> Click | None:
        """Connects, has the user do what `first` says, and sends a card with a button."""
        store, setup_id, run = self._folders.store_file, os.urandom(12).hex(), self._runner.run
        problems: list[Problem] = []
        receiver = Receiver(self._settings, store, self._language, problems.append)
        try:
            run(self._connect(receiver))
            if problems:
                raise problems[0]
            if first:
                _read(tr(first))
            with closing(Mailbox(store)) as mailbox:
                open_slots(mailbox, [f"setup:{setup_id}"])
                run(send_test_card(self._settings, self._language, setup_id))
                _read(tr(prompt))
                return first_click(mailbox, [f"setup:{setup_id}"])
        finally:
            run(receiver.close())

    async def _connect(self, receiver: Receiver) -> None:
        receiver.start()
        await receiver.wait_for_first_attempt(2 * REQUEST_TIMEOUT)

    def _save(self, **values: Any) -> None:
        """None leaves a setting alone, so one from the environment is never copied to the file."""
        changes = {name: value for name, value in values.items() if value is not None}
        if changes:
            save_settings(self._folders.settings_file, changes)
            self._settings = replace(self._settings, **changes)
        for name in changes:
            if os.environ.get(variable := f"FEISHU_{name.upper()}", "").strip():
                print(tr("feishu.setup_overridden", variable=variable))


def save_settings(file: Path, changes: dict[str, Any]) -> None:
    """Changes only the `[feishu]` table, atomically, and leaves the file private to its owner."""
    try:
        set_private_settings(file, {f"feishu.{name}": value for name, value in changes.items()})
    except Problem as problem:
        raise Problem("feishu.cannot_save", file=file, cause=problem.values["cause"]) from None
    except OSError as error:
        raise Problem("feishu.cannot_save", file=file, cause=error.strerror or error) from None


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
        answer = _read(f"{tr(key)}{hint}: ", hidden=hidden)
        if not answer and (current or optional):
            return None
        try:
            if not (answer and answer.isprintable()):
                raise Problem("feishu.setup_again")
            check(answer)
        except Problem as problem:
            print(tr(problem))
        else:
            return answer


def _confirm(key: str, current: bool) -> bool:
    answer = _read(f"{tr(key)} [{'Y/n' if current else 'y/N'}]: ")
    return bool(read_yes_or_no(answer)) if answer else current


def _read(prompt: str, *, hidden: bool = False) -> str:
    try:
        answer = getpass.getpass(prompt) if hidden and sys.stdin.isatty() else input(prompt)
    except EOFError:
        print()
        raise Problem("feishu.setup_left") from None
    return answer.strip().strip("\"'")


def _check_kind(text: str) -> None:
    if text not in ("1", "2", "3"):
        raise Problem("feishu.setup_again")


def _parse_open_ids(text: str) -> tuple[str, ...]:
    return tuple(map(check_open_id, text.replace(",", " ").replace("，", " ").split()))
