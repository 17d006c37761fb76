"""A slow, failing or absent Feishu costs one line in the terminal, and never a second card."""

import asyncio
import math
import os
import socket

import pytest

from chat.config.settings import FeishuSettings
from chat.core.events import TaskEnded
from chat.feishu.client.addresses import api_origin
from chat.text.catalogue import Problem, tr
from tests.chat.feishu.driver import until, words
from tests.support.feishu import APP_SECRET, HOOK_ID
from tools.results import Phrase

pytestmark = pytest.mark.anyio
THREE_CARDS = "\n\n".join(f"Part {number}: {'word ' * 3000}" for number in range(3))


async def test_an_expired_token_is_fetched_again(feishu, drive):
    chat = drive()
    chat.start("one")
    await until(lambda: feishu.messages)
    feishu.tokens.clear()
    await chat.finish(" two")
    assert [(call.kind, call.code) for call in feishu.calls[2:]] == [
        ("patch", 99991663),
        ("token", 0),
        ("patch", 0),
    ]
    assert chat.warnings == []


@pytest.mark.parametrize(
    ("code", "details"),
    [
        (230020, {}),
        (99991400, {"status": 400}),
        (99991400, {"status": 200}),
        (1234, {"status": 503}),
        (230099, {"message": "ext=ErrCode: 11310; ErrMsg: card action is lock;"}),
    ],
)
async def test_one_transient_failure_goes_unmentioned(feishu, drive, code, details):
    feishu.fail("send", code, **details)
    chat = drive()
    await chat.reply("hello")
    assert [message.title for message in feishu.messages] == ["响应完成"]
    assert chat.warnings == []


async def test_a_rate_limit_is_sat_out_for_as_long_as_feishu_asks(feishu, drive):
    feishu.fail("send", 99991400, status=429, headers={"x-ogw-ratelimit-reset": 1})
    await drive().reply("hello")
    _, refused, accepted = feishu.calls
    assert accepted.code == 0 and accepted.time - refused.time >= 1


async def test_a_send_whose_answer_is_lost_makes_one_card_with_the_newest_text(feishu, drive):
    feishu.fail("send", None, carried_out=True)
    chat = drive(timeout=0.5)
    chat.start("old")
    await until(lambda: feishu.messages)
    await chat.finish(" and new")
    [card] = feishu.messages
    assert (card.title, card.element("answer")["content"]) == ("响应完成", "old and new")


async def test_a_webhook_does_not_repeat_what_may_have_arrived(feishu, drive):
    feishu.fail("hook", None, carried_out=True)
    chat = drive(feishu.webhook(), timeout=0.5)
    await chat.reply("hello")
    assert feishu.count("hook") == 1 and chat.warnings == ["feishu.unconfirmed"]


async def test_an_unconfirmed_card_does_not_cost_the_rest_of_the_answer(feishu, drive):
    feishu.fail("hook", 500, status=502, carried_out=True)
    chat = drive(feishu.webhook())
    await chat.reply(THREE_CARDS)
    assert [card.element("answer")["content"][:6] for card in feishu.messages] == [
        f"Part {number}" for number in range(3)
    ]
    assert chat.warnings == ["feishu.unconfirmed"]


async def test_a_throttled_webhook_tries_again(feishu, drive):
    feishu.fail("hook", 11232, status=200)
    await drive(feishu.webhook()).reply("hello")
    assert len(feishu.messages) == 1


async def test_the_final_state_goes_out_after_an_outage(feishu, drive):
    chat = drive()
    chat.start("one")
    await until(lambda: feishu.messages)
    feishu.fail("patch", 500, math.inf, status=502)
    chat.end()
    await until(lambda: feishu.count("patch") > 3)
    feishu.recover()
    await until(lambda: feishu.messages[0].title == "响应完成")
    assert chat.warnings == ["feishu.unavailable"]


async def test_the_final_state_gets_its_own_try_after_a_permanent_error(feishu, drive):
    feishu.fail("send", 230002)
    chat = drive()
    chat.start("one")
    await until(lambda: chat.warnings)
    await chat.finish(" two")
    assert feishu.count("send") == 2 and feishu.messages[0].title == "响应完成"


