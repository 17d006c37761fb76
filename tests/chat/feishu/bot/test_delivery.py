"""No message is lost or answered twice."""

import signal
import threading

import psutil

from chat.feishu.bot.responder import MAX_WAITING
from chat.feishu.receiving.receiver import JOB
from tests.bench.feishu_soak import soak
from tests.chat.feishu.bot.test_conversation import echo, questions
from tests.support.feishu import CHAT, USER
from tests.support.running import call, said


def test_repeats_late_messages_and_lost_connections(feishu, model, serve, ollark):
    model.script = echo
    feishu.ping_interval = 1
    bot = serve()
    assert "already running" in ollark("feishu", "serve").stderr
    first = feishu.say("one")
    feishu.deliver(first)
    feishu.answer(first)
    calls = len(feishu.calls)
    pings = len(feishu.sockets.pings)
    feishu.wait_for(lambda: len(feishu.sockets.pings) > pings + 1)
    assert len(feishu.calls) == calls  # none while idle

    feishu.sockets.is_deaf = True  # the socket lives, but Feishu is no longer behind it
    bot.wait("Not connected")
    feishu.sockets.is_deaf = False
    bot.wait("Connected to", 2)
    feishu.deliver(first)
    children = psutil.Process(bot.process.pid).children()
    [receiver] = (child for child in children if JOB in child.cmdline())
    receiver.kill()
    bot.wait("Connected to", 3)

    late = [feishu.say(text, age=3600) for text in ("rm it all", "/new", "hello?")]
    feishu.fail("reply", 500, status=503, carried_out=True)
    last = feishu.say("two")
    feishu.answer(last)
    assert "不在线" in feishu.answer(late[0]).text
    assert [message.reply_to for message in feishu.messages] == [first, late[0], last]
    assert [questions(each) for each in model.requests] == [["one"], ["one", "two"]]


def test_after_a_kill_words_are_asked_again_and_tools_are_not(feishu, model, serve, tmp_path):
    (tmp_path / "notes.md").write_text("tea")
    held = threading.Event()

    def script(request):
        wants_tool = said(request)[-1][1].endswith("use a tool")
        return [call("read_file", path="notes.md")] if wants_tool else ["Half", held, " done."]

    model.script = script
    bot = serve()
    words, tools = feishu.say("just talk"), feishu.say("use a tool", group=CHAT)
    queued = feishu.say("then this")
    feishu.wait_for(lambda: len(feishu.messages) == 3 == len(model.requests))
    bot.kill()
    held.set()
    bot = serve()
    assert "Half done." in feishu.answer(words).text and feishu.answer(queued).color == "green"
    assert "没有重新运行" in feishu.answer(tools).text
    assert len(feishu.messages) == 3 and len(model.requests) == 5
    assert questions(model.requests[-1]) == ["just talk", "then this"]

    # The answer is stored, but its card never went out.
    feishu.fail("reply", 500, 1000, status=503)
    unsent = feishu.say("once more")
    bot.wait("Done", 3)
    bot.kill()
    feishu.recover()
    bot = serve()
    assert "Half done." in feishu.answer(unsent).text and len(model.requests) == 6

    # An orderly stop ends the card, and the next start takes it up again.
    held.clear()
    stopped = feishu.say("and last")
    feishu.wait_for(lambda: feishu.replies(stopped))
    bot.process.send_signal(signal.SIGTERM)
    assert bot.process.wait() == 0 and feishu.answer(stopped).title == "已取消"
    held.set()
    serve()
    feishu.wait_for(lambda: [card.title for card in feishu.replies(stopped)] == ["响应完成"])


def test_conversations_take_turns_and_one_that_waits_is_told(feishu, model, serve, home):
    (home / "config.toml").write_text("[feishu]\nparallel = 1\n")
    held = threading.Event()
    model.script = lambda request: [held, "Yes."]
    serve()
    busy = [feishu.say(f"busy {number}") for number in range(3)]
    other = feishu.say("other", group=CHAT)
    feishu.wait_for(lambda: any("其他对话" in card.text for card in feishu.replies(other)))
    assert len(model.requests) == 1
    held.set()
    assert [feishu.answer(each).color for each in (*busy, other)] == ["green"] * 4
    asked = [questions(each)[-1] for each in model.requests]
    assert asked == ["busy 0", "other", "busy 1", "busy 2"] and len(feishu.messages) == 4


def test_what_waits_is_answered_in_the_order_of_writing(feishu, model, serve):
    held = threading.Event()
    model.script = lambda request: [held, "Yes."]
    serve()
    feishu.say("one", age=3)
    feishu.wait_for(lambda: model.requests)
    third = feishu.say("three")
    feishu.wait_for(lambda: feishu.replies(third))
    second = feishu.say("two", age=60)
    feishu.wait_for(lambda: feishu.replies(second))
    held.set()
    feishu.answer(second), feishu.answer(third)
    assert questions(model.requests[-1]) == ["one", "two", "three"]


def test_one_user_takes_neither_every_turn_nor_endless_conversations(feishu, model, serve):
    held = threading.Event()
    model.script = lambda request: ["Yes."] if "owner" in said(request)[-1][1] else [held, "No."]
    serve()
    *_, last = [feishu.say("work", who=USER, group=f"oc_{n}") for n in range(MAX_WAITING + 1)]
    assert "不予处理" in feishu.answer(last).text
    assert "Yes." in feishu.ask("the owner here").text
    feishu.wait_for(lambda: len(model.requests) == 3)
    held.set()


def test_a_rate_limit_on_connecting_is_waited_out(feishu, serve):
    feishu.fail("endpoint", 99991400, status=200)  # the SDK takes this for a refusal
    assert serve().count("Not connected") == 1
    feishu.calls.clear()  # or the fixture would blame the bot for it


def test_a_short_soak():
    assert soak(conversations=6, messages=4, kills=1).faults == []
