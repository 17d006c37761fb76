"""A small window: nothing is forgotten without a word, and the question is never evicted."""

import pytest

from tests.support.running import call, in_order, said
from tests.support.server import MODEL, prompt_tokens

FILLER = "Some plain words about nothing much at all. "


def is_summary(request):
    return "Write only the notes" in request["messages"][-1]["content"]


@pytest.fixture(autouse=True)
def small_window(model):
    model.context = 4096


def chat_past_the_window(ollark):
    runs = [ollark("-s", "s", f"Fact {number}. {FILLER * 60}") for number in range(6)]
    assert [run.returncode for run in runs] == [0] * 6
    return "".join(run.stderr for run in runs)


def test_old_turns_are_summarised_and_the_transcript_stays_whole(ollark, model):
    model.script = lambda request: ["THE NOTES" if is_summary(request) else "Noted."]
    assert "Summarised the oldest" in chat_past_the_window(ollark)
    summarising = next(filter(is_summary, model.requests))
    assert said(summarising)[0][1].startswith("Fact 0.")
    last = said(model.requests[-1])
    assert last[1] == ("assistant", "THE NOTES")
    assert last[-1][1].startswith("Fact 5.")
    assert "Fact 0." not in str(last)
    assert all(prompt_tokens(r) < 3400 for r in model.requests if not is_summary(r))
    assert all("num_ctx" not in request.get("options", {}) for request in model.requests)
    assert sum(m["content"].startswith("Fact") for m in ollark.stored("s")) == 6


def test_if_the_summary_fails_whole_turns_are_left_out_and_that_is_said(ollark, model):
    failure = {"status": 500, "error": "runner crashed"}
    model.script = lambda request: [failure if is_summary(request) else "Noted."]
    assert "The summary failed" in chat_past_the_window(ollark)
    assert said(model.requests[-1])[0][0] == "user"


def test_a_history_of_many_windows_is_summarised_in_few_requests(ollark, model):
    model.script = lambda request: ["NOTES" if is_summary(request) else "Noted."]
    for number in range(6):
        ollark("-s", "s", "--num-ctx", "32k", f"Fact {number}. {FILLER * 300}")
    done = ollark("-s", "s", "--num-ctx", "4k", "And now?")
    assert (done.returncode, "left out of the summary" in done.stderr) == (0, True)
    assert sum(map(is_summary, model.requests)) == 3


def test_the_oldest_results_of_a_long_turn_become_stubs(ollark, model, tmp_path):
    for number in range(6):
        (tmp_path / f"{number}.txt").write_text(f"file {number} {FILLER}\n" * 1000)

    def script(request):
        read = sum(role == "tool" for role, _ in said(request))
        return [call("read_file", path=f"{read}.txt")] if read < 6 else ["Read them all."]

    model.script = script
    done = ollark("-s", "s", "my question")
    assert (done.stdout, "oldest" in done.stderr) == ("Read them all.\n", True)
    assert all(said(request)[0] == ("user", "my question") for request in model.requests)
    results = [text for role, text in said(model.requests[-1]) if role == "tool"]
    assert results[0].startswith("[Result left out")
    assert "file 5" in results[-1]
    assert "file 0" in ollark.stored("s")[2]["content"]


@pytest.mark.parametrize(
    "text", [FILLER * 800, "這是一段很長的中文說明。" * 900, "x[i] = f(a, 12);\n" * 1500], ids=len
)
def test_one_shot_raises_the_window_for_a_large_input(ollark, model, text):
    done = ollark("review", input=text)
    assert (done.returncode, "Raised the context window" in done.stderr) == (0, True)
    assert text.strip("\n") in said(model.requests[-1])[0][1]
    assert model.requests[-1]["options"]["num_ctx"] < 4 * prompt_tokens(model.requests[-1])


def test_the_window_is_raised_just_enough_for_a_tokenizer_that_is_thrifty_with_chinese(
    ollark, model
):
    ollark("review", input="這是一段很長的中文說明。" * 900)
    assert model.requests[-1]["options"]["num_ctx"] < 2 * prompt_tokens(model.requests[-1])


def test_an_estimate_that_was_too_low_is_put_right_by_the_servers_refusal(ollark, model):
    # The scripted server counts by bytes, so to it these cost far more than to any tokenizer.
    assert ollark("review", input="a" + " " * 30_000 + "b").returncode == 0
    assert "options" not in model.requests[0]
    assert model.requests[-1]["options"]["num_ctx"] > 7500


@pytest.mark.parametrize("repeats", [900, 20_000])
def test_past_the_models_maximum_is_refused(ollark, model, repeats):
    model.max_context = 8192
    done = ollark("review", input=FILLER * repeats)
    assert (done.returncode, done.stdout, "8,192 at most" in done.stderr) == (1, "", True)


def test_turns_left_out_in_an_outage_are_summarised_once_it_is_over(ollark, model):
    for number in range(2):
        ollark("-s", "s", f"Fact {number}. {FILLER * 100}")
    model.script = lambda request: [{"status": 503, "error": "busy"}]
    assert ollark("-s", "s", FILLER * 100).returncode == 1
    model.script = lambda request: ["THE NOTES" if is_summary(request) else "Noted."]
    model.requests.clear()
    ollark("-s", "s", "And now?")
    assert said(model.requests[0])[0][1].startswith("Fact 0.")
    assert said(model.requests[-1])[1] == ("assistant", "THE NOTES")


FACT = "Remember that the deploy port is 48213 and never touch prod. Write the runbook."


@pytest.mark.parametrize("long_part", ["answer", "attachment"])
def test_the_users_words_reach_the_summary_whole(ollark, model, long_part):
    answer = FILLER * (500 if long_part == "answer" else 1)
    model.script = lambda request: ["NOTES" if is_summary(request) else answer]
    ollark("-s", "s", FACT, input=FILLER * 500 * (long_part == "attachment"))
    ollark("-s", "s", "--num-ctx", "4k", "And now?")
    assert said(next(filter(is_summary, model.requests)))[0][1].startswith(FACT)


def test_long_answers_do_not_push_old_facts_out_of_the_summary(ollark, model):
    model.script = lambda request: ["NOTES" if is_summary(request) else FILLER * 250]
    for number in range(6):
        ollark("-s", "s", "--num-ctx", "64k", f"Fact {number}.")
    done = ollark("-s", "s", "--num-ctx", "4k", "And now?")
    summarised = str(list(filter(is_summary, model.requests)))
    assert [f"Fact {number}." in summarised for number in range(6)] == [True] * 6
    assert "left out" not in done.stderr


@pytest.mark.parametrize(
    ("second", "kept", "warned"),
    [
        (["Port 48213."], "Port 48213.", False),
        (["Port 48213. Never tou", {"done_reason": "length"}], "Port 48213.", True),
    ],
)
def test_a_summary_that_hits_its_limit_is_asked_for_again(ollark, model, second, kept, warned):
    model.script = lambda request: [FILLER * 500]
    ollark("-s", "s", FACT)
    model.script = in_order(["The runbook says th", {"done_reason": "length"}], second, ["Fine."])
    done = ollark("-s", "s", "And now?")
    assert said(model.requests[-1])[1] == ("assistant", kept)
    assert ("its end is missing" in done.stderr) == warned


def test_a_window_that_the_server_does_not_grant_is_one_error(ollark, model):
    model.routes["/api/ps"] = {"models": [{"name": MODEL, "context_length": 4096}]}
    done = ollark("review", input=FILLER * 750)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "gives only 4,096" in done.stderr
