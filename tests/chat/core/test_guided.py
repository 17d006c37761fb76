"""Guided steps, against a scripted server. What they are worth is measured in tests/bench."""

import json

import pytest

from chat.backends.base import ModelInfo
from chat.core.approvals import Approver, Decision
from chat.core.events import ReasoningDelta, ToolChanged
from chat.core.prompting.tool_mode import choose_mode
from tests.support.running import call, in_order
from tests.support.server import MODEL

pytestmark = pytest.mark.anyio

REFUSAL = "I'm sorry, but as an AI I don't have access to your files. Paste them here."
YES, NO = ['{"answer": "yes"}'], ['{"answer": "no"}']


def kind(name):
    return [json.dumps({"kind": name})]


def step(name, **arguments):
    return [json.dumps({"name": name, "arguments": arguments})]


def choices(request):
    return [each["properties"]["name"]["const"] for each in request["format"]["anyOf"]]


async def ask(agent, text):
    return [event async for event in agent.run(text)]


@pytest.fixture
def small(model):
    model.capabilities = ["completion"]
    model.shown[MODEL] = {"details": {"parameter_size": "2.5B"}}
    return model


@pytest.mark.parametrize(
    ("billions", "facts", "has_stumbled", "mode"),
    [
        (3, {"tools": True}, False, "guided"),
        (3, {}, False, "guided"),
        (0.1, {}, False, None),
        (8, {"tools": True}, False, "native"),
        (8, {"tools": True}, True, "guided"),
        (70, {"tools": True}, True, "native"),
        (27, {}, False, "guided"),
        (0, {"tools": True}, True, "native"),
        (3, {"tools": True, "cloud": True}, False, "native"),
    ],
)
def test_the_mode_follows_size_and_conduct_unless_it_is_set(billions, facts, has_stumbled, mode):
    info = ModelInfo("m", parameters=int(billions * 1e9) or None, **facts)
    assert choose_mode(info, "auto", has_stumbled=has_stumbled) == mode
    assert choose_mode(info, "guided", has_stumbled=has_stumbled) == "guided"


async def test_small_talk_is_offered_no_step(new_agent, small):
    small.script = in_order(kind("general"), ["Hi ", "there."])
    end = (await ask(new_agent(), "Evening!"))[-1]
    assert (end.answer, end.tools) == ("Hi there.", 0)
    assert ["format" in request for request in small.requests] == [True, False]


async def test_a_change_must_be_made_before_it_is_reported(new_agent, small, tmp_path):
    (tmp_path / "a.ini").write_text("x = 1\n")
    edit = step("edit_file", path="a.ini", old_text="1", new_text="2")
    small.script = in_order(kind("modify_files"), edit, YES, ["改好了。"])
    agent = new_agent()
    end = (await ask(agent, "把 a.ini 的 x 改成 2"))[-1]
    assert (tmp_path / "a.ini").read_text() == "x = 2\n"
    assert (end.answer, end.not_done) == ("改好了。", ())
    gate, first, check, last = small.requests
    assert "general" not in gate["format"]["properties"]["kind"]["enum"]
    assert "answer" not in choices(first) and "tools" not in first
    assert '"enum": ["a.ini"]' in json.dumps(first["format"])
    assert "中文" in last["messages"][-1]["content"]
    assert check["messages"][:2] == first["messages"]  # so the server has it cached
    assert [m["role"] for m in last["messages"]] == ["system", "user", "assistant", "user"]
    # It is stored as a native call, with none of the hints.
    question, asked, result, _ = agent.session.messages
    assert (question.content, asked.content) == ("把 a.ini 的 x 改成 2", "")
    assert (asked.calls[0].name, result.role) == ("edit_file", "tool")


async def test_a_question_cannot_write_and_a_repeated_call_does_not_run(new_agent, small, tmp_path):
    (tmp_path / "notes").write_text("port 81\n")
    search = step("search_files", pattern="port")
    small.script = in_order(
        kind("look_up_local"), ['{"source": "my_files"}'], search, NO, search, ["81"]
    )
    end = (await ask(new_agent(), "Which port do we use?"))[-1]
    assert (end.answer, end.tools) == ("81", 1)
    assert not {"write_file", "edit_file", "answer"} & set(choices(small.requests[2]))
    assert "answer" in choices(small.requests[4])


