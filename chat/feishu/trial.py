"""Sends a single card on the user's command, where a failure is to be explained, not retried."""

from pathlib import Path

from chat.feishu.bots import choose_bot
from chat.feishu.cards import Cards
from chat.feishu.courier import Message
from chat.feishu.template import Templates
from chat.settings import FeishuSettings
from chat.words import Language


async def send_test_card(settings: FeishuSettings, language: Language, hello: str = "") -> None:
    """With `hello`, the card has a button that claims the mailbox slot of that name."""
    bot = choose_bot(settings)
    cards = Cards(Templates(settings.template_path), language, Path.cwd(), bot.room)
    text = cards.say("card.test_click" if hello else "card.test_text")
    buttons = (cards.button("once", "card.this_is_me", {"hello": hello}),) if hello else ()
    try:
        await bot.send(cards.notification("card.test", "green", text, buttons), Message().uuid)
    finally:
        await bot.close()
