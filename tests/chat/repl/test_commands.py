"""Slash commands, resuming, and the upkeep of the window in a chat."""

import itertools
import json
import re
import threading

from chat.repl.commands.registry import COMMANDS
from tests.support.running import call, in_order, said
from tests.support.screen import ask, draft, questions
from tests.support.server import MODEL, pulling

FILLER = "Some plain words about nothing much at all. "


def numbered(model):
    count = itertools.count(1)
    model.script = lambda request: [f"Answer {next(count)}."]


def prefix_warmups(model):
    return [request for request in model.warmups if request["messages"]]


def test_help_lists_every_command(chat):
    terminal = chat()
    ask(terminal, "/help")
    assert re.findall(r"^  /(\w+)", terminal.history(), re.MULTILINE) == list(COMMANDS)


def test_leave_and_resume_by_id(chat, model):
    numbered(model)
    terminal = chat()
    ask(terminal, "/set temperature 0.2")
    for number in range(5):
        ask(terminal, f"question {number}")
    terminal.key("C-d")
    assert terminal.exit_status() == 0
    [session] = re.findall(r"ollark -r (\w+)", terminal.history())
    assert f"Session {session}" in terminal.history()
    resumed = chat("-r", session[:4])
    assert re.findall(r"Answer (\d)", resumed.history()) == ["3", "4", "5"]
    ask(resumed, "more")
    assert len(said(model.requests[-1])) == 11
    assert model.requests[-1]["options"] == {"temperature": 0.2}


def test_model_system_think_and_set_shape_the_request(chat, model):
    model.models.append("other:7b")
    terminal = chat()
    terminal.say("/model")
    terminal.wait("Which model?")
    terminal.say("oth")
    terminal.wait("Now chatting with other:7b")
    for command in ("/system Be brief.", "/think low", "/set top_k 5", "/set seed=1"):
        ask(terminal, command)
    for command in ("/set seed default", "/set top_p high", "/set temprature 1", "hi"):
        ask(terminal, command)
    assert "top_p needs a number" in terminal.history()
    assert "Did you mean temperature?" in terminal.history()
    [request] = model.requests
    assert (request["model"], request["think"], request["options"]) == (
        "other:7b",
        "low",
        {"top_k": 5},
    )
    assert request["messages"][0]["content"] == "Be brief."
    for command in ("/persona translator", "/new", "hi"):
        ask(terminal, command)
    assert (model.requests[1]["model"], said(model.requests[1])) == ("other:7b", [("user", "hi")])


def test_retry_undo_edit_and_fork_destroy_nothing(chat, model, ollark):
    numbered(model)
    terminal = chat("-s", "s")
    for text in ("first", "teh second", "/retry", "/retry raw", "/undo", "third", "/edit"):
        ask(terminal, text)
    assert draft(terminal) == "third"
    for text in (" edited", "/fork branch", "only in the fork"):
        ask(terminal, text)
    assert questions(model)[:6] == [
        *("first", "the second", "the second", "teh second", "third", "third edited")
    ]
    assert [len(said(request)) for request in model.requests] == [1, 3, 3, 3, 3, 3, 5]
    assert [m["content"] for m in ollark.stored("s")][2:] == ["third edited", "Answer 6."]
    exported = ollark("sessions", "export", "s", "--format", "json").stdout
    assert all(f"Answer {number}." in exported for number in range(1, 7))


def test_the_session_picker_searches_messages(chat, model, ollark):
    ollark("-s", "fruit", "first words")
    ollark("-s", "fruit", "我想吃蘋果派")
    ollark("-s", "newer", "something else")
    terminal = chat()
    terminal.say("/sessions")
    terminal.wait("newer")
    terminal.type("蘋果")
    terminal.wait_gone("newer")
    terminal.key("Enter")
    terminal.wait("Resumed fruit")
    terminal.wait("❯ 我想吃蘋果派")