async def test_closing_waits_for_as_long_as_writes_succeed(feishu, drive):
    feishu.delay = 0.15
    chat = drive(stall_timeout=1)
    chat.start()
    await until(lambda: feishu.messages)
    for _ in range(7):
        chat.emit(TaskEnded(words("task"), True))
    await chat.finish("done")
    assert len(feishu.messages) == 8 and chat.warnings == []


async def test_closing_gives_up_on_a_silent_feishu(feishu, drive):
    feishu.fail("token", None, math.inf)
    chat = drive(stall_timeout=0.3)
    await chat.reply("hello")
    assert chat.warnings == ["feishu.no_answer"]


async def test_an_absent_feishu_is_one_line_without_the_webhooks_address(feishu, drive):
    with socket.socket() as nobody_listens:
        nobody_listens.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{nobody_listens.getsockname()[1]}/open-apis/bot/v2/hook/{HOOK_ID}"
        chat = drive(feishu.webhook(webhook_url=url), stall_timeout=0.2)
        chat.start("hello")
        chat.end()
        await until(lambda: chat.warnings)
        await chat.reply("again")
    assert chat.warnings == ["feishu.no_connection"] and HOOK_ID not in tr(chat.notices[0])


@pytest.mark.parametrize(
    ("kind", "code", "advice"),
    [
        ("token", 10015, "Copy them again"),
        ("send", 99991663, "even a new token"),
        ("send", 99991403, "this month"),
        ("send", 99991672, "im:message:send_as_bot"),
        ("send", 230006, "Bot feature"),
        ("send", 230002, "not in that group"),
        ("send", 230013, "availability"),
        ("send", 230035, "muted"),
        ("send", 232009, "no longer exists"),
        ("send", 230034, "oc_"),
        ("send", 7654321, "7654321: bad [secret hidden]"),
        ("hook", 19001, "Copy it again"),
        ("hook", 19021, "clock"),
        ("hook", 19022, "IP address"),
        ("hook", 19024, "keyword"),
    ],
)
async def test_a_permanent_error_is_explained_once(feishu, drive, kind, code, advice):
    feishu.fail(kind, code, math.inf, status=200, message=f"bad {APP_SECRET}")
    chat = drive(feishu.webhook() if kind == "hook" else feishu.app())
    chat.start("one")
    chat.end()
    await chat.reply("two")
    [line] = map(tr, chat.notices)
    assert advice in line and str(code) in line


async def test_a_recalled_card_is_not_sent_again(feishu, drive):
    chat = drive()
    chat.start("one")
    await until(lambda: feishu.messages)
    feishu.fail("patch", 230011, math.inf)
    await chat.finish(" two")
    assert len(feishu.messages) == 1 and chat.warnings == ["feishu.card_gone"]


async def test_a_card_that_is_still_refused_goes_as_text(feishu, drive):
    chat = drive()
    chat.start("one")
    await until(lambda: feishu.messages)
    feishu.fail("patch", 230099)
    await chat.finish(' two <at user_id="all"></at>')
    card, text = feishu.messages
    assert card.title == "响应完成" and "纯文本" in card.text
    assert text.content.replace("<·at", "<at") == '响应完成\n\none two <at user_id="all"></at>'
    assert feishu.mentions == [] and chat.warnings == ["feishu.bad_card"]


async def test_words_refused_even_as_text_leave_no_card_at_work(feishu, drive):
    chat = drive()
    chat.start("one")
    await until(lambda: feishu.messages)
    for kind in ("patch", "send"):
        feishu.fail(kind, 230022)
    await chat.finish(" two")
    [card] = feishu.messages
    assert card.title == "响应完成" and "请在终端中查看" in card.text
    assert chat.warnings == ["feishu.audit"]


async def test_words_refused_even_as_text_do_not_cost_the_cards_after_them(feishu, drive):
    feishu.fail("send", 230022, 2)
    await drive().reply(THREE_CARDS)
    shown = [card.element("answer")["content"][:6] for card in feishu.messages]
    assert shown == ["Part 1", "Part 2"] and feishu.messages[-1].title == "响应完成"