async def test_a_denial_ends_the_steps_and_the_turn_says_what_was_not_done(
    new_agent, small, tmp_path
):
    write = step("write_file", path="b.txt", content="b")
    small.script = in_order(kind("modify_files"), write, ["I saved it."])
    approver = Approver()
    async for event in new_agent(approver=approver).run("Save a b"):
        if isinstance(event, ToolChanged) and event.state == "approval-requested":
            approver.answer(event.approval.id, Decision("deny", "terminal"))
    assert event.not_done == ("b.txt",) and not (tmp_path / "b.txt").exists()


async def test_a_server_that_ignores_the_schema_still_gives_an_answer(new_agent, small):
    small.script = in_order(["Well, it ", "is blue."])
    end = (await ask(new_agent(), "Tell me about the sky"))[-1]
    assert (end.outcome, end.answer, len(small.requests)) == ("complete", "Well, it is blue.", 2)


async def test_half_a_step_is_neither_run_nor_shown(new_agent, small, tmp_path):
    half = [
        '{"name": "write_file", "arguments": {"path": "c", "content": "cc',
        {"done_reason": "length"},
    ]
    small.script = in_order(kind("modify_files"), half, ["I could not."])
    assert (await ask(new_agent(), "Save some c"))[-1].answer == "I could not."
    assert not (tmp_path / "c").exists()


def thinks(model):
    return [request.get("think") for request in model.requests]


async def test_a_small_model_does_not_reason_unless_asked_to(new_agent, small):
    small.capabilities += ["thinking"]
    small.script = in_order(kind("look_up_local"), step("list_tasks"), YES, ["None."])
    assert (await ask(new_agent(), "Show the running jobs"))[-1].answer == "None."
    assert thinks(small) == [False] * 4


async def test_reasoning_that_the_user_chose_is_kept_for_every_answer(new_agent, small):
    small.capabilities += ["thinking"]
    small.script = in_order(kind("look_up_local"), step("list_tasks"), YES, ["None."])
    await ask(new_agent(think=True), "Show the running jobs")
    assert thinks(small) == [False, False, False, True]
    assert "Tools:" not in small.requests[-1]["messages"][0]["content"]


async def test_a_model_that_reasons_when_told_not_to_is_left_to_it(new_agent, small):
    small.capabilities += ["thinking"]
    thought = {"thinking": "Look."}
    small.script = in_order([thought], [thought, *step("list_tasks")], step("answer"), ["None."])
    assert (await ask(new_agent(), "Show the running jobs"))[-1].answer == "None."
    assert thinks(small) == [False, None, None, None]


async def test_a_refusal_of_what_was_already_read_is_never_shown(new_agent, small, tmp_path):
    (tmp_path / "car.txt").write_text("plate: K7\n")
    small.script = in_order(YES, list(REFUSAL), ["K7."])
    assert (await ask(new_agent(), "Tell me the plate in car.txt"))[-1].answer == "K7."


async def test_a_file_is_not_read_twice_for_a_question(new_agent, small, tmp_path):
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text("x\n")
    small.script = in_order(NO, step("read_file", path="b.txt"), NO, step("answer"), ["x"])
    await ask(new_agent(), "What does a.txt refer to?")
    read = small.requests[1]["format"]["anyOf"][0]["properties"]["arguments"]
    assert read["properties"]["path"] == {"enum": ["b.txt"]}
    assert not {"read_file", "search_files"} & set(choices(small.requests[3]))


@pytest.mark.parametrize(
    ("typed", "written", "saved"),
    [("*.o", "**.o", "*.o"), ("*.o", "*.*.o", "*.o"), ("**.o", "**.o", "**.o")],
)
async def test_a_pattern_is_written_as_it_was_typed(
    new_agent, small, tmp_path, typed, written, saved
):
    write = step("write_file", path="skip.txt", content=written)
    small.script = in_order(kind("modify_files"), write, YES, ["Done."])
    await ask(new_agent(), f"Create skip.txt with the line {typed}")
    assert (tmp_path / "skip.txt").read_text().strip() == saved


async def test_after_a_missed_edit_the_old_text_is_a_line_that_was_read(new_agent, small, tmp_path):
    (tmp_path / "b.py").write_text("x = 1\n" * 900 + "def top_score():\n    return 1\n")
    missed = step("edit_file", path=str(tmp_path / "b.py"), old_text="1", new_text="9")
    edit = step("edit_file", path="b.py", old_text="return 1", new_text="return 9")
    small.script = in_order(kind("modify_files"), missed, edit, YES, ["Done."])
    await ask(new_agent(), "Make top_score give 9")
    choice = small.requests[2]["format"]["anyOf"][choices(small.requests[2]).index("edit_file")]
    old_text = choice["properties"]["arguments"]["properties"]["old_text"]
    assert old_text == {"enum": ["def top_score():", "return 1"]}


