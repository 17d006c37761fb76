"""`@` through the real command: secrets, mistyped names and ranges of lines."""

import pytest

from tests.support.running import call, said

KEY = "sk-0123456789abcdef"


@pytest.fixture(autouse=True)
def handbook(tmp_path):
    (tmp_path / "handbook.md").write_text("".join(f"rule {n}\n" for n in range(1, 10)))


@pytest.mark.parametrize("flags", [(), ("--yes",), ("--download",)])
@pytest.mark.parametrize("name", ["~/.ssh/id_rsa", ".env", "innocent.txt"])
def test_a_secret_is_refused_where_nobody_can_be_asked(ollark, model, tmp_path, name, flags):
    ollark.env["HOME"] = str(tmp_path)
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/id_rsa").write_text("private")
    (tmp_path / ".env").write_text("A=private")
    (tmp_path / "innocent.txt").symlink_to(".env")
    done = ollark(*flags, f"Summarise: it fails with @{name} set")
    assert (done.returncode, model.requests) == (1, [])
    assert f"{name} may hold a secret, so nothing was sent" in done.stderr


def test_our_own_secrets_are_masked_however_they_come(ollark, model, tmp_path):
    ollark.env["OLLARK_API_KEY"] = KEY
    (tmp_path / "notes.md").write_text(f"key {KEY}")
    ollark("-s", "s", f"Is {KEY} the key in @notes.md?", input=f"piped {KEY}")
    assert said(model.requests[0])[0][1].count("[secret hidden]") == 3
    assert KEY not in ollark("sessions", "export", "s", "--format", "json").stdout


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_every_attached_file_is_named_on_stderr(ollark, flags):
    assert "handbook.md" in ollark(*flags, "Read @handbook.md").stderr


@pytest.mark.parametrize("text", ["see @handbok.md.", "看看@Handbook.MD里写的", "@./handbook.mdd"])
def test_a_mistyped_name_sends_nothing_and_gives_the_right_one(ollark, model, text):
    done = ollark(text)
    assert (done.returncode, model.requests) == (1, [])
    assert "Did you mean @handbook.md?" in done.stderr


@pytest.mark.parametrize(
    ("word", "is_told"), [("@types/node", True), ("@report.pdf", True), ("@property", False)]
)
def test_any_other_at_goes_as_text(ollark, model, word, is_told):
    done = ollark(f"What is {word}?")
    assert said(model.requests[0]) == [("user", f"What is {word}?")]
    assert (f"{word} names no file" in done.stderr) == is_told


@pytest.mark.parametrize(
    ("span", "rules"), [(":2-3", "23"), ("：2～3的", "23"), ("#L8-L99", "89"), (":8-", "89")]
)
def test_a_range_attaches_those_lines(ollark, model, span, rules):
    ollark(f"Explain @handbook.md{span}")
    sent = said(model.requests[0])[0][1]
    assert [n for n in "123456789" if f"rule {n}" in sent] == list(rules)


@pytest.mark.parametrize("span", ["20-30", "5-2", "0-0"])
def test_a_range_that_the_file_lacks_is_refused(ollark, span):
    done = ollark(f"Explain @handbook.md:{span}")
    assert (done.returncode, "it has 9 lines" in done.stderr) == (1, True)


def test_an_attached_file_counts_as_seen_only_if_it_was_whole(ollark, model, tmp_path):
    write = call("write_file", path="handbook.md", content="new")
    model.script = lambda request: ["ok"] if said(request)[-1][0] == "tool" else [write]
    ollark("--yes", "Rewrite @handbook.md:1-2")
    assert "rule 9" in (tmp_path / "handbook.md").read_text()
    ollark("--yes", "Rewrite @handbook.md")
    assert (tmp_path / "handbook.md").read_text() == "new"


def test_valid_utf8_is_taken_as_it_is_and_a_guessed_encoding_is_named(ollark, model, tmp_path):
    (tmp_path / "a.txt").write_text("antenna length = ¼λ")
    (tmp_path / "b.txt").write_text("请检查系统状态，然后告诉我结果。", "gb18030")
    done = ollark("@a.txt @b.txt")
    assert "¼λ" in said(model.requests[0])[0][1]
    assert "系统状态" in said(model.requests[0])[0][1]
    assert done.stderr.count("gb18030") == 1
