"""`ollark feishu ...` as real processes, and the doctor's check."""

import json
import re
import tomllib
from contextlib import closing

import pytest

from chat.config.settings import FeishuSettings
from chat.feishu.check import check
from chat.feishu.setup import save_settings
from chat.text.catalogue import Problem, tr
from sessions.inbox import Inbox
from tests.support.feishu import APP_ID, APP_SECRET, APPROVER, CHAT, HOOK_ID, HOOK_SECRET
from tests.support.feishu_cards import check_card
from tests.support.feishu_people import addons_of
from tests.support.running import OLLARK
from tests.support.terminal import Terminal

MINE = '# my notes\nmodel = "qwen3:4b"  # the best\n\n[typos]\nenabled = false\n'


def saved(home):
    return tomllib.loads((home / "config.toml").read_text())["feishu"]


def test_setup_takes_a_newcomer_to_a_working_bot(feishu, home, tmp_path):
    (home / "config.toml").write_text(MINE)
    with Terminal(
        [OLLARK, "feishu", "setup"], {"OLLARK_HOME": home}, tmp_path, (140, 50)
    ) as screen:

        def answer(question, text):
            screen.wait(question)
            screen.type(text) if text else None
            screen.key("Enter")

        answer("1, 2 or 3", "1")
        answer("your own address", feishu.url)
        answer("App ID", f" {APP_ID} ")
        answer("App Secret", APP_SECRET)
        answer("Chat ID or", CHAT)
        answer("Approve tool calls", "y")
        feishu.wait_for(lambda: feishu.sockets.open)  # the console saves only while it is
        answer("when that is done", "")
        assert feishu.click(feishu.wait_for(feishu.with_buttons)[0], None)["type"] == "success"
        answer("Click its button", "")
        answer("Was it yours", "y")
        answer(f"[{APPROVER}]", "")
        answer("Mirror every chat", "")
        assert screen.exit_status() == 0
        assert APP_SECRET not in str(screen.writes)
    assert saved(home) == {
        "base_url": feishu.url,
        "app_id": APP_ID,
        "app_secret": APP_SECRET,
        "chat_id": CHAT,
        "approvers": [APPROVER],
        "enabled": False,
    }
    assert (home / "config.toml").read_text().startswith(MINE)
    assert (home / "config.toml").stat().st_mode & 0o777 == 0o600


def test_setup_by_qr_code_makes_and_tests_an_app(feishu, home, tmp_path):
    feishu.polls = ["authorization_pending"] * 2
    env = {"OLLARK_HOME": home, "FEISHU_BASE_URL": feishu.url}
    with Terminal([OLLARK, "feishu", "setup"], env, tmp_path, (600, 90)) as screen:
        screen.wait("1, 2 or 3 [3]")
        screen.key("Enter")
        screen.wait("send the bot any message")
        feishu.click(feishu.wait_for(feishu.with_buttons)[0], None)
        feishu.say("hi")
        screen.key("Enter")
        screen.wait("Mirror every chat")
        shown = screen.history()
        screen.key("Enter")
        assert screen.exit_status() == 0
    assert "█" in shown and "click arrived, so" in shown and "message arrived, so" in shown
    assert APP_SECRET not in shown
    wanted = addons_of(re.search(r"http\S+launcher\S+", shown)[0])
    assert wanted["preset"] is False and len(wanted["scopes"]["tenant"]) == 4
    assert wanted["events"] == {"items": {"tenant": ["im.message.receive_v1"]}}
    assert saved(home) == {
        "base_url": feishu.url,
        "app_id": APP_ID,
        "app_secret": APP_SECRET,
        "chat_id": APPROVER,
        "approvers": [APPROVER],
        "enabled": False,
    }
    with closing(Inbox(home / "sessions.db", APP_ID)) as inbox:
        assert inbox.unanswered() == []


@pytest.mark.parametrize(
    ("error", "words"), [("access_denied", "access_denied"), ("expired_token", "has expired")]
)
def test_a_code_that_is_not_accepted_saves_nothing(feishu, ollark, home, error, words):
    feishu.polls, ollark.env["FEISHU_BASE_URL"] = [error], feishu.url
    done = ollark("feishu", "setup", input="3\n")
    assert done.returncode == 1 and words in done.stderr and not (home / "config.toml").exists()


def test_preview_draws_the_cards_on_a_terminal(home, tmp_path):
    command = ["bash", "-c", '"$0" feishu preview --lang en; echo end $?; read', OLLARK]
    with Terminal(command, {"OLLARK_HOME": home}, tmp_path, (80, 90)) as screen:
        screen.wait("end 0")
        shown = screen.history()
    assert "holds two files" in shown and "qwen3:4b · a3f9c2" in shown
    assert "[ Allow once ]" in shown and '"schema"' not in shown


