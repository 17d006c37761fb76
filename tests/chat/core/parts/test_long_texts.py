"""The real command, on a model that puts its part in capitals."""

import json
import threading

import pytest

from tests.support.running import said
from tests.support.server import prompt_tokens

TASK = "Put in capitals"
CODE = "```py\n" + "x = 1\n\n" * 20 + "```"
BOOK = "\n\n".join(
    f"# Chapter {n}\n\n" + f"Words of chapter {n} go on. " * 30 + f"End.\n\n{CODE}"
    for n in range(8)
)
WHOLE = BOOK.upper() + "\n"
LENGTH = {"done_reason": "length"}


def part_of(request):
    return said(request)[0][1].removeprefix(f"{TASK}\n\n")


def capitals(request):
    text = part_of(request).upper()
    return ["\n", text[:50], text[50:], "\n"]


def except_at(words, steps):
    return lambda request: steps if words in part_of(request) else capitals(request)


@pytest.fixture(autouse=True)
def small_window(model, tmp_path):
    model.context, model.script = 2048, capitals
    (tmp_path / "book.md").write_text(BOOK)


def test_parts_are_joined_and_stored_as_one_turn(ollark, model, home):
    done = ollark("-s", "s", "--in-parts", TASK, input=BOOK)
    assert (done.returncode, done.stdout) == (0, WHOLE)
    assert f"Part 2 of {len(model.requests)}" in done.stderr
    for request in model.requests:
        assert request["messages"][:-1] == model.requests[0]["messages"][:1]
        assert not request.get("tools")
        assert prompt_tokens(request) < 2048 // 2
    assert [each["content"] for each in ollark.stored("s")] == [TASK, BOOK.upper()]
    assert not list(home.glob("cache/parts/*"))


def test_a_reply_that_is_cut_off_is_done_again_in_pieces(ollark, model):
    script = except_at("Chapter 3", ["HALF", LENGTH])
    model.script = lambda request: (script if len(part_of(request)) > 900 else capitals)(request)
    events = ollark.events("--in-parts", f"{TASK} @book.md")
    assert "parts.again" in [event.get("key") for event in events]
    assert {"step": "answering", "done": 0}.items() < next(
        event for event in events if event["type"] == "part_started"
    ).items()
    deltas = "".join(event["text"] for event in events if event["type"] == "answer_delta")
    assert deltas == events[-1]["answer"]
    assert deltas.split() == WHOLE.split()


def test_a_part_that_never_ends_fails_the_run(ollark, model, home):
    model.script = except_at("Chapter 3", ["HALF", LENGTH])
    done = ollark("--no-save", "--in-parts", TASK, input=BOOK)
    assert (done.returncode, done.stdout) == (1, WHOLE.partition("\n# CHAPTER 3")[0])
    assert not (home / "cache").exists()


def test_it_goes_on_after_a_kill_even_with_another_window(ollark, model, home):
    reached = threading.Event()

    def script(request):
        if "Chapter 5" not in part_of(request):
            return capitals(request)
        reached.set()
        return ["HALF", threading.Event()]

    model.script = script
    with ollark.start("--in-parts", f"{TASK} @book.md") as process:
        is_reached = reached.wait(100)
        process.kill()
    assert is_reached
    [kept] = home.glob("cache/parts/*")
    assert kept.stat().st_mode & 0o077 == 0
    kept.write_bytes(kept.read_bytes() + b'\n[9, 99, "half a li')
    model.script = capitals
    model.requests.clear()
    assert ollark("--num-ctx", "4096", "--in-parts", TASK, input=BOOK).stdout == WHOLE
    assert part_of(model.requests[0]).startswith("# Chapter 5")


def test_deleting_a_session_deletes_its_parts_and_no_others(ollark, model, home):
    for name, words in (("One", "Chapter 2"), ("two", "Chapter 4")):
        model.script = except_at(words, ["HALF", LENGTH])
        assert ollark("-s", name, "--in-parts", TASK, input=BOOK).returncode == 1
    assert ollark("sessions", "delete", "one").returncode == 0
    [kept] = (file.read_text() for file in home.glob("cache/parts/*"))
    assert ("CHAPTER 0" in kept, "CHAPTER 3" in kept) == (False, True)
    model.script = capitals
    assert ollark("--in-parts", TASK, input=BOOK).stdout.split() == WHOLE.split()
    assert not list(home.glob("cache/parts/*"))


def test_a_large_table_goes_whole_or_not_at_all(ollark, model):
    text = "Before.\n\n| a | b |\n|---|---|\n" + "| one | two |\n" * 400 + "\nAfter."
    done = ollark("--in-parts", TASK, input=text)
    assert (done.stdout, "Raised" in done.stderr) == (text.upper() + "\n", True)
    model.max_context = 2048
    model.requests.clear()
    done = ollark("--in-parts", TASK, input=text)
    assert (done.returncode, "line 3" in done.stderr, model.requests) == (1, True, [])


