"""Replies to a mirrored card."""

import threading

from tests.chat.feishu.bot.test_conversation import echo, questions, session_of
from tests.support.bot import bot_environment
from tests.support.feishu import CHAT, USER
from tests.support.running import said
from tests.support.screen import draft


def test_a_reply_joins_the_terminal_while_it_is_open_and_then_the_bot(
    feishu, model, chat, serve, ollark, tmp_path, tmp_path_factory
):
    held = threading.Event()
    model.script = lambda request: [*echo(request), held]
    terminal = chat("--no-copy", "--feishu", **bot_environment(feishu))
    terminal.type("start the job\rmy draft")
    [card] = feishu.wait_for(lambda: feishu.messages)

    # With no bot, the terminal's receiver stores a message that is not for it.
    for_the_bot = feishu.say("unrelated")
    steer = feishu.say("then 檢察 it", group=CHAT, thread=card.id)
    terminal.wait("queued from Feishu: then 檢察 it")
    feishu.wait_for(lambda: [each.title for each in feishu.replies(steer)] == ["排队中..."])
    delayed = feishu.say("but first", group=CHAT, thread=card.id, age=60)
    terminal.wait("queued from Feishu: but first")
    held.set()
    answer = feishu.answer(steer)
    assert "Re: but first" in feishu.answer(delayed).text
    assert answer.in_thread and session_of(answer) == session_of(card)
    assert questions(model.requests[-1]) == ["start the job", "but first", "then 檢查 it"]
    terminal.wait("From Feishu")
    assert draft(terminal) == "my draft" and feishu.replies(for_the_bot) == []

    # With both online, it does not matter which of them Feishu picks.
    ollark.folder = tmp_path_factory.mktemp("elsewhere")
    bot = serve()
    assert "Re: unrelated" in feishu.answer(for_the_bot).text and bot.count("1 other connection")
    feishu.ask("by the bot's line", group=CHAT, quote=card.id, connection=1)
    terminal.wait("❯ by the bot's line")
    feishu.ask("by the terminal's line", connection=0)
    feishu.ask("an outsider", who=USER, group=CHAT, quote=card.id, connection=0)
    assert said(model.requests[-1]) == [("user", "an outsider")]
    assert "outsider" not in terminal.history() and "terminal's line" not in terminal.history()

    for way in ("button", "command"):
        held.clear()
        running = feishu.say("take long", group=CHAT, thread=card.id)
        [live] = feishu.wait_for(lambda id=running: [m for m in feishu.replies(id) if m.buttons()])
        if way == "button":
            feishu.click(live, "stop")
        else:
            assert "已停止" in feishu.ask("/stop", group=CHAT, thread=card.id).text
        assert feishu.answer(running).title == "已取消"
    held.set()

    # Without the mirror the terminal hears nothing, and the bot waits for the session.
    terminal.key("C-u")
    terminal.say("/feishu off")
    feishu.wait_for(lambda: len(feishu.sockets.open) == 1)
    waiting = feishu.say("from the train", group=CHAT, thread=card.id)
    feishu.wait_for(lambda: any("终端" in each.text for each in feishu.replies(waiting)))
    terminal.say("/exit")
    assert feishu.answer(waiting).subtitle == card.subtitle  # in the job's folder, not the bot's
    assert card.subtitle.startswith(tmp_path.name)
    assert questions(model.requests[-1])[0] == "start the job"
    replied_to = [message.reply_to for message in feishu.messages]
    assert len(set(replied_to)) == len(replied_to)


def test_replies_follow_the_session_that_the_terminal_turns_to(feishu, model, chat, ollark):
    model.script = echo
    for name in ("one", "two"):
        ollark("--feishu", "-s", name, "start")
    feishu.wait_for(lambda: not feishu.sockets.open)
    terminal = chat("--no-copy", "--feishu", **bot_environment(feishu))
    for name, card in zip(("one", "two"), list(feishu.messages), strict=True):
        terminal.say(f"/sessions {name}")
        feishu.wait_for(lambda: feishu.sockets.open)
        assert f"Re: to {name}" in feishu.ask(f"to {name}", group=CHAT, quote=card.id).text


def test_a_resumed_chat_in_plain_lines_takes_replies_too(feishu, model, launch, ollark):
    model.script = echo
    ollark("--feishu", "-s", "job", "start")
    feishu.wait_for(lambda: not feishu.sockets.open)
    terminal = launch("--plain", "--no-copy", "--feishu", "-r", "job", **bot_environment(feishu))
    [card] = feishu.messages
    assert "Re: go on" in feishu.ask("go on", group=CHAT, quote=card.id).text
    terminal.wait("From Feishu")
    assert "feishu serve" in feishu.ask("/new", group=CHAT, quote=card.id).text
    terminal.say("typed")
    terminal.wait("Re: typed")
    assert questions(model.requests[-1]) == ["start", "go on", "typed"]
    feishu.wait_for(lambda: [each.reply_to for each in feishu.messages[3:]] == [""])