def test_setup_of_a_webhook_asks_again_and_copies_nothing_from_the_environment(
    feishu, ollark, home
):
    ollark.env["FEISHU_WEBHOOK_SECRET"] = HOOK_SECRET
    url = feishu.webhook().webhook_url
    done = ollark("feishu", "setup", input=f"4\n2\n{HOOK_ID}\n{url}\n\nY\n")
    assert done.returncode == 0 and "not a Feishu webhook" in done.stdout
    assert HOOK_ID not in done.stdout and HOOK_SECRET not in done.stdout
    assert saved(home) == {"webhook_url": url, "enabled": True} and len(feishu.messages) == 1


def test_setup_explains_a_wrong_secret_and_can_be_taken_up_again(feishu, ollark, home):
    done = ollark("feishu", "setup", input=f"1\n{feishu.url}\n{APP_ID}\nwrong\n")
    assert done.returncode == 1 and "10014" in done.stderr
    done = ollark("feishu", "setup", input=f"\n\n\n{APP_SECRET}\n")
    assert done.returncode == 1 and "finished steps are saved" in done.stderr
    assert (saved(home)["app_id"], saved(home)["app_secret"]) == (APP_ID, APP_SECRET)


@pytest.mark.parametrize(
    "before",
    [
        '[Feishu]\r\nApp-ID = "old"  # mine\r\n',
        'feishu.app_id = "old"\n',
        'feishu = {app_id = "old"}',
    ],
)
def test_saving_changes_the_table_however_it_was_written(tmp_path, before):
    real, link = tmp_path / "real.toml", tmp_path / "config.toml"
    real.write_bytes(before.encode("utf-8-sig"))
    link.symlink_to(real)
    save_settings(link, {"app_id": 'n"ew', "approvers": (APPROVER,)})
    [table] = tomllib.loads(real.read_text()).values()
    assert list(table.values()) == ['n"ew', [APPROVER]]
    assert link.is_symlink() and set(tmp_path.iterdir()) == {link, real}


def test_a_file_that_cannot_be_understood_is_not_overwritten(tmp_path):
    (file := tmp_path / "config.toml").write_text("model = ")
    with pytest.raises(Problem, match="unchanged"):
        save_settings(file, {"app_id": "new"})
    assert file.read_text() == "model = "


def test_test_sends_a_card_or_explains_the_refusal(feishu, ollark):
    ollark.env |= feishu.environment(APPROVER)
    assert ollark("feishu", "test").returncode == 0 and feishu.messages[0].title == "Ollark 已连接"
    feishu.fail("send", 230002)
    done = ollark("feishu", "test")
    assert done.returncode == 1 and "not in that group" in done.stderr


def test_preview_prints_the_cards_and_names_a_bad_template(ollark, tmp_path):
    done = ollark("feishu", "preview")
    assert done.returncode == 0
    assert [check_card(card) for card in json.loads(done.stdout).values()] == [[]] * 4
    (tmp_path / "response-card.json").write_text('{"extends": "response-card", "a": "{{anser}}"}')
    ollark.env["FEISHU_TEMPLATE_PATH"] = str(tmp_path)
    done = ollark("--lang", "en", "feishu", "preview", "response-card")
    assert done.returncode == 1 and "response-card.json" in done.stderr and "anser" in done.stderr
    assert json.loads(done.stdout)["header"]["title"]["content"] == "Done"


@pytest.mark.anyio
async def test_the_doctor_finds_each_fault_without_sending_a_card(feishu):
    async def faults(settings):
        findings = [(ok, tr(notice)) for ok, notice in await check(settings)]
        assert findings
        return " ".join(line for ok, line in findings if not ok)

    for sound in (FeishuSettings(), feishu.app(approvers=(APPROVER,)), feishu.webhook()):
        assert await faults(sound) == ""
    assert await faults(feishu.app(chat_id="", users=("ou_carol",))) == ""
    assert "not an open id" in await faults(feishu.app(users=("carol",)))
    assert "not set up" in await faults(FeishuSettings(enabled=True))
    assert "lack chat_id" in await faults(feishu.app(chat_id=""))
    assert "10014" in await faults(feishu.app(app_secret="wrong"))
    assert "template folder" in await faults(feishu.app(template_path="nowhere"))
    feishu.fail("endpoint", 1000040351, status=200)
    assert "Lark" in await faults(feishu.app(approvers=(APPROVER,)))
    assert feishu.messages == []