def test_in_a_chat_it_shows_progress_and_retry_goes_on(chat, model):
    model.script = except_at("Chapter 2", ["HALF WAY\n\n", threading.Event()])
    terminal = chat()
    terminal.say(f"/parts {TASK} @book.md")
    terminal.until(lambda: "HALF WAY" in (s := terminal.screen()) and "Part 3 of" in s, 100)
    terminal.key("C-c")
    terminal.wait("The finished parts are kept")
    model.script = capitals
    model.requests.clear()
    terminal.say("/retry")
    terminal.wait("tok/s · cop", seconds=100)
    assert part_of(model.requests[0]).startswith("# Chapter 2")
    assert terminal.history().count("── replay") == 2  # one panel for each turn
    model.script = lambda request: ["You are welcome."]
    terminal.say("Thanks")
    terminal.wait("You are welcome.", seconds=100)


def test_a_paste_is_the_text_and_attaches_nothing(chat, model):
    terminal = chat()
    terminal.type(f"/parts {TASK} ")
    terminal.paste("First line.\n\nSee @book.md here.")
    terminal.wait("here.")
    terminal.key("Enter")
    terminal.wait("SEE @BOOK.MD HERE.", seconds=100)
    assert list(map(part_of, model.requests)) == ["First line.\n\nSee @book.md here."]


def test_a_text_past_every_window_is_searched_for_a_question(ollark, model):
    model.max_context, model.script = 2048, lambda request: ["Noted."]
    text = f"{BOOK}\n\n# Backups\n\nBackups are kept for 35 days.\n\n{BOOK}"
    done = ollark("-s", "s", "--no-tools", "How long are backups kept?", input=text)
    assert (done.returncode, "searched" in done.stderr, "stdin:" in done.stderr) == (0, True, True)
    assert ollark("-s", "s", "--no-tools", "And in weeks?").returncode == 0
    assert ["35 days" in said(request)[0][1] for request in model.requests] == [True, True]


def test_later_questions_search_it_again_even_once_it_is_summarised_away(chat, model, tmp_path):
    facts = {"backups": "35 days", "invoices": "7 years", "badges": "9 weeks"}
    rules = (f"# Rule\n\nWe retain {name} for {time}." for name, time in facts.items())
    (tmp_path / "rules.md").write_text(f"\n\n{BOOK}\n\n".join(rules))
    model.max_context = 2048
    terminal = chat("--no-tools")
    for number, (name, time) in enumerate(facts.items()):
        model.script = lambda request, number=number: [f"Answer {number}."]
        terminal.say(f"How long are {name} stored?" + " @rules.md" * (not number))
        terminal.until(lambda n=number: terminal.history().count("Sources: rules.md:") > n, 100)
        assert time in model.requests[-1]["messages"][-1]["content"]
        if number == 1:
            model.script = lambda request: ["A summary."]
            terminal.say("/compact")
            terminal.wait("ummarised", seconds=100)


def test_a_text_past_every_window_is_summarised_in_parts(ollark, model):
    def script(request):
        numbers = [n for n in range(8) if f"Chapter {n}" in said(request)[0][1]]
        return [" ".join(f"Note {n}." for n in numbers) or "The summary."]

    model.max_context, model.script = 2048, script
    done = ollark("Summarise", input=f"{BOOK}\n\n{BOOK}")
    assert (done.stdout, "summarised in parts" in done.stderr) == ("The summary.\n", True)
    assert all(f"Note {n}." in said(model.requests[-1])[0][1] for n in range(8))


@pytest.mark.parametrize("copies", [1, 7])
def test_a_translation_gets_room_for_its_reply(ollark, model, copies):
    model.context, model.script = 4096, lambda request: ["好。"]
    assert ollark("Translate into Chinese", input=BOOK * copies).returncode == 0
    [request] = model.requests
    assert request["options"]["num_ctx"] > 2.2 * prompt_tokens(request)


def test_a_translation_that_no_window_holds_points_to_parts(ollark, model):
    model.max_context = 4096
    done = ollark("翻译成中文", input=BOOK)
    assert (done.returncode, "--in-parts" in done.stderr, model.requests) == (1, True, [])


def test_messages_work_after_a_refused_picture(ollark, model, tmp_path):
    from PIL import Image

    def script(request):
        has_picture = '"images"' in json.dumps(request["messages"])
        return [{"status": 500, "error": "image: unknown format"}] if has_picture else ["Hello."]

    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    model.capabilities.append("vision")
    model.script = script
    done = ollark("-s", "s", "What is @a.png")
    assert (done.returncode, "go without them: a.png" in done.stderr) == (1, True)
    assert ollark("-s", "s", "Never mind").stdout == "Hello.\n"
