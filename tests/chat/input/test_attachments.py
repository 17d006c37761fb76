import asyncio
import base64
import os
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chat.input.attachments import dragged, find, find_dropped, load, mention, to_attachments
from chat.text.catalogue import Problem
from sessions.messages import Attachment
from tests.tools.documents.files import picture
from tools.files.text_files import MAX_FILE_BYTES

NAMES = (
    "a.txt",
    "a.txt.bak",
    "my notes.md",
    "报告",
    "报告（新）.md",
    "src/b.py",
    "i@2x.png",
    "it's.md",
)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "src").mkdir()
    for name in NAMES:
        (tmp_path / name).write_text("x")
    return tmp_path


@pytest.mark.parametrize(
    ("text", "written", "name"),
    [
        ("@a.txt", "@a.txt", "a.txt"),
        ("see @a.txt.", "@a.txt", "a.txt"),
        ("see @a.txt...and more", "@a.txt", "a.txt"),
        ("(@a.txt), then", "@a.txt", "a.txt"),
        ("@a.txt's end", "@a.txt", "a.txt"),
        ("@a.txt.bak?", "@a.txt.bak", "a.txt.bak"),
        ("@src/b.py:12 fails", "@src/b.py", "src/b.py"),
        ("看看@a.txt的内容", "@a.txt", "a.txt"),
        ("看看@a.txt.然后呢", "@a.txt", "a.txt"),
        ("看看＠a.txt，好吗", "＠a.txt", "a.txt"),
        ("@报告（新）.md写了什么？", "@报告（新）.md", "报告（新）.md"),
        ("@报告。", "@报告", "报告"),
        ('@"my notes.md"呢', '@"my notes.md"', "my notes.md"),
        ("@“my notes.md”", "@“my notes.md”", "my notes.md"),
        (r"@my\ notes.md ok", r"@my\ notes.md", "my notes.md"),
        ("@i@2x.png", "@i@2x.png", "i@2x.png"),
        ("@src/ has what?", "@src/", "src"),
    ],
)
def test_a_mention_ends_where_the_name_does(folder, text, written, name):
    [found], _ = find(text, folder)
    assert (text[found.start : found.end], found.path) == (written, folder / name)


@pytest.mark.parametrize(
    "text",
    [
        *("me@a.txt", "@property", "@src", "@", "@ a.txt", "@/", "@..", '@""', '@"my notes.md'),
        *("@a.txt.old", "@a.txt2", "@a.txt-old", "@src/absent.py", "@src/没有.py", "@报告二.md"),
        *("`@a.txt`", "```\n@a.txt\n```", "https://example.com/@a.txt", "@a\0", "@\ud800"),
        pytest.param("@" + "x" * 5000, id="long"),
    ],
)
def test_an_at_that_names_no_file_is_text(folder, text):
    assert find(text, folder)[0] == []


def test_several_mentions_and_the_home_folder(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder / "src"))
    monkeypatch.setenv("USERPROFILE", str(folder / "src"))
    found, _ = find("比较@a.txt和@~/b.py", folder)
    assert [each.path for each in found] == [folder / "a.txt", folder / "src/b.py"]


@given(name=st.text("ab 中，.'\"`@(", min_size=1, max_size=8).filter(lambda name: name.strip(".")))
def test_any_files_mention_is_found_again(tmp_path_factory, name):
    path = tmp_path_factory.getbasetemp() / "mentioned" / name
    path.parent.mkdir(exist_ok=True)
    path.touch()
    assert [found.path for found in find(f"see {mention(path)} now", path.parent)[0]] == [path]


@pytest.mark.parametrize(
    "drop",
    [
        str,
        lambda path: shlex.quote(str(path)) + " ",
        lambda path: f'"{path}"',
        lambda path: str(path).replace(" ", "\\ ").replace("'", "\\'"),
        lambda path: path.as_uri() + "\r\n",
        lambda path: path.as_uri().replace("file://", "file://localhost"),
        lambda path: f'& "{path}"',
    ],
)
@pytest.mark.parametrize("name", ["my notes.md", "报告（新）.md", "it's.md"])
def test_a_dropped_file(folder, drop, name):
    assert dragged(drop(folder / name)) == [folder / name]


def test_several_dropped_files(folder):
    paths = [folder / "a.txt", folder / "my notes.md"]
    assert dragged(shlex.join(map(str, paths))) == paths
    assert dragged("\r".join(map(str, paths))) == paths


@pytest.mark.parametrize(
    "paste",
    ["", "a.txt", "{0}/a.txt 是什么", "{0}/absent", "{0}/src", "'{0}/a.txt", "{0}/a.txt\nhi"],
)
def test_any_other_paste_is_text(folder, monkeypatch, paste):
    monkeypatch.chdir(folder)
    assert dragged(paste.format(folder)) == []


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("summarise {}/my\\ notes.md for me", "my notes.md"),
        ("总结'{}/my notes.md' ", "my notes.md"),
        ("see file://{}/a.txt", "a.txt"),
        ("what is {}/i@2x.png ", "i@2x.png"),
        ("move {}/i@2x.png away", None),
        ("delete {}/a.txt", None),
        ("No such key in '{}/a.txt'", None),
        ("run `cat {}/my\\ notes.md`", None),
        ("see http://host{}/my\\ notes.md", None),
    ],
)
def test_a_drop_that_arrives_as_keys(folder, text, name):
    found = find_dropped(text.format(folder))
    assert [each.path for each in found] == ([folder / name] if name else [])


@pytest.mark.parametrize("space", ["\\ ", "\u202f"])
def test_a_screenshots_narrow_space_may_have_become_plain(tmp_path, space):
    (shot := tmp_path / "Shot 9.41.00\u202fAM.png").touch()
    typed = f"{tmp_path}/Shot\\ 9.41.00{space}AM.png"
    assert dragged(typed) == [shot]
    assert find_dropped(f"see {typed}")[0].path == find(f"@{typed}", tmp_path)[0][0].path == shot


def attach(path):
    async def can_see():
        return True

    return to_attachments(asyncio.run(load(path, path.name, can_see)), path.name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030", "big5"])
def test_text_in_any_usual_encoding(tmp_path, encoding):
    text = "請檢查系統狀態，然後告訴我結果。\n謝謝\n"
    (tmp_path / "a").write_text(text, encoding, newline="\r\n")
    assert attach(tmp_path / "a") == [Attachment("a", "text", text)]


def test_an_image_is_known_by_its_bytes(tmp_path):
    (tmp_path / "a.txt").write_bytes(data := picture("PNG"))
    [image] = attach(tmp_path / "a.txt")
    assert (image.kind, base64.b64decode(image.data)) == ("image", data)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.heic", b"\0\0\0\x18ftypheic\0\0\0\0", "damaged"),
        ("a.DOCX", b"PK\x03\x04\x14\0\0\0", "damaged"),
        ("a.bin", bytes(range(256)), "not a text file"),
        ("a.pdf", b"%PDF-1.4 and no more", "damaged"),
    ],
)
def test_what_cannot_be_attached_names_the_file_and_the_cause(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(Problem, match=f"^{name} .*{cause}"):
        attach(tmp_path / name)


def test_a_folder_a_missing_file_and_a_huge_one_are_refused(folder):
    os.truncate(folder / "a.txt", MAX_FILE_BYTES + 1)
    for name, cause in [("src", "folder"), ("gone", "not exist"), ("a.txt", "64 MB")]:
        with pytest.raises(Problem, match=cause):
            attach(folder / name)
