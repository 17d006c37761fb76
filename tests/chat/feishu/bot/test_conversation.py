"""The bot as an approver meets it."""

import io
import signal
import threading
from pathlib import Path

import pytest
from PIL import Image

from tests.support.feishu import APPROVER, BOT, CHAT, USER
from tests.support.running import call, in_order, said
from tests.support.sandbox import needs_sandbox


def echo(request):
    return [f"Re: {said(request)[-1][1][:40]}"]


def answer_of(card):
    return card.element("answer")["content"]


def session_of(card):
    return card.subtitle.rpartition(" · ")[2]


def questions(request):
    return [text for role, text in said(request) if role == "user"]


def png():
    data = io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(data, "PNG")
    return data.getvalue()


def test_each_chat_and_thread_is_a_stored_session(feishu, model, serve, ollark, tmp_path):
    model.script = echo
    bot = serve()
    first = feishu.ask("檢察目統狀態")
    session = session_of(first)
    assert (first.title, answer_of(first)) == ("响应完成", "Re: 檢查系統狀態")
    assert first.subtitle == f"{tmp_path.name} · replay:latest · {session}"
    assert not first.in_thread and not first.buttons()

    feishu.say("to someone else", group=CHAT, mentions=[])
    feishu.say("@_all hello", group=CHAT, mentions=[])
    feishu.say("@_user_1 hello", group=CHAT, mentions=["ou_bob"])
    feishu.say("from a bot", sender_type="app")
    in_group = feishu.ask(
        "@_user_1 ask @_user_2\n    x  =  1", group=CHAT, mentions=[BOT, "ou_bob"]
    )
    assert questions(model.requests[-1]) == ["ask @Bob\n    x  =  1"] and len(model.requests) == 2

    feishu.reads_groups = True
    root = feishu.write("the topic", group=CHAT, mentions=[], who="ou_bob")
    threaded = [feishu.ask(text, group=CHAT, thread=root) for text in ("one", "two")]
    assert all(card.in_thread for card in threaded)
    assert (
        str(model.requests[-1]).count("Re: ") == 1
        and "the topic" not in said(model.requests[-1])[-1][1]
    )
    assert "the topic" in questions(model.requests[-1])[0] and feishu.count("fetch") == 1
    on_card = feishu.ask("go on", group=CHAT, thread=in_group.id)
    assert session_of(on_card) == session_of(in_group)
    assert len({session, session_of(in_group), *map(session_of, threaded)}) == 3

    assert ollark("-r", session, "at the desk").returncode == 0
    feishu.ask("back again")
    assert questions(model.requests[-1]) == ["檢查系統狀態", "at the desk", "back again"]
    assert ollark("--last", "which?").returncode == 1  # nobody's chat is the last one-shot run

    bot.wait(f"{APPROVER} · {session} · replay:latest · 0 tools", 2)
    assert not bot.count("back again")
    bot.process.send_signal(signal.SIGTERM)
    assert bot.process.wait() == 0


def test_commands(feishu, model, serve):
    model.models.append("other:latest")
    held = threading.Event()
    model.script = lambda request: (
        ["So far", held] if "slow" in said(request)[-1][1] else echo(request)
    )
    serve()
    assert "/retry" in feishu.ask("/help").text and "/retry" in feishu.ask("/nonsense").text
    assert "没有安装" in feishu.ask("/model missing").text and model.pulls == []
    assert "other:latest" in feishu.ask("/model other").text
    first = feishu.ask("/tmp is full")
    assert model.requests[-1]["model"] == "other:latest"
    feishu.ask("/retry")
    assert [questions(each) for each in model.requests] == [["/tmp is full"]] * 2

    running, queued = feishu.say("slow"), feishu.say("next")
    feishu.wait_for(lambda: [card.title for card in feishu.replies(queued)] == ["排队中..."])
    assert "2" in feishu.ask("/stop").text
    assert [feishu.answer(each).title for each in (running, queued)] == ["已取消"] * 2
    assert "So far" in feishu.answer(running).text and len(model.requests) == 3

    running = feishu.say("slow", group=CHAT)
    [card] = feishu.wait_for(lambda: [each for each in feishu.replies(running) if each.buttons()])
    assert feishu.click(card, "stop", USER)["type"] == "error"
    assert feishu.click(card, "stop")["type"] == "success"
    assert feishu.answer(running).title == "已取消" and not card.buttons()
    assert "新会话" in feishu.ask("/new", group=CHAT).text

    feishu.ask("/new")
    assert session_of(feishu.ask("afresh")) != session_of(first)
    assert questions(model.requests[-1]) == ["afresh"]
    assert session_of(feishu.ask("and this?", quote=first.id)) != session_of(feishu.ask("plain"))


