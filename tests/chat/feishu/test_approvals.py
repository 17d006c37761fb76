"""Permission cards, with clicks that come through the official SDK in its own process."""

import asyncio
import math
import os
import sqlite3
import ssl
from contextlib import closing, suppress

import psutil
import pytest
import trustme

from chat.core.approvals import Decision
from chat.feishu.receiving.receiver import JOB
from sessions.mailbox import Mailbox
from tests.chat.feishu.driver import call, until
from tests.support.feishu import APP_SECRET, APPROVER, Feishu

pytestmark = pytest.mark.anyio

PING = "08001000180120002a0c0a0474797065120470696e67"


@pytest.fixture
def click(feishu):
    async def click(*arguments, **options):
        return (await asyncio.to_thread(feishu.click, *arguments, **options))["type"]

    return click


async def asked(feishu):
    return (await until(feishu.with_buttons))[-1]


async def static_card(feishu):
    def found():
        return [m for m in feishu.messages if isinstance(m.content, dict) and m.color == "orange"]

    return (await until(lambda: [card for card in found() if not card.buttons()]))[-1]


def receivers():
    children = psutil.Process().children()
    commands = {child: child.as_dict(["cmdline"])["cmdline"] or () for child in children}
    return [child for child in children if JOB in commands[child]]


async def test_approvals_from_the_card_and_from_the_terminal(feishu, drive, click, monkeypatch):
    monkeypatch.setenv("FEISHU_APP_SECRET", APP_SECRET)
    chat = drive(feishu.app(approvers=(APPROVER, "ou_bob")))
    assert chat.mirror.takes_approvals
    chat.start()

    # The card shows exactly what will run, and nothing in it is obeyed or hidden.
    decision = chat.ask("rm  *.tmp # <at id=all></at> ![a](b)\n\x1b[2K\u202e")
    card = await asked(feishu)
    detail = card.element("detail")["text"]
    assert detail["content"] == "rm  *.tmp # <at id=all></at> ![a](b)\n␛[2K<U+202E>"
    assert (card.color, list(card.buttons())) == ("orange", ["once", "always", "deny"])
    assert all(fact in card.text for fact in ("run_command", "my_app", "question", "scope"))
    assert feishu.mentions == []
    [child] = receivers()
    assert APP_SECRET not in str([child.cmdline(), child.environ()])
    assert (await until(lambda: feishu.sockets.pings))[0].hex() == PING

    # Only an approver counts, and only once.
    assert await click(card, "once", who="ou_stranger") == "error"
    assert await click(card, "always") == "success"
    assert await click(card, "deny") == "warning"
    assert await decision == Decision("always", "feishu", APPROVER)
    await until(lambda: card.color == "green")
    assert APPROVER in card.text and not card.buttons() and card.element("detail")["text"] == detail
    assert await click(card, "deny", who="ou_bob") == "warning"

    # The terminal is first.
    decision = chat.ask(always=False, id="2")
    card = await asked(feishu)
    assert list(card.buttons()) == ["once", "deny"]
    chat.approvals.answer(chat.approval.id, Decision("deny", "terminal"))
    await until(lambda: card.color == "red")
    assert "终端" in card.text and await click(card, "once") == "warning"

    # A click can come in parts, marked as a card, and over a connection that was made again.
    await asyncio.to_thread(feishu.sockets.drop)
    await until(lambda: feishu.count("endpoint") == 2)
    decision = chat.ask(id="3")
    assert await click(await asked(feishu), "deny", "ou_bob", kind="card", parts=3) == "success"
    assert await decision == Decision("deny", "feishu", "ou_bob")
    await until(lambda: not feishu.with_buttons())

    # A cancelled turn withdraws its question.
    chat.ask(id="4").cancel()
    card = await asked(feishu)
    await chat.finish(call("run_command", "output-error", id="4"), outcome="cancelled")
    assert (card.title, card.buttons()) == ("已撤回", {})
    assert chat.warnings == [] and receivers() == []


async def test_a_click_reaches_its_owner_and_only_the_owners_approvers_count(feishu, drive, click):
    other, owner = (drive(feishu.app(approvers=(who,))) for who in ("ou_bob", APPROVER))
    other.start()
    await until(lambda: feishu.sockets.open)
    decision = owner.ask()
    card = await asked(feishu)
    assert await click(card, "once", who="ou_bob", connection=0) != "success"
    assert await click(card, "once", connection=0) == "success"
    assert await decision == Decision("once", "feishu", APPROVER)


async def test_what_cannot_be_shown_cannot_be_approved_from_the_card(feishu, drive):
    chat = drive(feishu.app(approvers=(APPROVER,)))
    decision = chat.ask("echo 长" * 4000)
    await chat.mirror.unreachable()
    card = await static_card(feishu)
    assert "已截断" in card.text and "内容太长" in card.text
    chat.approvals.answer(chat.approval.id, Decision("deny", "nobody"))
    await until(lambda: "无人回答" in card.text)

    feishu.audit = True  # respelling the command would show something other than what runs
    decision = chat.ask("ssh git@host.tld", id="2")
    await chat.mirror.unreachable()
    await until(lambda: len(feishu.messages) == 2)
    assert "run_command 正在等待授权" in feishu.messages[1].content
    assert chat.warnings == ["feishu.audit"] and not decision.done()


@pytest.mark.parametrize("kind", ["app", "webhook"])
async def test_without_a_way_to_click_the_static_card_is_sent(feishu, drive, kind):
    chat = drive(feishu.app() if kind == "app" else feishu.webhook(approvers=(APPROVER,)))
    assert not chat.mirror.takes_approvals
    chat.ask()
    await chat.mirror.unreachable()
    card = await static_card(feishu)
    assert "rm -r build" in card.text and receivers() == []
    chat.approvals.answer(chat.approval.id, Decision("once", "terminal"))
    await asyncio.sleep(0)
    await chat.mirror.close()
    assert len(feishu.messages) == 1 and card.color == ("green" if kind == "app" else "orange")