async def test_a_look_up_with_no_word_of_change_is_offered_no_write(new_agent, small, tmp_path):
    (tmp_path / "n.md").write_text("pin 41\n")
    small.script = in_order(kind("look_up_local"), step("read_file", path="n.md"), YES, ["41"])
    await ask(new_agent(), "I wrote my pin down somewhere, can you hunt it down?")
    assert not {"edit_file", "write_file", "append_file"} & set(choices(small.requests[1]))


@pytest.mark.parametrize(("order", "left"), [("Dig out", "pin 41\n"), ("Cross out", "")])
async def test_no_text_is_deleted_without_a_word_for_it(new_agent, small, tmp_path, order, left):
    (tmp_path / "n.md").write_text("pin 41\n")
    edit = step("edit_file", path="n.md", old_text="pin 41", new_text="")
    small.script = in_order(kind("modify_files"), edit, *[YES] * (not left), ["Fine."])
    end = (await ask(new_agent(), f"{order} my pin in n.md"))[-1]
    assert (end.answer, end.not_done, (tmp_path / "n.md").read_text()) == ("Fine.", (), left)


async def test_a_short_follow_up_may_delete_as_the_message_before_did(new_agent, small, tmp_path):
    (tmp_path / "kit.txt").write_text("tent\nrope\nmap\n")
    agent = new_agent()
    for text, line in (("Remove tent from kit.txt", "tent"), ("rope too", "rope")):
        edit = step("edit_file", path="kit.txt", old_text=line, new_text="")
        small.script = in_order(kind("modify_files"), edit, YES, ["Gone."])
        await ask(agent, text)
    assert (tmp_path / "kit.txt").read_text() == "map\n"


async def test_a_failed_addition_is_never_made_in_place_of_a_line(new_agent, small, tmp_path):
    (tmp_path / "kit.txt").write_text("tent\nrope\n")
    edits = (
        step("edit_file", path="kit.txt", old_text=old, new_text="map") for old in ("", "tent")
    )
    small.script = in_order(kind("modify_files"), *edits, YES, ["Added."])
    await ask(new_agent(), "Pop a map in kit.txt")
    assert (tmp_path / "kit.txt").read_text() == "tent\nrope\nmap\n"


async def test_a_skimmed_line_comes_with_the_class_that_it_is_in(new_agent, small, tmp_path):
    filler = "    x = 1\n" * 300
    (tmp_path / "a.py").write_text(f"x = 0\nclass Oven:\n{filler}    # bakes bread\n{filler}")
    small.script = in_order(YES, ["Oven."])
    await ask(new_agent(), "What bakes in a.py?")
    assert "2: class Oven:\n303: # bakes bread" in small.requests[0]["messages"][-1]["content"]


async def test_a_model_that_always_reasons_does_so_once_a_step_and_in_view(new_agent, small):
    small.capabilities += ["thinking"]
    small.shown[MODEL]["template"] = "{{ if .Thinking }}{{ end }}<think>"
    small.script = in_order(
        [{"thinking": "Look."}, *step("list_tasks")], [{"thinking": "So."}, "None."]
    )
    events = await ask(new_agent(), "Anything running?")
    assert [e.text for e in events if isinstance(e, ReasoningDelta)] == ["Look.", "So."]
    assert (events[-1].answer, events[-1].tools, len(small.requests)) == ("None.", 1, 2)
    assert '"kind"' not in small.requests[0]["messages"][0]["content"]


async def test_a_users_own_tool_is_found_for_a_general_message(new_agent, small, home):
    (home / "tools").mkdir()
    (home / "tools" / "sky.py").write_text(
        'def weather(city: str) -> str:\n    """The weather."""\n    return f"rain in {city}"\n'
    )
    small.script = in_order(kind("general"), YES, step("weather", city="Oslo"), YES, ["Rain."])
    assert (await ask(new_agent(), "Weather in Oslo, please"))[-1].answer == "Rain."
    assert choices(small.requests[2]) == ["weather"]
    assert "rain in Oslo" in small.requests[-1]["messages"][-1]["content"]
    small.script = in_order(kind("general"), NO, ["Water, falling."])
    assert (await ask(new_agent(), "Define rain"))[-1].tools == 0