def test_pictures_files_posts_and_quotes_reach_the_model(feishu, model, serve, tmp_path):
    model.capabilities.append("vision")
    model.script = lambda request: [f"Answer {len(model.requests)}."]
    serve()

    def last():
        return model.requests[-1]["messages"][-1]

    code = {"tag": "code_block", "language": "PYTHON", "text": "if x:\n    目統()"}
    line = [{"tag": "text", "text": "see "}, {"tag": "a", "text": "it", "href": "https://a.test"}]
    nodes = [line, [code], [{"tag": "img", "image_key": "img_1"}], [{"tag": "media"}]]
    first = feishu.ask({"title": "Bug", "content": nodes}, "post", files={"img_1": png()})
    assert last()["content"].endswith(
        "Bug\nsee [it](https://a.test)\n```python\nif x:\n    目統()\n```"
    )
    assert len(last()["images"]) == 1 and "media" in first.element("error")["text"]["content"]

    file = {"file_key": "file_1", "file_name": "../../notes.txt"}
    feishu.ask(file, "file", files={"file_1": b"buy tea"})
    assert '<file name="notes.txt">\nbuy tea' in last()["content"] and not any(tmp_path.iterdir())

    feishu.ask("explain", quote=first.id)
    assert "Answer 1." in last()["content"] and feishu.count("fetch") == 0

    forward = feishu.write("Merged and Forwarded Message", "merge_forward")
    feishu.forwarded[forward] = [feishu.write(text, who="ou_bob") for text in ("red", "green")]
    feishu.answer(feishu.deliver(forward))
    assert "red\n\ngreen" in last()["content"]

    in_group = feishu.write(file, "file", group=CHAT, who="ou_bob", files={"file_1": b"buy rice"})
    assert "im:message.group_msg" in feishu.ask("read it", group=CHAT, quote=in_group).text
    feishu.reads_groups = True
    feishu.ask("read it", group=CHAT, quote=in_group)
    assert "buy rice" in last()["content"]

    asked = len(model.requests)
    assert "20 MB" in feishu.ask(file, "file", files={"file_1": bytes(21 * 2**20)}).text
    assert "无法下载" in feishu.ask(file, "file").text
    assert "请发送文字" in feishu.ask({"file_key": "file_2", "duration": 900}, "audio").text
    assert "请发送文字" in feishu.ask("{not json", "post").text and len(model.requests) == asked


def test_tools_ask_in_the_thread_and_silence_denies(feishu, model, serve, tmp_path, home):
    (home / "config.toml").write_text("[feishu]\napproval_wait = 4\n")
    model.script = in_order(
        [call("write_file", path="made.txt", content="x")],
        [call("run_command", command="touch refused")],
        ["Finished."],
    )
    serve()
    asked = feishu.say("make it", group=CHAT, thread=feishu.write("topic", group=CHAT))
    [approval] = feishu.wait_for(feishu.with_buttons)
    assert feishu.click(approval, "once", USER)["type"] == "error"
    assert feishu.click(approval, "once")["type"] == "success"
    assert "Finished." in feishu.answer(asked).text
    feishu.wait_for(
        lambda: [card.title for card in feishu.messages[1:]] == ["已允许一次", "已拒绝"]
    )
    assert all(card.in_thread for card in feishu.messages)
    assert [file.name for file in tmp_path.iterdir()] == ["made.txt"]


def test_turns_that_may_change_the_folder_go_one_at_a_time(feishu, model, serve, tmp_path):
    def script(request):
        role, text = said(request)[-1]
        if role == "user" and text.startswith("write"):
            return [call("write_file", path=f"{text[-1]}.txt", content="x")]
        return ["Finished."]

    model.script = script
    serve()
    first = feishu.say("write a")
    [approval] = feishu.wait_for(feishu.with_buttons)
    second = feishu.say("write b", group=CHAT)
    feishu.wait_for(lambda: any("另一个对话" in card.text for card in feishu.replies(second)))
    assert feishu.ask("only a question", group="oc_other").title == "响应完成"
    assert len(feishu.replies(second)) == 1
    feishu.click(approval, "once")
    feishu.answer(first)
    feishu.click(feishu.wait_for(lambda: feishu.replies(second)[1:])[0], "once")
    assert "另一个对话" not in feishu.answer(second).text and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("flags", "env", "status", "words"),
    [
        (["--yes"], {}, 2, "--auto"),
        ([], {"FEISHU_APPROVERS": "", "FEISHU_USERS": ""}, 1, "setup` finds yours"),
        ([], {"FEISHU_USERS": "carol"}, 1, "not an open id"),
        ([], {"FEISHU_APP_SECRET": "wrong"}, 1, "10014"),
        (["--documents", "nowhere"], {}, 1, "needs a folder"),
        (["--persona", "nobody"], {}, 1, "nobody"),
    ],
)
def test_it_refuses_to_start_in_one_line(feishu, ollark, flags, env, status, words):
    ollark.env |= env
    done = ollark("feishu", "serve", *flags)
    assert (done.returncode, done.stderr.count("\n")) == (status, 1) and words in done.stderr


@needs_sandbox
def test_under_auto_each_session_records_only_its_own_changes(feishu, model, serve, store):
    def script(request):
        role, text = said(request)[-1]
        return [call("run_command", command=text)] if role == "user" else ["Finished."]

    model.script = script
    serve("--auto")
    asked = {name: feishu.say(f"sleep 0.5; touch {name}", group=f"oc_{name}") for name in "ab"}
    for name, message in asked.items():
        changes = store.detached(session_of(feishu.answer(message))).changes.pending()
        assert [Path(change.path).name for change in changes] == [name]
    assert len(feishu.messages) == 2
