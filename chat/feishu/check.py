"""What `ollark doctor` says about Feishu. No card is sent."""

from chat.events import Notice
from chat.feishu.bots import AppBot, choose_bot
from chat.feishu.refusals import as_notice
from chat.feishu.template import Templates
from chat.settings import FeishuSettings
from chat.words import Problem


async def check(settings: FeishuSettings) -> list[tuple[bool, Notice]]:
    if not (settings.enabled or settings.app_id or settings.chat_id or settings.webhook_url):
        return [(True, Notice("feishu.check_unused"))]
    findings = [(False, as_notice(fault)) for fault in Templates(settings.template_path).problems]
    try:
        bot = choose_bot(settings)
        if not isinstance(bot, AppBot):
            return [*findings, (True, Notice("feishu.check_webhook", {"host": bot.host}))]
        try:
            await bot.sign_in()
            findings.append((True, Notice("feishu.check_app", {"host": bot.host})))
            if settings.approvers:
                await bot.probe_long_connection()
                count = len(settings.approvers)
                findings.append((True, Notice("feishu.check_clicks", {"count": count})))
        finally:
            await bot.close()
    except Problem as problem:
        findings.append((False, as_notice(problem)))
    return findings