async def test_a_refused_state_in_mid_reply_is_skipped(feishu, drive):
    feishu.fail("send", 230099)
    chat = drive()
    chat.start("one")
    await until(lambda: feishu.count("send"))
    await chat.finish(" two")
    assert [message.title for message in feishu.messages] == ["响应完成"] and chat.warnings == []


@pytest.mark.parametrize(
    ("audit", "shown"),
    [(False, "git@host.tld 13800138000"), (True, "git[at]host.tld 138·0013·8000")],
)
async def test_contacts_are_respelled_only_where_an_audit_refuses_them(feishu, drive, audit, shown):
    feishu.audit = audit
    await drive().reply("git@host.tld 13800138000")
    assert [message.element("answer")["content"] for message in feishu.messages] == [shown]


async def test_a_proxy_gets_its_login_and_a_bad_one_is_named(feishu, drive, monkeypatch):
    heads = []

    async def refuse(reader, writer):
        heads.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    # Still the emulator, in a spelling that is not exempt from proxies.
    settings = feishu.app(base_url=feishu.url.replace("127.0.0.1", "0x7f000001"))
    async with await asyncio.start_server(refuse, "127.0.0.1") as proxy:
        port = proxy.sockets[0].getsockname()[1]
        monkeypatch.setenv("HTTP_PROXY", f"http://me:p%40ss@127.0.0.1:{port}")
        await drive(settings).reply("Hello")
    assert b"Proxy-Authorization: Basic bWU6cEBzcw==" in heads[0]
    for bad in ("ftp://127.0.0.1", "http://127.0.0.1:port"):
        monkeypatch.setenv("HTTP_PROXY", bad)
        chat = drive(settings)
        await chat.reply("Hello")
        assert chat.warnings == ["backend.bad_proxy"]


async def test_a_proxy_setting_does_not_capture_loopback(feishu, drive, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", feishu.url)  # which is no proxy, and would answer 404
    monkeypatch.delenv("NO_PROXY", raising=False)
    monkeypatch.delenv("no_proxy", raising=False)
    await drive().reply("hello")
    assert len(feishu.messages) == 1


async def test_a_server_that_is_not_feishu_is_named(feishu, drive):
    chat = drive(feishu.webhook(webhook_url=f"{feishu.url}/elsewhere/bot/v2/hook/x"))
    await chat.reply("hello")
    assert chat.warnings == ["feishu.not_feishu"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "not set up"),
        ({"app_id": "cli_1"}, "lack app_secret, chat_id"),
        ({"webhook_url": HOOK_ID}, "not a Feishu webhook"),
        ({"app_id": "a", "app_secret": "s", "chat_id": "c", "base_url": "ftp://x"}, "base_url"),
        ({"app_id": "a", "app_secret": "s", "chat_id": "c", "approvers": ("Al",)}, "open id"),
    ],
)
async def test_unusable_settings_are_refused_at_once(drive, settings, cause):
    with pytest.raises(Problem, match=cause) as raised:
        drive(FeishuSettings(**settings))
    assert HOOK_ID not in str(raised.value)


@pytest.mark.parametrize("typed", ["Lark", "open.larksuite.com", "https://open.larksuite.com/app/"])
def test_the_host_can_be_typed_in_the_usual_ways(typed):
    assert api_origin(typed) == "https://open.larksuite.com"


async def test_every_unexpected_error_is_logged_though_only_the_first_is_shown(drive, caplog):
    chat = drive()
    chat.emit(
        TaskEnded(Phrase("tools.no_such_key"), True), TaskEnded(Phrase("tools.nor_this"), True)
    )
    await chat.mirror.close()
    logged = [str(record.exc_info[1]) for record in caplog.records if record.exc_info]
    assert {"'no_such_key'", "'nor_this'"} <= set(logged) and len(chat.notices) == 1


async def test_two_mirrors_keep_their_own_language_and_warnings(feishu, drive):
    english, chinese = drive(language="en"), drive()
    for chat in (english, chinese):
        feishu.fail("send", 230002)
        chat.start("refused")
        chat.end()
        await until(lambda chat=chat: chat.warnings)
    await asyncio.gather(english.reply("a"), chinese.reply("b"))
    shown = {(card.title, card.element("answer")["content"]) for card in feishu.messages}
    assert shown == {("Done", "a"), ("响应完成", "b")}
