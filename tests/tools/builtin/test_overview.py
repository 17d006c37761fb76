import pytest

from tests.tools.conftest import Box, write
from tools.builtin.overview import Overview

pytestmark = pytest.mark.anyio


def rows(overview):
    return [(entry.path, entry.size, entry.count) for entry in overview.entries]


async def test_a_small_folder_is_shown_whole_without_secrets_or_ignored_files(box, work):
    write(work, dict.fromkeys(["a.txt", "src/b.py", "src/c.log", ".env", ".ssh/x", ".git/x"], "12"))
    write(work, {".gitignore": "*.log"})
    overview = box.folder_overview()
    assert rows(overview) == [
        (".gitignore", 5, None),
        ("a.txt", 2, None),
        ("src", None, None),
        ("src/b.py", 2, None),
    ]
    assert overview.complete
    assert box.file_paths() == [".gitignore", "a.txt", "src/b.py"]


async def test_a_folder_that_does_not_fit_is_counted(box, work):
    write(work, dict.fromkeys([*(f"many/{n}" for n in range(9)), "one/x", "top"], ""))
    overview = box.folder_overview(5)
    assert rows(overview)[:3] == [("many", None, 9), ("one", None, None), ("one/x", 0, None)]
    assert not overview.complete
    assert box.file_paths(4) == ["top", "many/" + box.file_paths(4)[1][-1]]


async def test_ignore_rules_hold_in_a_folder_too_large_to_scan(box, work):
    write(work, {f"{n}.log": "" for n in range(50)} | {".gitignore": "*.log"})
    assert set(box.file_paths(3)) <= {".gitignore"}


@pytest.mark.parametrize("place", [".", "..", ".ssh"])
def test_nothing_is_told_of_the_home_folder_or_a_secret_one(user, home, place):
    write(user, {"a.txt": "", ".ssh/config": ""})
    box = Box(user / place, home)
    assert (box.folder_overview(), box.file_paths()) == (Overview(), [])
