"""What a reply looks like in Feishu, and what it costs."""

import asyncio
import json
import subprocess
import sys
from itertools import pairwise

import pytest

from chat.core.events import AnswerWasReasoning, Notice, ReasoningDelta, TaskEnded, ToolOutput
from chat.feishu.client.api import signature
from tests.chat.feishu.driver import INTERVAL, QUESTION, call, until, words
from tests.support.feishu import APP_SECRET, APPROVER, HOOK_ID

pytestmark = pytest.mark.anyio


def panel(message, name):
    found = message.element(name)
    return found and (found["expanded"], found["elements"][0]["content"])


async def let_a_write_pass(feishu, chat):
    """Writes go in order, so whatever was due before this announcement has been sent after it."""
    count = len(feishu.messages)
    chat.emit(TaskEnded(words("task"), True))
    await until(lambda: len(feishu.messages) > count)


async def test_one_card_follows_the_reply_through_its_states(feishu, drive):
    chat = drive()
    chat.start(ReasoningDelta("先看看文件"))
    card = (await until(lambda: feishu.messages))[0]
    assert (card.title, card.color) == ("思考中...", "wathet")
    assert panel(card, "thinking") == (True, "```thinking\n先看看文件\n```")
    assert not card.element("answer") and not card.element("calls")

    chat.emit(call(state="input-available"))
    await until(lambda: card.element("calls"))
    assert (card.title, card.color) == ("处理中...", "blue")
    assert panel(card, "calls") == (True, "⏳ **read_file** · summary 不存在")
    await until(lambda: not panel(card, "thinking")[0])  # with no event to prompt it

    await chat.finish(call(output="line one\n"), "**答案**")
    assert feishu.messages == [card]
    assert (card.title, card.color) == ("响应完成", "green")
    order = [element["element_id"] for element in card.content["body"]["elements"]]
    assert order == ["answer", "thinking", "calls"]
    assert card.element("answer")["content"] == "**答案**"
    assert panel(card, "calls") == (False, "✅ **read_file** · summary 不存在\n```\nline one\n```")
    assert chat.warnings == []


@pytest.mark.parametrize(
    ("outcome", "title", "color"),
    [
        ("failed", "发生错误", "red"),
        ("cut_off", "发生错误", "red"),
        ("cancelled", "已取消", "grey"),
    ],
)
async def test_a_reply_that_ends_badly_keeps_its_text(feishu, drive, outcome, title, color):
    error = None if outcome == "cancelled" else Notice("tools.missing", {"path": "the cause"})
    await drive().reply("half", call(state="input-available"), outcome=outcome, error=error)
    [card] = feishu.messages
    assert (card.title, card.color, card.element("answer")["content"]) == (title, color, "half")
    assert ("the cause" in card.text) == bool(error)
    assert panel(card, "calls") == (False, "❌ **read_file** · summary 不存在")


async def test_leaving_in_mid_reply_marks_the_card_cancelled(feishu, drive):
    chat = drive()
    chat.start("so far")
    await until(lambda: feishu.messages)
    await chat.mirror.close()
    assert feishu.messages[0].title == "已取消"


async def test_labels_follow_a_chosen_language(feishu, drive):
    await drive(language="en").reply(ReasoningDelta("hm"), "ok")
    assert feishu.messages[0].text.split("\n")[:4] == [
        "Done",
        "my_app · qwen3:4b · a3f9c2",
        "ok",
        "Reasoning",
    ]


async def test_only_the_assistants_parts_reach_the_card(feishu, drive):
    await drive().reply(
        Notice("tools.missing", {"path": "A NOTICE"}),
        call("run_command", "input-available", private=True),
        ToolOutput("1", "PRIVATE OUTPUT"),
        call("run_command", output="PRIVATE OUTPUT", private=True),
        call(id="2", output=f'app_secret = "{APP_SECRET}"'),
        "done",
    )
    sent = json.dumps(feishu.messages[0].history)
    for hidden in (QUESTION, "A NOTICE", "PRIVATE", "NOTE FOR", "NEVER SHOWN", APP_SECRET):
        assert hidden not in sent
    assert "✅ **run_command** · summary" in feishu.messages[0].text


async def test_reasoning_and_output_are_cut_with_a_mark(feishu, drive):
    await drive().reply(
        ReasoningDelta("思" * 1500), call(output="出" * 501), ReasoningDelta("考" * 1500), "ok"
    )
    [card] = feishu.messages
    reasoning = panel(card, "thinking")[1].removeprefix("```thinking\n").removesuffix("\n```")
    assert len(reasoning) == 2000
    assert reasoning.startswith("…（前文已截断）\n思") and reasoning.endswith("\n\n" + "考" * 1500)
    output = panel(card, "calls")[1].split("```")[1].strip()
    assert len(output) == 500 and output.endswith("出\n…（已截断）")


async def test_nothing_is_sent_while_nothing_changes(feishu, drive):
    chat = drive()
    chat.start("steady")
    await until(lambda: feishu.messages)
    for _ in range(10):
        chat.emit("", ToolOutput("none", "x"))
        await let_a_write_pass(feishu, chat)
    assert feishu.count("patch") == 0