def test_rename_export_and_copy(chat, model, tmp_path):
    model.script = in_order(["One:\n```sh\nls\n```\nTwo:\n```\n\tcat <<EOF\n```"])
    terminal = chat("--no-copy")
    for text in ("hi", "/rename 新標題", "/export out.json", "/copy 3"):
        ask(terminal, text)
    assert json.loads((tmp_path / "out.json").read_text())["title"] == "新標題"
    assert "the answer has 2" in terminal.history()
    assert terminal.tmux("show-buffer") == ""
    ask(terminal, "/copy 2")
    assert terminal.tmux("show-buffer").rstrip("\n") == "\tcat <<EOF"


def test_tools_are_listed_with_their_cost_and_switched(chat, model):
    terminal = chat()
    ask(terminal, "/tools off fetch_url")
    assert re.search(r"· fetch_url +\d+ tokens · built-in · off", terminal.screen())
    ask(terminal, "hi")
    offered = [tool["function"]["name"] for tool in model.requests[0]["tools"]]
    assert ("fetch_url" in offered, "read_file" in offered) == (False, True)


def test_a_background_task_is_shown_and_stopped(chat, model):
    task = call("run_command", command="echo begun; sleep 600", background=True)
    model.script = in_order([task], ["Started."])
    terminal = chat("--yes")
    ask(terminal, "go")
    terminal.wait("1 task")
    ask(terminal, "/tasks")
    assert re.search(r"running for \d+ s · begun", terminal.screen())
    ask(terminal, "/tasks 1")
    terminal.wait("as in /tasks stop 1")
    ask(terminal, "/tasks stop 1")
    terminal.wait_gone("1 task\n")


def test_after_25_rounds_the_chat_offers_to_go_on(chat, model):
    count = itertools.count()
    model.script = lambda r: (
        [call("read_file", path=f"{next(count)}")] if "tools" in r else ["So far."]
    )
    terminal = chat()
    terminal.say("go")
    terminal.wait("Press Ctrl+G")
    terminal.key("C-g")
    terminal.wait("So far.", times=2)
    assert questions(model)[26] == "Go on."


def test_a_message_too_large_keeps_the_draft_and_one_key_raises_the_window(chat, model):
    model.context = 4096
    terminal = chat()
    terminal.paste(FILLER * 600)
    terminal.key("Enter")
    terminal.wait("Press Ctrl+G to raise the window")
    assert (draft(terminal), model.requests) == ("[Pasted 26,400 characters]", [])
    terminal.key("C-g")
    terminal.wait("Hello.")
    assert said(model.requests[0]) == [("user", FILLER * 600)]
    assert model.requests[0]["options"]["num_ctx"] > 6000


def test_near_the_limit_it_summarises_while_the_user_is_idle(chat, model):
    model.context = 4096
    model.script = lambda r: ["NOTES" if "only the notes" in said(r)[-1][1] else "Noted."]
    terminal = chat()
    for number in range(3):
        terminal.paste(f"Fact {number}. {FILLER * 66}")
        ask(terminal, "")
    terminal.wait("Summarised the oldest 2 turns")
    terminal.until(lambda: "NOTES" in str(model.warmups[-1]))
    ask(terminal, "next")
    assert model.requests[-1]["messages"][:-1] == model.warmups[-1]["messages"][:-1]
    ask(terminal, "/compact")
    ask(terminal, "/context")
    assert "Summarised the oldest turn" in terminal.history()
    assert re.search(r"Window, in tokens +4,096", terminal.screen())


def test_the_cache_is_warmed_with_exactly_the_next_requests_prefix(chat, model, ollark):
    model.models.append("other:7b")
    for text in ("one", "two"):
        ollark("-s", "s", "--num-ctx", "8192", text)
    assert not prefix_warmups(model)
    terminal = chat("-s", "s")
    for count, change in enumerate(("", "/undo", "/model other:7b"), 1):
        if change:
            ask(terminal, change)
        terminal.until(lambda count=count: len(prefix_warmups(model)) == count)
        ask(terminal, "next")
        warmed, request = prefix_warmups(model)[-1], model.requests[-1]
        *before, stand_in = warmed["messages"]
        assert request["messages"] == [*before, {"role": "user", "content": "next"}]
        assert stand_in == {"role": "user", "content": "…"}
        assert warmed["options"] == request["options"] | {"num_predict": 1}
        assert all(warmed[key] == request[key] for key in ("model", "tools", "truncate", "shift"))
    assert len(ollark.stored("s")) == 8


