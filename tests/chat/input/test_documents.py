"""Documents and pictures through the real command."""

import base64

import pytest

from tests.support.running import call, said
from tests.tools.documents import files

MIXED = files.pdf("Contract", files.SCAN)


def piped(data):
    return data.decode(errors="surrogateescape")


def last_message(model):
    return model.requests[-1]["messages"][-1]


@pytest.mark.parametrize("words", [["Summarise"], []])
def test_a_piped_document_is_read(ollark, model, words):
    assert ollark(*words, input=piped(files.pptx("备份"))).returncode == 0
    assert "[slide 1]\n备份" in last_message(model)["content"]


def test_a_model_without_vision_is_told_of_a_scanned_page(ollark, model, tmp_path):
    (tmp_path / "a.pdf").write_bytes(MIXED)
    done = ollark("Read @a.pdf")
    assert (done.returncode, "a.pdf: scanned pages left out: 2" in done.stderr) == (0, True)
    assert "[Scanned pages left out: 2.]\n\n[page 1]\nContract" in last_message(model)["content"]
    assert not last_message(model).get("images")


def test_a_model_with_vision_gets_a_scanned_page(ollark, model):
    model.capabilities.append("vision")
    assert "stdin (page 2)" in ollark("Read", input=piped(MIXED)).stderr
    [image] = last_message(model)["images"]
    assert base64.b64decode(image).startswith(b"\xff\xd8")


def test_a_damaged_picture_does_not_spoil_the_session(ollark, model, tmp_path):
    model.capabilities.append("vision")
    (tmp_path / "a.png").write_bytes(files.picture("PNG")[:-40])
    assert "a.png is damaged" in ollark("-s", "s", "See @a.png").stderr
    ollark("-s", "s", "Hello")
    assert [said(request) for request in model.requests] == [[("user", "Hello")]]


@pytest.mark.parametrize("span", ["", ":1-2"])
def test_a_pages_text_is_not_its_source(ollark, model, tmp_path, span):
    (tmp_path / "a.html").write_bytes(files.SAVED_PAGE)
    write = call("write_file", path="a.html", content="new")
    model.script = lambda request: ["ok"] if said(request)[-1][0] == "tool" else [write]
    ollark("--yes", f"Rewrite @a.html{span}")
    assert ("<script>" in said(model.requests[0])[0][1]) == bool(span)
    assert (tmp_path / "a.html").read_bytes() == files.SAVED_PAGE


def test_a_drop_that_arrives_as_keys_is_attached(ollark, model, tmp_path):
    (tmp_path / "my notes.txt").write_text("milk")
    ollark(f"summarise {tmp_path}/my\\ notes.txt please")
    assert "milk" in last_message(model)["content"]


@pytest.mark.parametrize("data", [bytes(range(256)), files.picture("PNG")], ids=["binary", "png"])
def test_a_path_that_only_looks_dropped_never_stops_the_message(ollark, model, tmp_path, data):
    (tmp_path / "a b.png").write_bytes(data)
    done = ollark(text := f"rename '{tmp_path}/a b.png'")
    assert said(model.requests[0]) == [("user", text)]
    assert "Only the path is sent" in done.stderr


def test_a_path_in_piped_text_attaches_nothing(ollark, model, tmp_path):
    (tmp_path / "my notes.txt").write_text("milk")
    ollark(input=f"see {tmp_path}/my\\ notes.txt")
    assert "milk" not in last_message(model)["content"]


def test_a_private_key_inside_a_document_asks_first(ollark, model, tmp_path):
    key = files.paragraph("-----BEGIN PRIVATE KEY-----") + files.paragraph("abc")
    (tmp_path / "a.docx").write_bytes(files.docx(key))
    assert "may hold a secret" in ollark("Read @a.docx").stderr
    assert not model.requests
