"""The core, in this process and with no screen."""

import asyncio
import sqlite3
import threading
from contextlib import aclosing, closing

import pytest

from chat.core.approvals import Approver, Decision
from chat.core.events import AnswerDelta, ToolChanged, TurnEnded, TurnStarted
from chat.repl.listeners import Listeners
from chat.text.catalogue import translate
from tests.support.running import call, in_order
from tests.tools.conftest import until

pytestmark = pytest.mark.anyio


async def test_two_agents_share_neither_folder_nor_grants_nor_tasks_nor_language(
    new_agent, model, tmp_path
):
    both_asked = threading.Barrier(2)

    def script(request):
        results = sum(message["role"] == "tool" for message in request["messages"])
        name = "a" if "Be a." in str(request["messages"]) else "b"
        if results == 0:
            both_asked.wait(30)
        steps = [call("write_file", path=f"{name}{n}.txt", content=name) for n in (1, 2)]
        steps += [call("run_command", command="sleep 60", background=True)] * (name == "a")
        return [[*steps, "Done."][results]]

    model.script = script

    async def work(name, language, choice):
        approver = Approver()
        agent = new_agent(tmp_path / name, approver=approver)
        asked, rows = [], []
        async for event in agent.run(f"Be {name}."):
            if isinstance(event, ToolChanged) and event.state == "approval-requested":
                asked.append(event.call.name)
                approver.answer(event.approval.id, Decision(choice, "terminal"))
            elif isinstance(event, ToolChanged) and event.result:
                rows.append(translate(language, event.summary.key, event.summary.values))
        assert (event.outcome, event.answer) == ("complete", "Done.")
        return asked, rows[0].isascii() or rows[0].split()[0].isascii(), agent.workspace.tasks()

    a, b = await asyncio.gather(work("a", "en", "always"), work("b", "zh-Hans", "once"))
    assert (a[0], a[1], len(a[2])) == (["write_file", "run_command"], True, 1)
    assert b == (["write_file", "write_file"], False, [])
    written = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.txt"))
    assert written == ["a/a1.txt", "a/a2.txt", "b/b1.txt", "b/b2.txt"]


async def test_a_consumer_that_raises_does_not_fail_the_turn(new_agent, model, store):
    go_on = threading.Event()
    model.script = in_order(["One ", go_on, "two."])
    agent = new_agent()
    with pytest.raises(ZeroDivisionError):
        async with aclosing(agent.run("Count.")) as events:
            async for event in events:
                assert 1 / (not isinstance(event, AnswerDelta))
    go_on.set()
    await until(lambda: agent.between and isinstance(agent.between[-1], TurnEnded))
    assert (agent.between[-1].outcome, agent.between[-1].answer) == ("complete", "One two.")
    assert store.transcript(agent.session.id).messages[-1].content == "One two."


async def test_a_listener_that_raises_is_logged_each_time_and_shown_once(caplog):
    listeners, seen = Listeners(), []
    listeners.add(lambda event: 1 / 0)
    listeners.add(seen.append)
    for text in "ab":
        listeners.emit(AnswerDelta(text))
    assert [getattr(event, "key", None) or event.text for event in seen] == [
        *("cli.unexpected", "a", "b")
    ]
    assert len(caplog.records) == 3  # the notice made it raise too


async def test_a_stop_before_the_first_step_still_stores_the_message_and_ends_the_turn(new_agent):
    agent = new_agent()
    asyncio.get_running_loop().call_soon(agent.stop)
    events = [event async for event in agent.run("Hello?")]
    assert [type(events[0]), events[-1].outcome] == [TurnStarted, "cancelled"]
    assert [message.content for message in agent.session.messages] == ["Hello?"]


async def test_cancelling_the_consumer_stops_the_turn_and_is_not_swallowed(new_agent, model):
    model.script = in_order(["Half", threading.Event()])
    agent, seen = new_agent(), []

    async def consume():
        async for event in agent.run("Go."):
            seen.append(event)

    consumer = asyncio.create_task(consume())
    await until(lambda: AnswerDelta("Half") in seen)
    consumer.cancel()
    with pytest.raises(asyncio.CancelledError):
        await consumer
    assert agent.between[-1].outcome == agent.session.messages[-1].status == "cancelled"


async def test_messages_sent_together_are_answered_in_order(new_agent):
    agent = new_agent()

    async def ask(text):
        return [event async for event in agent.run(text)][-1].outcome

    assert await asyncio.gather(ask("1"), ask("2"), ask("3")) == ["complete"] * 3
    assert [message.content for message in agent.session.messages[::2]] == ["1", "2", "3"]


def test_keys_echo_while_the_store_is_locked(chat, path):
    terminal = chat()
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        terminal.say("First")
        terminal.type("typed meanwhile")
        terminal.until(lambda: "typed meanwhile" in terminal.screen())
        assert "Hello." not in terminal.screen()
    terminal.until(lambda: "Hello." in terminal.screen())
    assert "locked" not in terminal.screen() and "busy" not in terminal.screen()


async def test_an_agent_has_no_memory_unless_given_one(new_agent, model, home):
    (home / "memory.md").write_text("- I use pnpm")
    async for _ in new_agent().run("Remember that I am Ann"):
        pass
    assert "pnpm" not in str(model.requests)
    assert "remember" not in str(model.requests[-1]["tools"])