async def test_a_busy_first_minute_stays_within_its_calls(feishu, drive):
    chat, clock = drive(), asyncio.get_running_loop().time
    chat.start()
    minute = clock() + 120 * INTERVAL
    while clock() < minute:
        chat.emit("word ")
        await asyncio.sleep(INTERVAL / 5)
    await chat.finish("end")
    writes = [call.time for call in feishu.calls if call.kind != "token"]
    assert len(feishu.calls) <= 40 and not feishu.overlapped
    assert all(later - earlier >= INTERVAL for earlier, later in pairwise(writes))
    assert feishu.messages[0].element("answer")["content"].endswith("word end")


async def test_a_long_reply_goes_on_in_further_cards_that_are_left_alone(feishu, drive):
    chat = drive()
    paragraphs = [f"第{number}段。" + "内容" * 200 for number in range(60)]
    chat.start(ReasoningDelta("想"), "\n\n".join(paragraphs[:30]))
    await until(lambda: len(feishu.messages) == 2)
    writes = len(feishu.messages[0].history)
    await chat.finish("\n\n" + "\n\n".join(paragraphs[30:]))
    answers = [message.element("answer")["content"] for message in feishu.messages]
    assert "\n\n".join(answers).split("\n\n") == paragraphs
    assert [m.title for m in feishu.messages] == ["见下一张卡片", "见下一张卡片", "响应完成"]
    assert [bool(m.element("thinking")) for m in feishu.messages] == [False, False, True]
    assert len(feishu.messages[0].history) == writes


async def test_full_cards_are_taken_back_after_a_late_closing_think_tag(feishu, drive):
    chat = drive()
    chat.start(("a thought " * 30 + "\n\n") * 100)
    await until(lambda: len(feishu.messages) == 2)
    await chat.finish(AnswerWasReasoning(), "The answer.")
    first, last = feishu.messages
    assert "a thought" not in first.text and "思考过程" in first.text
    assert last.element("answer")["content"] == "The answer."
    assert "a thought" in panel(last, "thinking")[1]


async def test_replies_keep_their_order_when_the_next_starts_early(feishu, drive):
    feishu.delay = 0.03
    chat = drive()
    chat.start(("one" * 100 + "\n\n") * 100)
    chat.end()
    await chat.reply("two")
    assert [m.element("answer")["content"][:3] for m in feishu.messages] == ["one", "one", "two"]
    assert not feishu.overlapped


async def test_a_mirror_turned_on_in_mid_reply_waits_for_the_next(feishu, drive):
    await drive().finish("the second half")
    assert feishu.calls == []


@pytest.mark.parametrize("chat_id", ["ou_alice", "alice@example.com"])
async def test_cards_can_go_to_one_person(feishu, drive, chat_id):
    await drive(feishu.app(chat_id=chat_id, base_url=f"{feishu.url}/open-apis/")).reply("hi")
    assert feishu.messages[0].title == "响应完成"


@pytest.mark.parametrize(("ok", "color"), [(True, "green"), (False, "red")])
async def test_a_background_task_is_announced(feishu, drive, ok, color):
    chat = drive()
    chat.emit(TaskEnded(words("make <at id=all></at>"), ok))
    await chat.mirror.close()
    [card] = feishu.messages
    assert card.color == color and "make <at id=all></at>" in card.text and "my_app" in card.text
    assert feishu.mentions == []


async def test_a_webhook_gets_only_finished_cards_signed_and_unlogged(feishu, drive, caplog):
    caplog.set_level("DEBUG", "httpcore")
    chat = drive(feishu.webhook())
    chat.start(("段落。" * 100 + "\n\n") * 25)
    for _ in range(2):
        await let_a_write_pass(feishu, chat)
    assert [message.title for message in feishu.messages] == ["后台任务已完成"] * 2
    feishu.messages.clear()
    await chat.finish()
    assert [message.title for message in feishu.messages] == ["见下一张卡片", "响应完成"]
    assert sum(message.text.count("段落。") for message in feishu.messages) == 2500
    assert caplog.text and HOOK_ID not in caplog.text


async def test_a_reply_that_has_ended_takes_one_write_and_no_receiver(feishu, drive):
    chat = drive(feishu.app(approvers=(APPROVER,)))
    chat.start("Done.")
    await chat.finish()
    [card] = feishu.messages
    assert (card.title, len(card.history)) == ("响应完成", 1)
    assert chat.mirror._receiver._task is None


def test_the_signature_matches_the_known_vector():
    assert signature("1599360473", "demo") == "l1N0gAcBjdwBvGm1xMjOF0XSyaLRpR7tuO5dHfhAYc8="


def test_importing_the_mirror_loads_nothing_heavy():
    code = "import sys, chat.feishu.mirror; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert not {"httpcore", "markdown_it", "lark_channel", "tomlkit", "pydantic"} & set(loaded)
