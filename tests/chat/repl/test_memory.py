"""The memory: what is sent, the commands, and the lines that a model proposes."""

import json

import pytest

from chat.core.memory import as_fact, asks_to_remember
from sessions.messages import Message
from tests.support.running import call, in_order
from tests.support.screen import ask
from tests.support.server import MODEL


def system(model):
    return model.requests[-1]["messages"][0]["content"]


def offered(request):
    return "remember" in json.dumps(request.get("tools"))


@pytest.mark.parametrize(
    ("text", "asks"),
    [
        ("Remember that I use pnpm", True),
        ("I am vegetarian, please remember.", True),
        ("Could you keep in mind my cat is Mimi?", True),
        ("记住我用 pnpm", True),
        ("我住在台北，請記住", True),
        ("帮我记一下：周五交报告", True),
        ("Do you remember my name?", False),
        ("I can't remember the flag", False),
        ("Fix it, and remember to run the tests", False),
        ("如何记住更多单词", False),
        ("我没记住", False),
    ],
)
def test_which_messages_ask(text, asks):
    assert asks_to_remember(Message("user", text)) == asks
    assert not asks_to_remember(Message("user", text, details={"pasted": [[0, len(text)]]}))


def test_it_follows_our_prompt_alone_and_is_not_stored(ollark, model, home):
    ollark("hi")
    bare = system(model)
    (home / "memory.md").write_text("- I use pnpm\n" + "x" * 2000)
    assert "left out" in ollark("-s", "one", "hi").stderr
    assert system(model) == f"{bare}\n\nThe user asked you to remember:\n- I use pnpm"
    assert not offered(model.requests[-1])
    assert "pnpm" not in ollark("sessions", "export", "one", "--format", "json").stdout
    ollark("--system", "Be brief.", "hi")
    assert system(model) == "Be brief."
    (home / "config.toml").write_text("memory = false")
    ollark("-s", "one", "Remember that I am Ann")
    assert system(model) == bare
    assert not offered(model.requests[-1])


def test_a_cloud_model_gets_it_only_if_told_to(ollark, model, home):
    (home / "memory.md").write_text("- I use pnpm")
    model.models = ["big:120b-cloud"]
    done = ollark("-m", "big:120b-cloud", "hi")
    assert done.stderr.count("gets no memory") == 1
    assert "pnpm" not in json.dumps([model.requests, model.warmups])
    (home / "config.toml").write_text('memory = "always"')
    assert not ollark("-m", "big:120b-cloud", "hi").stderr
    assert "pnpm" in system(model)


def test_a_line_added_during_an_edit_is_kept(chat, home):
    file = home / "memory.md"
    file.write_text("- I use pnpm 9\n")
    (home / "editor").write_text(f'echo "- I use pnpm" >> {file}; echo "- Tea" > "$1"')
    terminal = chat(EDITOR=f"sh {home}/editor")
    terminal.say("/memory edit")
    terminal.wait("Kept in")
    assert file.read_text() == "- Tea\n- I use pnpm\n"


def test_commands_add_edit_and_forget(chat, model, home):
    terminal = chat(EDITOR="sed -i s/pnpm/yarn/", OLLAMA_API_KEY="sk-0123456789")
    for text in ("I use pnpm", "我住在台北", "我住在台北", "my key is sk-0123456789", "x" * 990):
        ask(terminal, f"/remember {text}")
    ask(terminal, f"/remember {'y' * 990}")
    terminal.wait("Make room")
    assert "Remembered: my key is [secret hidden]" in terminal.history()
    for command in ("/memory forget 4", "/memory forget 9", "/memory edit"):
        ask(terminal, command)
    terminal.wait("1  I use yarn")
    terminal.wait("There is no line 9")
    kept = "- I use yarn\n- 我住在台北\n- my key is [secret hidden]"
    assert (home / "memory.md").read_text() == kept + "\n"
    ask(terminal, "hi")
    assert system(model).endswith(kept)


def test_a_proposed_line_needs_a_yes_even_under_auto(chat, ollark, model, home):
    proposal = [call("remember", text="Uses\npnpm")]
    model.script = in_order(proposal, ["No."], proposal, ["Noted."], ["Hello."])
    assert "Not remembered" in ollark("--yes", "Remember that I use pnpm").stderr
    terminal = chat()
    ask(terminal, "/auto on")
    terminal.say("Remember that I use pnpm")
    terminal.wait("Remember this in all later chats?")
    terminal.until(lambda: "›" in terminal.screen())
    assert not (home / "memory.md").exists()
    terminal.say("y")
    terminal.wait("Noted.")
    assert "✓ Remembered: Uses pnpm" in terminal.history()
    assert (home / "memory.md").read_text() == "- Uses pnpm\n"
    terminal.say("hi")
    terminal.wait("Hello.")
    assert [offered(request) for request in model.requests] == [True] * 4 + [False]


@pytest.mark.parametrize(
    ("written", "fact"),
    [
        ("Remember that I use\nvim", "I use vim"),
        ("请记住：用 uv", "用 uv"),
        ("Remember me", "Remember me"),
    ],
)
def test_the_order_to_remember_is_no_part_of_the_line(written, fact):
    assert as_fact(written) == fact


def test_a_guided_model_is_led_to_the_tool_and_to_no_file(ollark, model):
    model.capabilities = ["completion"]
    model.shown[MODEL] = {"details": {"parameter_size": "2.5B"}}
    step = json.dumps({"name": "remember", "arguments": {"fact": "用 pnpm"}})
    model.script = in_order([step], ["好。"])
    events = ollark.events("记住我用 pnpm")
    states = [event["state"] for event in events if event["type"] == "tool_changed"]
    assert (states[1], states[-1]) == ("approval-requested", "output-denied")
    [choice] = model.requests[0]["format"]["anyOf"]
    assert choice["properties"]["name"] == {"const": "remember"}
    assert events[-1]["answer"] == "好。"
    system, *_, last = model.requests[0]["messages"]  # the cached start of the prompt holds
    assert "remember(" in last["content"]
    assert "remember(" not in system["content"]
