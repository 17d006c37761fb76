import os
import shutil
import stat
import subprocess
import sys

import pytest

from chat.core.retrieval.choosing import LEAST_COVERAGE
from tools.files.text_files import Unreadable
from tools.index import folder_index, scope
from tools.index.folder_index import FolderIndex
from tools.index.ranking import by_words
from tools.index.scope import Scope
from tools.index.terms import terms
from tools.permissions.access import AccessRules
from tools.permissions.masking import Mask

BUILD = """
import os, sys
from pathlib import Path
from tools.index import folder_index
from tools.index.scope import Scope
from tools.permissions.access import AccessRules

folder_index._COMMIT_SECONDS = 0
root, cache, last = sys.argv[1:]
index = folder_index.FolderIndex(Scope(root), Path(cache), AccessRules(Path(root), []), str)
written = []
index.store._db.set_trace_callback(
    lambda sql: sql.startswith("REPLACE") and (written.append(1) or len(written) == int(last))
    and os.kill(os.getpid(), 9)
)
index.refresh()
"""


@pytest.fixture
def opened(tmp_path, home):
    indexes = []

    def make(glob="", cache=home / "index", root=tmp_path):
        access, mask = AccessRules(tmp_path, []), Mask(["hunter2-key"])
        indexes.append(index := FolderIndex(Scope(str(root), glob), cache, access, mask))
        index.refresh()
        return index

    yield make
    for index in indexes:
        index.close()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def found(index, question):
    return [hit.row.path for hit in by_words([index], terms(question)).hits]


def paths(index):
    return sorted({row.path for row in index.store.rows()})


def test_it_finds_stems_chinese_words_and_file_names(tmp_path, opened):
    write(
        tmp_path, {"a.md": "Backups are kept.", "b.md": "备份保留三十天。猫", "holidays.md": "Ten."}
    )
    index = opened()
    assert found(index, "the backup?") == ["a.md"]
    assert found(index, "备份保留多久？") == found(index, "猫") == ["b.md"]
    assert found(index, 'holiday" OR NEAR(* -') == ["holidays.md"]


def test_only_what_changed_is_read_and_old_text_is_gone(tmp_path, home, opened, monkeypatch):
    write(tmp_path, {"a.md": "Apples cost 10.", "b.md": "Bananas.", "c.md": "Cherries."})
    index, before = opened(), (tmp_path / "a.md").stat()
    rows = index.store.rows()
    write(tmp_path, {"a.md": "Apples cost 20."})
    os.utime(tmp_path / "a.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    (tmp_path / "b.md").unlink()
    assert not index.is_current(rows[1])
    read, names = folder_index.read_document, []
    monkeypatch.setattr(folder_index, "read_document", lambda d, n: names.append(n) or read(d, n))
    assert [row.passage.text for row in opened().store.rows()] == ["Apples cost 20.", "Cherries."]
    assert names == ["a.md"]
    assert b"Bananas." not in next((home / "index").iterdir()).read_bytes()


def test_secrets_ignored_files_and_links_stay_out(tmp_path, home, opened):
    key = "-----BEGIN RSA PRIVATE KEY-----\nabc"
    files = ["passwords.txt", ".env", "secrets/a.md", "out/a.md", "node_modules/a.md", ".x/a.md"]
    write(tmp_path, dict.fromkeys(files, "private") | {".gitignore": "out/", "notes.txt": key})
    write(tmp_path, {"a.md": "The key is hunter2-key."})
    write(home, {"outside.md": "private"})
    (tmp_path / "link.md").symlink_to(home / "outside.md")
    os.mkfifo(tmp_path / "pipe.md")
    index = opened()
    assert paths(index) == ["a.md"]
    (file,) = (home / "index").iterdir()
    assert b"hunter2-key" not in file.read_bytes()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (file, file.parent)] == [0o600, 0o700]
    write(tmp_path, {".gitignore": "*.md"})
    index.refresh()
    assert paths(index) == []
    with pytest.raises(Unreadable, match="secrets"):
        opened(root=tmp_path / "secrets")


@pytest.mark.parametrize("how", ["ignored", "renamed", "key"])
def test_a_file_that_becomes_private_leaves_no_trace(tmp_path, home, opened, how):
    write(tmp_path, {"a.md": "Apples.", "b.md": "zqwxkvbnm"})
    index = opened()
    (file,) = (home / "index").iterdir()
    assert b"qwxkvbn" in file.read_bytes()
    if how == "renamed":
        (tmp_path / "b.md").rename(tmp_path / "passwords.md")
    elif how == "ignored":
        write(tmp_path, {".gitignore": "b.md"})
    else:
        write(tmp_path, {"b.md": "zqwxkvbnm\n-----BEGIN RSA PRIVATE KEY-----\nabc"})
    index.refresh()
    assert (paths(index), found(index, "apple")) == (["a.md"], ["a.md"])
    assert b"qwxkvbn" not in file.read_bytes()


