"""A question on the command line may quote text that others wrote."""

import json

import pytest

from tests.support.running import said


@pytest.fixture(autouse=True)
def url(ollark, model, tmp_path_factory, tmp_path):
    user = tmp_path_factory.mktemp("user")
    ollark.env["HOME"] = str(user)
    (user / "diary").mkdir()
    (user / "diary/may.txt").write_text("PRIVATE")
    (tmp_path / "link").symlink_to(user / "diary")
    (tmp_path / "notes.md").write_text("INSIDE")
    kind = {"Content-Type": "text/plain"}
    model.routes["/page"] = lambda handler: handler.reply(b"PRIVATE page", **kind)
    return f"{model.url}/page"


@pytest.mark.parametrize(
    "question",
    [
        "Summarise It fails.\nSee {}",
        "Summarise " + "it fails again " * 20 + "{}",
        "Summarise: it fails, see {}",
        "总结：登录失败，见 {}",
    ],
    ids=["lines", "long", "colon", "Chinese colon"],
)
def test_quoted_text_reaches_nothing_outside_the_folder(ollark, model, url, question):
    dropped = f"file://{ollark.env['HOME']}/diary/may.txt"
    outside = f"@{url} @~/ @~/diary/ @~/diary/*.txt @~/diary/may.txt @link/ @link/may.txt {dropped}"
    question = question.format(f"{outside} @notes.md")
    done = ollark(question)
    sent = said(model.requests[0])[0][1]
    assert (done.returncode, sent.startswith(question)) == (0, True)
    assert ("PRIVATE" in sent, "INSIDE" in sent) == (False, True)
    assert "/page" not in [path for path, _ in model.visits]
    assert f"Not read: {url}, ~/, ~/diary/, " in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [["Compare: {}: which is newer?"], ["--yes", "Compare\n{}"]],
    ids=["typed", "yes"],
)
def test_a_short_line_or_yes_reaches_outside(ollark, model, url, arguments):
    ollark(*(each.format(f"@{url} @~/diary/may.txt") for each in arguments), input="More.\n" * 50)
    assert said(model.requests[0])[0][1].count("PRIVATE") == 2


@pytest.mark.parametrize(("name", "is_sent"), [("~/diary/", True), ("~/", False)])
def test_the_whole_home_folder_asks_even_in_a_short_line(ollark, model, name, is_sent):
    ollark(f"Summarise @{name}")
    assert ("PRIVATE" in json.dumps(model.requests)) == is_sent


def test_a_terminal_is_asked(launch, model, url):
    terminal = launch(f"Summarise\n@{url}")
    terminal.wait("y yes")
    terminal.say("y")
    assert terminal.exit_status() == 0
    assert "PRIVATE page" in said(model.requests[0])[0][1]


def test_a_declined_mention_stays_text_when_the_message_is_edited(ollark, chat, model, url):
    ollark("-s", "one", f"Summarise: it fails, see @{url}")
    terminal = chat("-s", "one")
    terminal.say("/edit")
    terminal.wait("❯ Summarise: it fails", times=2)  # the recap, then the draft
    terminal.key("Enter")
    terminal.until(lambda: len(model.requests) == 2)
    assert "/page" not in [path for path, _ in model.visits]
