"""Checks the Feishu settings, for `ollark doctor` and `ollark feishu test`."""

import asyncio
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from chat.config.settings import FeishuSettings
from chat.core.events import Notice
from chat.feishu.cards.factory import CardFactory
from chat.feishu.cards.templates import Templates
from chat.feishu.client.addresses import check_open_id
from chat.feishu.client.api import AppApi, make_api
from chat.feishu.client.errors import as_warning
from chat.text.catalogue import Language, Problem


async def check(settings: FeishuSettings) -> list[tuple[bool, Notice]]:
    """Each finding, and whether it is good. No card is sent."""
    if not (settings.enabled or settings.app_id or settings.chat_id or settings.webhook_url):
        return [(True, Notice("feishu.check_unused"))]
    templates = await asyncio.to_thread(Templates, settings.template_path)
    findings = [(False, as_warning(problem)) for problem in templates.problems]
    people = (*settings.approvers, *settings.users)
    if people and not (settings.enabled or settings.chat_id or settings.webhook_url):
        settings = replace(settings, chat_id=people[0])  # the bot alone needs none
    try:
        for user in settings.users:
            check_open_id(user)
        async with aclosing(make_api(settings)) as api:
            if not isinstance(api, AppApi):
                return [*findings, (True, Notice("feishu.check_webhook", {"host": api.host}))]
            await api.sign_in()
            findings.append((True, Notice("feishu.check_app", {"host": api.host})))
            if count := len(settings.approvers):
                await api.probe_long_connection()
                findings.append((True, Notice("feishu.check_clicks", {"count": count})))
    except Problem as problem:
        findings.append((False, as_warning(problem)))
    return findings


async def send_test_card(settings: FeishuSettings, language: Language, setup_id: str = "") -> None:
    """A failure is raised, not retried. With `setup_id`, the card has a button that carries it."""
    templates = await asyncio.to_thread(Templates, settings.template_path)
    async with aclosing(make_api(settings)) as api:
        cards = CardFactory(templates, language, Path.cwd(), api.max_card_bytes)
        text = cards.label("card.test_click" if setup_id else "card.test_text")
        buttons = [cards.button("once", "card.this_is_me", {"setup": setup_id})] if setup_id else []
        await api.send(cards.notification("card.test", "green", text, *buttons), uuid4().hex)
