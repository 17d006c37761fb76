"""`ollark feishu`: setup, serve, test and preview."""

import argparse
import asyncio
import json
import sys
from pathlib import Path

from chat.config.folders import Folders
from chat.config.settings import FeishuSettings, Settings
from chat.feishu.cards.factory import CardFactory
from chat.feishu.cards.preview import sample_cards
from chat.feishu.cards.templates import Templates
from chat.feishu.check import check, send_test_card
from chat.feishu.client.api import AppApi
from chat.feishu.setup import SetupWizard
from chat.text.catalogue import Language, tr
from chat.text.escaping import one_line

_CARDS = ("response-card", "permission-card", "permission-card-static", "notification-card")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(
        dest="feishu_command", metavar="setup | serve | test | preview", required=True
    )

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, prog=f"{parser.prog} {name}", help=tr(purpose), description=tr(purpose)
        )

    command("setup", "feishu.help_setup")
    serve = command("serve", "bot.help_serve")
    serve.add_argument("--persona", metavar="NAME", help=tr("cli.flag_persona"))
    serve.add_argument("--auto", action="store_true", help=tr("cli.flag_auto"))
    serve.add_argument(
        "--documents", metavar="FOLDER", action="append", default=[], help=tr("bot.flag_documents")
    )
    serve.add_argument("--yes", action="store_true", help=argparse.SUPPRESS)  # to say why not
    command("test", "feishu.help_test")
    preview = command("preview", "feishu.help_preview")
    preview.add_argument("card", nargs="?", choices=_CARDS, help=tr("feishu.help_card"))


def run(arguments: argparse.Namespace, folders: Folders, settings: Settings) -> int:
    language = settings.lang or "zh-Hans"
    if arguments.feishu_command == "preview":
        return _preview(settings.feishu, language, arguments.card)
    if arguments.feishu_command == "serve":
        from chat.cli import serve

        return serve.run(arguments, folders, settings)
    if arguments.feishu_command == "test":
        return _test(settings.feishu, language)
    SetupWizard(folders, settings.feishu, language).run()
    return 0


def _test(settings: FeishuSettings, language: Language) -> int:
    asyncio.run(send_test_card(settings, language))
    print(tr("feishu.test_sent"))
    problems = [notice for ok, notice in asyncio.run(check(settings)) if not ok]
    for problem in problems:
        print(one_line(tr(problem)), file=sys.stderr)
    return 1 if problems else 0


def _preview(settings: FeishuSettings, language: Language, name: str | None) -> int:
    templates = Templates(settings.template_path)
    cards = sample_cards(CardFactory(templates, language, Path.cwd(), AppApi.max_card_bytes))
    if sys.stdout.isatty():
        from chat.feishu.cards.drawing import draw_card
        from chat.terminal.console import console_for

        for each in [name] if name else cards:
            console_for(sys.stdout).print(f"{each}.json", draw_card(cards[each]))
    else:
        print(json.dumps(cards[name] if name else cards, ensure_ascii=False, indent=2))
    for problem in templates.problems:
        print(one_line(tr(problem)), file=sys.stderr)
    return 1 if templates.problems else 0
