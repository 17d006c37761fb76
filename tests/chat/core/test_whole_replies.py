"""What the user typed and what the model wrote, through the real command."""

import pytest

from tests.support.running import call, in_order, said


@pytest.mark.parametrize(
    "steps",
    [
        ["Use text.split('", "</think>", "')[-1] to get it."],
        ["Write:\n", "<thinking>", "\nsteps\n", "</thinking>", "\nThen answer."],
        [{"thinking": "Hmm"}, "First.\n", "</think>", "\n\nSecond."],
    ],
)
def test_an_answer_that_mentions_a_tag_is_whole(ollark, model, steps):
    model.script = in_order(steps)
    answer = "".join(step for step in steps if isinstance(step, str))
    assert ollark("-s", "s", "How?").stdout == answer + "\n"
    assert ollark.stored("s")[-1]["content"] == answer


@pytest.mark.parametrize(
    ("path", "reason"), [("/v1", "content_filter"), ("/v1", "sensitive"), ("", "abort")]
)
def test_an_aborted_reply_is_cut_off_with_its_reason(ollark, model, path, reason):
    model.script = in_order(["Half", call("list_tasks"), {"done_reason": reason}])
    done = ollark("--host", model.url + path, "-s", "s", "Go")
    assert (done.returncode, done.stdout, len(model.requests)) == (1, "Half\n", 1)
    assert reason in done.stderr
    assert ollark.stored("s")[-1]["status"] == "cut_off"


def test_a_typo_is_fixed_but_a_name_stays(ollark, model):
    ollark("pelase create a folder called teh")
    assert said(model.requests[0]) == [("user", "please create a folder called teh")]
