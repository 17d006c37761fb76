import errno
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tools.conftest import worded, write
from tools.builtin.diffs import diff

pytestmark = pytest.mark.anyio


async def edit(box, old, new, path="a"):
    return await box.call("edit_file", path=path, old_text=old, new_text=new)


async def test_an_edit_shows_its_diff_before_and_after(box, work):
    write(work, {"notes.md": "".join(f"line {n}\n" for n in range(9))})
    asked = await box.ask("edit_file", path="notes.md", old_text="line 4", new_text="four")
    assert (asked.form, asked.detail) == (
        "diff",
        " line 2\n line 3\n-line 4\n+four\n line 5\n line 6",
    )
    assert "four" not in (work / "notes.md").read_text()
    result = await edit(box, "line 4", "four", "notes.md")
    assert (worded(result.summary), result.output) == ("Edited notes.md · +1 −1", asked.detail)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "mark"),
    [
        *[(encoding, "") for encoding in ("utf-8", "gb18030", "big5")],
        *[(encoding, "\ufeff") for encoding in ("utf-8", "utf-16-le", "utf-16-be")],
    ],
)
async def test_encoding_line_ends_and_mode_are_kept(box, work, encoding, mark, line_end):
    def saved(text):
        return (mark + text.replace("\n", line_end)).encode(encoding)

    write(work, {"a": saved("你好，世界\n今天下午三點開會\n")})
    (work / "a").chmod(0o751)
    assert (await edit(box, "世界\n今天", "朋友\n\n明天")).output.count("\n") == 4
    assert (work / "a").read_bytes() == saved("你好，朋友\n\n明天下午三點開會\n")
    await box.call("write_file", path="a", content="全新的\n內容\n")
    assert (work / "a").read_bytes() == saved("全新的\n內容\n")
    assert (work / "a").stat().st_mode & 0o777 == 0o751


async def test_mixed_line_ends_stay_as_they_are(box, work):
    write(work, {"a": "a\r\nb\r\nc\r\nd\ne\n"})
    await edit(box, "d\ne", "D\nE")
    assert (work / "a").read_bytes() == b"a\r\nb\r\nc\r\nD\nE\n"


@pytest.mark.parametrize(
    ("data", "new", "key"),
    [
        ("x 你好，世界".encode("big5"), "🙂", "would_garble"),
        ("x 待辦事項".encode("big5"), "新", "would_garble"),
        ("x 系统状态正常".encode() + b"\xff", "y", "would_garble"),
        (b"x", "\udc80", "would_garble"),
        (b"x\0\1\2\0\0\0", "y", "binary"),
        (b"x x", "y", "edit_ambiguous"),
        (b"z", "y", "edit_not_found"),
        (b"x", "x", "edit_same"),
    ],
)
async def test_an_edit_that_is_unsafe_or_unclear_is_refused_unasked(box, work, data, new, key):
    write(work, {"a": data})
    assert await box.ask("edit_file", path="a", old_text="x", new_text=new) is None
    assert (await edit(box, "x", new)).summary.key == f"tools.{key}"
    assert (work / "a").read_bytes() == data


async def test_a_near_miss_is_shown_the_true_line(box, work):
    write(work, {"a": "def f():\n    return a - b\n"})
    assert "\n    return a - b" in (await edit(box, "return a-b", "")).content


@pytest.mark.parametrize("existed", [True, False])
async def test_a_file_that_changed_since_the_approval_is_left_alone(box, work, existed):
    write(work, {"a": "old"} if existed else {})
    prepared = await box.prepare("write_file", {"path": "a", "content": "model's"})
    write(work, {"a": "user's"})
    result = await prepared.run(1000, print)
    assert (result.summary.key, result.change) == ("tools.changed", None)
    assert (work / "a").read_text() == "user's"