async def test_an_approval_answered_at_once_sends_no_card(feishu, drive):
    chat = drive()
    chat.ask()
    chat.approvals.answer(chat.approval.id, Decision("deny", "nobody"))
    await asyncio.sleep(0)
    await chat.mirror.close()
    assert feishu.calls == []


@pytest.mark.parametrize("cause", ["other of Feishu and Lark", "50 long connections"])
async def test_a_refused_long_connection_is_explained_and_takes_the_buttons(feishu, drive, cause):
    if "Lark" in cause:
        feishu.fail("endpoint", 1000040351, math.inf, status=200)
    feishu.sockets.limit = 0
    chat = drive(feishu.app(approvers=(APPROVER,)))
    chat.ask()
    await chat.mirror.unreachable()
    await static_card(feishu)
    assert chat.warnings == ["feishu.no_clicks"] and cause in str(chat.notices[0].values["cause"])


async def test_an_outage_of_both_cards_and_clicks_is_one_line(feishu, drive):
    for kind in ("token", "endpoint"):
        feishu.fail(kind, 500, math.inf, status=503)
    chat = drive(feishu.app(approvers=(APPROVER,)))
    chat.start("hello")
    await until(lambda: feishu.count("endpoint") > 1 and feishu.count("token") > 2)
    assert len(chat.warnings) == 1
    feishu.recover()
    await until(lambda: feishu.sockets.open)


async def test_nobody_waits_for_a_click_on_a_card_that_cannot_be_sent(feishu, drive):
    feishu.fail("token", None, math.inf)
    chat = drive(feishu.app(approvers=(APPROVER,)), stall_timeout=0.2)
    decision = chat.ask()
    await chat.mirror.unreachable()
    assert not decision.done() and feishu.messages == []


async def test_a_click_that_goes_to_another_machine_says_so(feishu, drive, click, tmp_path):
    drive(feishu.app(approvers=("ou_bob",)), home=tmp_path).start()
    await until(lambda: feishu.sockets.open)
    decision = drive(feishu.app(approvers=(APPROVER,))).ask()
    card = await asked(feishu)
    toast = await asyncio.to_thread(feishu.click, card, "once", connection=0)
    assert "另一台机器" in toast["content"] and not decision.done()
    assert await click(card, "once", connection=1) == "success"
    assert await decision == Decision("once", "feishu", APPROVER)


async def test_clicks_go_through_a_socks_proxy(feishu, drive, click, monkeypatch):
    ports = []

    async def copy(reader, writer):
        with closing(writer), suppress(ConnectionError):
            while data := await reader.read(4096):
                writer.write(data)

    async def socks5(reader, writer):
        await reader.read(256)
        writer.write(b"\5\0")
        ports.append(int.from_bytes((await reader.read(256))[-2:]))
        from_feishu, to_feishu = await asyncio.open_connection("127.0.0.1", ports[-1])
        writer.write(b"\5\0\0\1" + bytes(6))
        await asyncio.gather(copy(reader, to_feishu), copy(from_feishu, writer))

    async with await asyncio.start_server(socks5, "127.0.0.1") as proxy:
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("ALL_PROXY", f"socks://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        # Still the emulator, in a spelling that is not exempt from proxies.
        url = feishu.url.replace("127.0.0.1", "0x7f000001")
        chat = drive(feishu.app(approvers=(APPROVER,), base_url=url))
        chat.ask()
        assert await click(await asked(feishu), "once") == "success"
        await chat.mirror.close()
    # The child's request for the address, its WebSocket, and the cards.
    assert [port == feishu.server_port for port in ports] == [True, False, True]


async def test_clicks_trust_the_systems_certificates(drive, monkeypatch, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "company.pem")
    with Feishu(tls=tls) as feishu:
        stranger = drive(feishu.app(approvers=(APPROVER,)))
        stranger.ask()
        await until(lambda: stranger.warnings)
        assert feishu.calls == []
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "company.pem"))
        stranger.approvals.answer(stranger.approval.id, Decision("deny", "terminal"))
        await asyncio.sleep(0)
        await stranger.mirror.close()
        chat = drive(feishu.app(approvers=(APPROVER,)))
        decision = chat.ask()
        await asyncio.to_thread(feishu.click, await asked(feishu), "once")
        assert (await decision).choice == "once"
        await chat.mirror.close()


async def test_a_locked_store_holds_up_only_the_approval(feishu, drive, click, home):
    Mailbox(home / "sessions.db").close()
    chat = drive(feishu.app(approvers=(APPROVER,)))
    with closing(sqlite3.connect(home / "sessions.db")) as other_process:
        other_process.execute("BEGIN IMMEDIATE")
        chat.start()
        decision = chat.ask()
        await until(lambda: feishu.sockets.pings)
        for word in ("one", "two", "three"):
            chat.emit(word)
            await until(lambda word=word: feishu.messages and word in feishu.messages[0].text)
        assert feishu.with_buttons() == []
    assert await click(await asked(feishu), "once") == "success"
    assert (await decision).choice == "once" and chat.warnings == []


async def test_an_error_in_the_child_reaches_the_log(feishu, drive, click, home, caplog):
    drive(feishu.app(approvers=(APPROVER,)), home=home / "gone").ask()
    card = await asked(feishu)
    (home / "gone").rename(home / "moved")
    (home / "gone").write_text("a file is in the way")
    assert await click(card, "once") == "error"
    await until(lambda: "Could not deliver a click" in caplog.text)
    assert "Traceback" in caplog.text and APP_SECRET not in caplog.text