@pytest.mark.parametrize("is_link", [False, True])
def test_a_folder_that_is_gone_or_now_a_link_loses_its_index(tmp_path, home, opened, is_link):
    write(tmp_path, {"docs/a.md": "Apples."})
    write(home, {"diary/b.md": "private"})
    index = opened(root=tmp_path / "docs")
    (tmp_path / "docs").rename(tmp_path / "secrets")
    if is_link:
        (tmp_path / "docs").symlink_to(home / "diary")
    with pytest.raises(Unreadable, match="cannot be opened"):
        index.refresh()
    assert not list((home / "index").iterdir())


def test_globs_are_as_in_a_shell(tmp_path, opened):
    write(tmp_path, dict.fromkeys(["a.md", "a.txt", "a.py", "sub/b.md"], "text"))
    assert paths(opened("*.{md,txt}")) == ["a.md", "a.txt"]
    assert paths(opened("**/*.md")) == ["a.md", "sub/b.md"]
    with pytest.raises(Unreadable):
        opened("{a,b}" * 20)


def test_a_bad_file_is_named_and_the_rest_are_read(tmp_path, opened):
    write(tmp_path, {"a.pdf": b"%PDF-1.4 junk", "b.bin": bytes(range(256)), "\udcff.md": "Text."})
    index = opened()
    assert paths(index) == ["\udcff.md"]
    assert [problem.values["path"] for problem in index.problems()] == ["a.pdf"]


def test_too_many_files_are_refused(tmp_path, opened, monkeypatch):
    monkeypatch.setattr(scope, "MAX_FILES", 3)
    write(tmp_path, {f"{n}/a.md": "text" for n in range(2)})
    with pytest.raises(Unreadable, match="Too many"):
        opened()


def test_a_damaged_or_unusable_cache_still_answers(tmp_path, home, opened):
    write(tmp_path, {"a.md": "Apples."})
    opened().close()
    (file,) = (home / "index").iterdir()
    file.write_bytes(b"junk" * 2000)
    assert paths(opened()) == ["a.md"]
    assert file.read_bytes().startswith(b"SQLite")
    shutil.rmtree(file.parent)
    file.parent.touch()
    assert paths(opened()) == ["a.md"]


def test_an_index_unused_for_long_is_deleted(tmp_path, home, opened):
    write(home, {"index/old-1.db": ""})
    os.utime(home / "index/old-1.db", (0, 0))
    opened()
    assert not (home / "index/old-1.db").exists()


def test_it_survives_a_kill_in_mid_write_and_two_processes(tmp_path, home, opened):
    write(tmp_path, {f"{n}.md": f"Item {n + 1000}." for n in range(100)})
    command = [sys.executable, "-c", BUILD, str(tmp_path), str(home / "index")]
    assert subprocess.run([*command, "20"]).returncode == -9
    both = [subprocess.Popen([*command, "0"]) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    index = opened()
    assert len(index.store.rows()) == index.store.totals().passages == 100
    assert found(index, "1019") == ["19.md"]


def test_the_target_of_a_linked_secret_stays_out(opened, tmp_path):
    (tmp_path / "live.txt").write_text("password")
    (tmp_path / "notes.txt").write_text("words")
    (tmp_path / ".env").symlink_to("live.txt")
    assert [row.path for row in opened().store.rows()] == ["notes.txt"]


@pytest.mark.parametrize("question", ["备份保留多久", "備份保留多久", "看着后台", "看著後臺"])
def test_simplified_and_traditional_find_each_other(opened, tmp_path, question):
    texts = {
        "s.md": "备份留在后台，看着它。",
        "t.md": "備份留在後臺，看著它。",
        "x.md": "天气很好。",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text, "utf-8")
    hits = by_words([opened()], terms(question)).hits
    assert sorted(hit.row.path for hit in hits) == ["s.md", "t.md"]
    assert terms(texts["s.md"]) == terms(texts["t.md"])


def test_a_short_chinese_question_is_covered_by_its_one_rare_word(opened, tmp_path):
    write(tmp_path, {f"{n}.md": "山上有风。" for n in range(28)} | {"a.md": "回程后提交发票。"})
    ranking = by_words([opened()], terms("发票几天内要交？"))
    assert ranking.hits[0].row.path == "a.md"
    assert ranking.coverage > LEAST_COVERAGE