async def test_a_full_disk_leaves_the_old_file_whole(box, work, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    write(work, {"a": "old"})
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in worded((await edit(box, "old", "new")).summary)
    assert [(file.name, file.read_text()) for file in work.iterdir()] == [("a", "old")]


async def test_a_link_stays_a_link_and_a_read_only_file_stays_unwritten(box, work):
    write(work, {"real": "old"})
    (work / "a").symlink_to("real")
    await edit(box, "old", "new")
    assert (work / "a").is_symlink()
    (work / "real").chmod(0o444)
    assert (await edit(box, "new", "newer")).summary.key == "tools.read_only"
    assert (work / "real").read_text() == "new"


@pytest.mark.parametrize(
    ("before", "text", "after"),
    [
        (None, "b", "b\n"),
        ("", "b\n", "b\n"),
        ("a", "b", "a\nb\n"),
        ("a\n", "\nb", "a\nb\n"),
        ("a\r\nb", "c\nd", "a\r\nb\r\nc\r\nd\r\n"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_appended_text_gets_lines_of_its_own(box, work, before, text, after, encoding):
    data = None if before is None else before.encode(encoding)
    write(work, {} if data is None else {"a": data})
    assert (await box.ask("append_file", path="a", text=text)).form == "diff"
    result = await box.call("append_file", path="a", text=text)
    assert (work / "a").read_bytes() == after.encode(encoding if data else "utf-8")
    assert result.change.before == data


async def test_unread_text_survives_a_rewrite_even_after_an_append(box, work):
    write(work, {"a": "mine\n"})
    for tool, arguments in [("append_file", {"text": "more"}), ("write_file", {"content": "new"})]:
        prepared = await box.prepare(tool, {"path": "a", **arguments}, can_ask=False)
        result = await prepared.run(1000, print)
    assert (work / "a").read_text() == "mine\nmore\n"
    assert "edit_file" in result.content and "append_file" in result.content


async def test_an_edit_that_misses_only_on_tabs_is_made(box, work):
    write(work, {"a": "all:\r\n\techo a\r\n"})
    await edit(box, "    echo a", "    echo a\n    echo b")
    assert (work / "a").read_bytes() == b"all:\r\n\techo a\r\n\techo b\r\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.py", "a = '\\d'\nb = 1\n"), ("a.json", '{\n"b": 1}'), ("a.toml", "\nb = 1")],
)
async def test_broken_syntax_is_reported_until_it_is_mended(box, work, name, text):
    write(work, {name: text})
    for old, new in [("1", "1 2"), ("2", "3")]:
        result = await edit(box, old, new, name)
        assert result.broken and result.change
        assert "line 2: " in result.content and "line 2: " in worded(result.summary)
    assert not (await edit(box, "1 3", "4", name)).broken


async def test_a_new_file_must_parse_but_an_old_fault_is_not_reported(box, work):
    assert (await box.call("write_file", path="new.json", content="{")).broken
    assert not (await box.call("write_file", path="tsconfig.json", content="// a\n{}")).broken
    write(work, {"old.py": "print 1\n"})
    assert not (await edit(box, "1", "2", "old.py")).broken


async def test_a_fault_shows_no_line_of_a_secret_file(box, work):
    write(work, {"secrets.json": '{"a": 1, "b": "hidden"}'})
    result = await edit(box, "1", "1 1", "secrets.json")
    assert result.broken and "hidden" not in result.content


@pytest.mark.parametrize(
    ("tool", "arguments", "changes"),
    [
        ("write_file", {"path": "./a", "content": ""}, "a"),
        ("edit_file", {"path": "./a", "old_text": "x", "new_text": "y"}, "a"),
        ("append_file", {"file_path": "./a"}, "a"),
        ("append_file", {"text": "x"}, ""),
        ("read_file", {"path": "a", "bad": 1}, ""),
    ],
)
async def test_a_call_names_the_file_that_it_means_to_change(box, tool, arguments, changes):
    assert (await box.prepare(tool, arguments)).changes == changes


LINES = st.lists(st.sampled_from(["a", "b", "", "+c", "-d"]), max_size=12)


@given(LINES, LINES)
def test_a_diff_with_full_context_holds_both_versions(old, new):
    change = diff(*("".join(f"{line}\n" for line in lines) for lines in (old, new)), context=99)
    lines = change.text.split("\n") if old != new else [f" {line}" for line in old]
    assert [line[1:] for line in lines if line[0] != "+"] == old
    assert [line[1:] for line in lines if line[0] != "-"] == new
    assert change.added - change.removed == len(new) - len(old)