@pytest.mark.parametrize(
    ("text", "searches"),
    [
        ("Search the web for otters", True),
        ("上网查一下水獭", True),
        ("Any news of otters?", True),
        ("I had a long day today", False),
        ("Name three otters.", False),
        ("Find the web server that my online shop uses", False),
    ],
)
def test_the_words_decide_whether_the_web_is_searched(ollark, small, home, text, searches):
    (home / "config.toml").write_text(f'[web_search]\nurl = "{small.url}"')
    search = [step("web_search", query="otters")] * searches
    small.script = in_order(kind("general"), *search, ["Fine."])
    assert ollark(text).stdout == "Fine.\n"
    assert ("format" in small.requests[1] and choices(small.requests[1])) == (
        searches and ["web_search"]
    )


async def test_a_native_refusal_is_never_shown_and_is_tried_again_guided(new_agent, model):
    look = step("search_files", pattern="")
    model.script = in_order(list(REFUSAL), kind("general"), look, step("answer"), ["Nothing."])
    agent = new_agent(think=False)
    assert (await ask(agent, "Show my stuff"))[-1].answer == "Nothing."
    assert "sorry" not in str([message.content for message in agent.session.messages])
    model.script = in_order(["Sorry to hear that. ", "Rest well."])
    assert (await ask(agent, "I am ill"))[-1].answer == "Sorry to hear that. Rest well."
    assert "tools" in model.requests[-1]  # its size is unknown, so it stays native


async def test_a_model_of_unknown_size_pays_no_extra_request(new_agent, model):
    await ask(new_agent(), "Hello")
    assert ["format" in request for request in model.requests] == [False]


async def test_a_loop_of_tokens_is_stopped(new_agent, model):
    model.script = in_order(["and so on, " * 50] * 2000)
    end = (await ask(new_agent(), "Go"))[-1]
    assert (end.outcome, end.error.key) == ("cut_off", "turn.loop")
    assert len(end.answer) < 500_000


def test_a_failed_change_is_reported_whatever_the_model_claims(ollark, model, tmp_path):
    (tmp_path / "a.json").write_text('{"a": 1}')
    missed = call("edit_file", path="a.json", old_text="nope", new_text="2")
    broke = call("edit_file", path="a.json", old_text="1", new_text="1,")
    mended = call("edit_file", path="a.json", old_text="1,", new_text="2")
    for calls, is_done in (([missed], False), ([broke], False), ([missed, mended], True)):
        model.script = in_order(*([each] for each in calls), ["All done."])
        assert ("not done: a.json" in ollark("--yes", "Change it").stderr) != is_done


def test_the_footer_says_what_was_not_done(chat, model):
    model.script = in_order(
        [call("edit_file", path="no.txt", old_text="a", new_text="b")], ["Done."]
    )
    terminal = chat()
    terminal.say("Change it")
    terminal.wait("─ ✗ not done: no.txt")


async def test_a_run_that_fails_is_no_licence_to_edit_the_script(new_agent, small, tmp_path):
    (tmp_path / "go.sh").write_text("echo 7\n")
    tries = (step("run_command", command=each) for each in ("./go.sh", "sh go.sh"))
    small.script = in_order(*tries, YES, ["It prints 7."])
    assert (await ask(new_agent(), "Run go.sh"))[-1].answer == "It prints 7."
    assert "interpreter" in small.requests[1]["messages"][-1]["content"]
    assert not {"edit_file", "write_file", "answer"} & set(choices(small.requests[1]))


async def test_a_change_that_was_never_tried_is_not_done(new_agent, small, tmp_path):
    (tmp_path / "a.txt").write_text("a\n")
    small.script = in_order(kind("modify_files"), ["I have sorted it."])
    assert (await ask(new_agent(), "Sort a.txt"))[-1].not_done == ("Sort a.txt",)


async def test_a_missed_edit_is_held_to_the_files_lines_and_never_overwrites(
    new_agent, small, tmp_path
):
    (tmp_path / "a.ini").write_text("x = 1\ny = 1\n")
    wipe = step("write_file", path="a.ini", content="x = 2")
    miss, edit = (
        step("edit_file", path="a.ini", old_text=old, new_text="x = 2") for old in ("z", "x = 1")
    )
    small.script = in_order(kind("modify_files"), wipe, miss, edit, YES, ["Done."])
    assert (await ask(new_agent(), "Set x to 2 in a.ini"))[-1].not_done == ()
    assert (tmp_path / "a.ini").read_text() == "x = 2\ny = 1\n"
    assert '"enum": ["x = 1", "y = 1"]' in json.dumps(small.requests[3]["format"])
    assert not {"write_file", "append_file", "run_command"} & set(choices(small.requests[3]))