def test_a_slow_warm_up_never_holds_up_the_request(launch, model):
    warming, never = threading.Event(), threading.Event()

    def chat_route(handler):
        if handler.body.get("options", {}).get("num_predict") == 1:
            warming.set()
            handler.play(handler.body, [never])
        handler.serve_model(handler.body)

    model.routes["/api/chat"] = chat_route
    terminal = launch()
    assert warming.wait(30)
    terminal.say("hi")
    terminal.wait("Hello.")


def test_warming_can_be_switched_off(launch, model, home):
    (home / "config.toml").write_text('warm = "never"')
    terminal = launch()
    terminal.wait("replay:latest")
    ask(terminal, "hi")
    assert not prefix_warmups(model)


def test_a_chat_outlives_a_busy_server(chat, model):
    model.script = in_order([{"status": 503, "error": "server busy"}], ["At last."])
    terminal = chat()
    ask(terminal, "hi")
    assert "busy" in terminal.screen()
    ask(terminal, "/retry")
    assert "At last." in terminal.screen()
    assert said(model.requests[1]) == [("user", "hi")]


def test_a_plain_chat(launch, model):
    terminal = launch("--plain", "--no-save")
    for count, text in enumerate(("/think off", "hi", "/exit"), 1):
        terminal.wait("❯", times=count)
        terminal.say(text)
    assert terminal.exit_status() == 0
    assert ("\nHello.\n" in terminal.history(), model.requests[0]["think"]) == (True, False)


def test_a_new_session_keeps_the_model_options_and_the_flags_prompt(chat, model):
    model.models.append("other:7b")
    terminal = chat("--system", "Be a pirate.", "--num-ctx", "8k")
    for text in ("/model other:7b", "/new", "hi"):
        ask(terminal, text)
    [request] = model.requests
    assert (request["model"], request["options"]) == ("other:7b", {"num_ctx": 8192})
    assert request["messages"][0]["content"] == "Be a pirate."


def test_a_retry_that_gives_nothing_leaves_the_earlier_answer(chat, model):
    model.script = in_order(["Good."], [{"thinking": "hm"}, {"error": "broken"}], ["Next."])
    terminal = chat()
    for text in ("hi", "/retry", "more"):
        ask(terminal, text)
    assert said(model.requests[-1]) == [("user", "hi"), ("assistant", "Good."), ("user", "more")]


def test_esc_takes_back_a_larger_window_and_returns_the_queue(chat, model):
    def chat_route(handler):
        if "num_ctx" in handler.body.get("options", {}):
            handler.play(handler.body, [threading.Event()])
        handler.serve_model(handler.body)

    model.routes["/api/chat"] = chat_route
    terminal = chat()
    terminal.type("/context 128k\rqueued\r")
    terminal.wait("Loading replay:latest")
    terminal.key("Escape")
    terminal.until(lambda: draft(terminal) == "queued")
    ask(terminal, "")
    assert "options" not in model.requests[0]


def test_edit_keeps_piped_input(chat, model, ollark):
    ollark("-s", "s", "explain", input="teh log")
    terminal = chat("-s", "s")
    ask(terminal, "/edit")
    terminal.wait("❯ explain\n  teh log")
    ask(terminal, "")
    assert questions(model)[1] == "explain\nteh log"


def test_an_embedding_model_is_refused_and_the_chat_keeps_its_own(ollark, chat, model):
    model.models.append("vectors:latest")
    model.shown["vectors:latest"] = {"capabilities": ["embedding"]}
    for host in (model.url, f"{model.url}/v1"):
        done = ollark("--host", host, "-m", "vectors", "hi")
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert "vectors only makes embeddings" in done.stderr
    ollark("config", "set", "model", "vectors")
    assert "only makes embeddings" in ollark("doctor").stdout
    terminal = chat("-m", MODEL)
    model.registry["vectors"] = pulling()
    ask(terminal, "/pull vectors")
    assert terminal.history().count("vectors") == 2  # typed, and ready: it is not offered
    terminal.say("/model vectors")
    terminal.wait("only makes embeddings")
    terminal.say("hi")
    terminal.wait("Hello.")
    assert {request["model"] for request in model.requests + model.warmups} == {MODEL}
