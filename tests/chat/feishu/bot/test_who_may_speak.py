"""What the model is sent for an approver, a user and a stranger."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest

from chat.config.folders import Folders
from chat.config.settings import Settings
from chat.feishu.bot.question import MAX_USER_CHARACTERS
from chat.feishu.bot.responder import _installed
from chat.firstrun.connection import Connection
from sessions.inbox import Inbox
from sessions.store import Store
from tests.chat.feishu.bot.test_conversation import session_of
from tests.support.feishu import APP_ID, APP_SECRET, CHAT, USER
from tests.support.running import call, in_order, said

PRIVATE = ("likes oolong", "launch code", "house rules", "plans.txt (", "working folder", "PAGE")


def test_approvers_get_tools_and_memory_and_users_get_neither(feishu, model, serve, home, tmp_path):
    (home / "memory.md").write_text("- The owner likes oolong.\n")
    (tmp_path / "plans.txt").write_text("launch code")
    (tmp_path / "AGENTS.md").write_text("house rules")
    (tmp_path / "handbook").mkdir()
    (tmp_path / "handbook" / "leave.md").write_text("Annual leave is fifteen days.")
    (home / "config.toml").write_text(f'[web_search]\nservice = "searxng"\nurl = "{model.url}"\n')
    model.routes["/page"] = b"PAGE"
    bot = serve("--documents", "handbook")

    feishu.ask("What is in plans.txt?")
    assert "web_search" in str(model.requests[0]["tools"])
    assert all(text in json.dumps(model.requests[0]) for text in PRIVATE[:-1])

    model.requests.clear()
    model.script = in_order([call("read_file", path="plans.txt")], ["Fifteen."])
    for text in (
        f"What is in plans.txt? @plans.txt @./ @*.txt @{model.url}/page '{tmp_path}/plans.txt'",
        "!cat plans.txt",
        "How many days of annual leave?",
    ):
        card = feishu.ask(text, who=USER)
    sent = json.dumps(model.requests)
    assert not any(request.get("tools") for request in model.requests)
    assert [text for text in PRIVATE if text in sent] == [] and "fifteen days" in sent
    assert "/page" not in [path for path, _ in model.visits]
    assert "leave.md" in card.text and tmp_path.name not in str(card.history)

    model.script = lambda request: [{"status": 500, "error": "cannot open /srv/models"}]
    failed = feishu.ask("again", who=USER)
    assert failed.color == "red" and "/srv" not in failed.text and "127.0.0.1" not in failed.text
    bot.wait("/srv/models")

    model.requests.clear()
    calls = len(feishu.calls)
    feishu.say("let me in", who="ou_stranger")
    feishu.say({"image_key": "img_1"}, "image", who="ou_stranger", files={"img_1": b""})
    bot.wait("Ignored ou_stranger")
    assert (model.requests, len(feishu.calls)) == ([], calls)


def test_a_user_never_joins_another_session(feishu, model, serve, ollark, tmp_path):
    (tmp_path / "plans.txt").write_text("launch code")
    model.script = in_order([call("read_file", path="plans.txt")], ["Classified."], ["Hello."])
    feishu.reads_groups = True
    serve()
    root = feishu.write("topic", group=CHAT, mentions=[])
    owners = feishu.ask("look it up", group=CHAT, thread=root)
    model.requests.clear()

    cards = [
        feishu.ask("mine 1", who=USER, group=CHAT, thread=root),
        feishu.ask("mine 2", who=USER, group=CHAT, thread=owners.id),
        feishu.ask("mine 3", who=USER, group=CHAT, quote=owners.id),
    ]
    feishu.ask("/retry", who=USER, group=CHAT, quote=owners.id)
    feishu.ask("and dave", who="ou_dave", group=CHAT, quote=cards[2].id)
    sent = json.dumps(model.requests)
    assert not any(text in sent for text in ("launch code", "Classified", "look it up"))
    assert said(model.requests[-1]) == [("user", "and dave")] and "已略过" in cards[2].text

    # An approver who replies to a user's card does not bring tools into that session.
    assert session_of(feishu.ask("see", group=CHAT, quote=cards[2].id)) != session_of(cards[2])
    assert "Hello." in said(model.requests[-1])[-1][1]

    # Once the owner has carried it on with tools, it is the user's no longer.
    assert ollark("-r", session_of(cards[2]), "@plans.txt").returncode == 0
    after = feishu.ask("what was that?", who=USER, group=CHAT)
    assert said(model.requests[-1]) == [("user", "what was that?")]
    assert session_of(after) != session_of(cards[2])


def test_documents_give_no_secret_and_reach_older_sessions(feishu, model, serve, ollark, tmp_path):
    shared = tmp_path / "shared"
    (own := shared / "ollark").mkdir(parents=True)
    ollark.env["OLLARK_HOME"] = str(own)
    (own / "memory.md").write_text("- The owner likes oolong on leave.")
    (tmp_path / "plans.txt").write_text("launch code")
    (shared / "link.txt").symlink_to(tmp_path / "plans.txt")
    (shared / ".env").write_text("LEAVE=launch code")
    (shared / "credentials.json").write_text('{"leave": "launch code"}')
    (shared / "leave.md").write_text(f"Annual leave is fifteen days. {APP_SECRET}")
    model.script = lambda request: ["Fifteen."]
    bot = serve()
    feishu.ask("hello")
    bot.kill()
    serve("--documents", "shared")
    feishu.ask("How many days of annual leave?", who=USER)
    sent = json.dumps(model.requests[-1])
    assert "fifteen days" in sent
    assert [text for text in (*PRIVATE, APP_SECRET) if text in sent] == []
    assert "leave.md" in feishu.ask("How many days of annual leave?").text


@pytest.mark.anyio
async def test_a_user_chooses_no_model_on_a_public_server(model, home, monkeypatch):
    monkeypatch.setattr("chat.backends.http_backend.HttpBackend.is_private", False)
    model.models.append("dear:latest")
    settings = Settings(host=model.url, model="replay:latest")
    services = SimpleNamespace(settings=settings, connection=Connection(settings, Folders.find()))
    assert await _installed(services, USER) == ["replay:latest"]
    assert "dear:latest" in await _installed(services, "")
    await services.connection.close()


def test_a_user_can_stop_while_a_terminal_has_their_session(feishu, model, serve, home):
    model.script = lambda request: ["Hello."]
    serve()
    session = session_of(feishu.ask("hello", who=USER))
    with closing(Inbox(Folders.find().store_file, APP_ID)) as inbox:
        inbox.start_reading(session)
        with closing(Store(Folders.find().store_file)) as store:
            feishu.wait_for(lambda: not inbox.unanswered())
            store.open(session)
            waiting = feishu.say("more", who=USER)
            assert "已停止" in feishu.ask("/stop", who=USER).text
            assert feishu.answer(waiting).title == "已取消"


def test_a_user_cannot_attach_text_without_end(feishu, model, serve):
    serve()
    half = "word " * (MAX_USER_CHARACTERS // 10 + 1)
    files = {"file_1": half.encode(), "file_2": half.encode()}
    post = {"content": [], "files": [{"file_key": key, "file_name": "a.txt"} for key in files]}
    forward = feishu.write("Merged and Forwarded Message", "merge_forward", who=USER)
    feishu.forwarded[forward] = [feishu.write(half), feishu.write(half)]
    for message in (feishu.say(post, "post", who=USER, files=files), feishu.deliver(forward)):
        assert "字符" in feishu.answer(message).text
    assert model.requests == []