async def test_a_long_file_is_skimmed_and_its_lines_are_counted(new_agent, small, tmp_path):
    rows = (f"{n},{'unpaid' if n % 50 else 'paid'}" for n in range(1, 501))
    (tmp_path / "bills.csv").write_text("\n".join(rows))
    small.script = in_order(["10"])
    await ask(new_agent(), "How many are paid in bills.csv?")
    [request] = small.requests
    told = request["messages"][-1]["content"]
    assert 'has 500 lines in all. 10 lines contain "paid".' in told and "50: 50,paid" in told
    assert len(told) < 800


@pytest.mark.parametrize("old_text", ["", "tent"])
async def test_adding_a_line_never_replaces_another(new_agent, small, tmp_path, old_text):
    (tmp_path / "kit.txt").write_text("tent\nrope\n")
    edit = step("edit_file", path="kit.txt", old_text=old_text, new_text="torch\n")
    small.script = in_order(kind("modify_files"), edit, YES, ["Added."])
    await ask(new_agent(), "Add torch to kit.txt")
    assert (tmp_path / "kit.txt").read_text() == "tent\nrope\ntorch\n"


async def test_the_definition_of_a_named_class_is_read_ahead(new_agent, small, tmp_path):
    (tmp_path / "a.py").write_text("from b import SlowCache\n")
    (tmp_path / "b.py").write_text("x = 1\n" * 900 + "class SlowCache(Base):\n    size = 7\n")
    small.script = in_order(YES, ["Base."])
    end = (await ask(new_agent(), "In this project, find what SlowCache extends"))[-1]
    told = small.requests[0]["messages"][-1]["content"]
    assert '"b.py">\nclass SlowCache(Base):\n    size = 7' in told and "x = 1" not in told
    assert (end.answer, end.tools) == ("Base.", 1)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ('{"kind": "general"}\n\nHello.', "Hello."),
        ('{"response": "Say \\"hi\\"."}', 'Say "hi".'),
        ('{"answer": "a", "more": 1}', '{"answer": "a", "more": 1}'),
        ("{1, 2} is a set.", "{1, 2} is a set."),
    ],
)
async def test_json_around_an_answer_is_taken_off(new_agent, small, reply, answer):
    small.script = in_order(kind("general"), list(reply))
    assert (await ask(new_agent(), "Evening!"))[-1].answer == answer


async def test_a_message_with_no_word_of_change_is_never_made_to_edit(new_agent, small, tmp_path):
    (tmp_path / "n.md").write_text("gate 41\n")
    search = step("search_files", pattern="gate")
    small.script = in_order(kind("modify_files"), search, YES, ["41"])
    end = (await ask(new_agent(), "I forgot the gate code. It's in my stuff somewhere!"))[-1]
    assert (end.answer, end.not_done) == ("41", ())


async def test_a_line_that_is_deleted_leaves_no_blank_one(new_agent, small, tmp_path):
    (tmp_path / "kit.txt").write_bytes(b"tent\r\nrope\r\nmap\r\n")
    edit = step("edit_file", path="kit.txt", old_text="rope", new_text="")
    small.script = in_order(kind("modify_files"), edit, YES, ["Gone."])
    await ask(new_agent(), "Remove rope from kit.txt")
    assert (tmp_path / "kit.txt").read_bytes() == b"tent\r\nmap\r\n"


async def test_the_output_of_a_failed_run_is_not_to_be_guessed(new_agent, small, tmp_path):
    (tmp_path / "go.sh").write_text("echo 7\n")
    fails = step("run_command", command="./go.sh")
    small.script = lambda request: fails if "format" in request else ["It failed."]
    assert (await ask(new_agent(), "Run go.sh"))[-1].answer == "It failed."
    assert "Do not guess" in small.requests[-1]["messages"][-1]["content"]


async def test_english_after_chinese_is_asked_to_get_english(new_agent, small):
    small.script = lambda request: kind("general") if "format" in request else ["晚上好。"]
    agent, told = new_agent(), []
    for text in ("Is it you?", "ok", "Is it you?"):
        await ask(agent, text)
        told.append(small.requests[-1]["messages"][-1]["content"].endswith("in English."))
    assert told == [False, False, True]
