"""By default, a command that only looks runs unasked, and answers as it would outside."""

import asyncio
import os

import pytest

from tests.support.sandbox import needs_sandbox
from tests.tools.conftest import Box, worded, write
from tests.tools.sandbox.conftest import CANARY, KEY, shell, unasked
from tools.files.stamps import stamp

pytestmark = [pytest.mark.anyio, needs_sandbox]

LOOKING = r"""
ls
ls -lA src .
ls -R
pwd
du -sh *
du -ab . | sort -nr | head -n 3
wc -l *.txt *.csv
wc -l < a.txt
cat '数据 表.csv' | cut -d, -f2 | sort -n | uniq -c
cd src && cat ../a.txt b.py
grep -c "key$" a.txt 2>/dev/null || echo none
grep -rn --include=*.py print .
grep -R two
find . -type f -name '*.py' | xargs wc -l
find . -type f -exec du -b {} + | sort -n | tail -1
find . -maxdepth 1 -type f -printf '%s %p\n'
sed -n '2,$p' a.txt
awk -F, '$2 > 3 {s += $2} END {print s}' 数据\ 表.csv
stat -c '%s %U %y' a.txt
cat missing.txt; head -1 {folder}/a.txt
"""
ASKING = r"""
sort -o a.txt a.txt
sort --out=a.txt a.txt
uniq a.txt b.txt
find . -delete
find . -exec rm {} +
find . -fprint x
sed -i s/a/b/ a.txt
sed -n 'w x' a.txt
awk 'BEGIN {system("id")}'
awk '{print > "x"}' a.txt
cat .env
cat .e*
cat < .env
grep -f .env a.txt
du --files0-from=.env
cat notes.txt
wc *
ls .ssh
stat .ssh/id
awk 1 -F .env
cat values
cat a.txt | xargs cat
du ~
du -sh ..
ls /
ls .*
cd .. && ls
cat ../outside.txt
cat leaves
cat src/up/../outside.txt
grep -R canary .
du -L .
ps
df -h
echo $HOME
echo hi > x
ls $(pwd)
ls &
tail -f a.txt
cat pipe
./ls
PATH=. ls
"""


def lines(text):
    return text.strip().split("\n")


async def test_the_answer_is_the_same_as_outside(box, project):
    for command in lines(LOOKING.replace("{folder}", str(project))):
        result = await unasked(box, command)
        assert result.output == shell(command), command
        assert "[" not in result.content.removeprefix(result.output), command
    assert not (await box.prepare("run_command", {"command": "ls"})).private


async def test_all_else_asks(box, project, user):
    write(project, {".env": CANARY, "notes.txt": KEY, ".ssh/id": CANARY, "values": CANARY})
    (project / ".env.local").symlink_to("values")
    (project / "leaves").symlink_to(user / "outside.txt")
    (project / "src/up").symlink_to(project)
    os.mkfifo(project / "pipe")
    for command in lines(ASKING):
        assert await box.ask("run_command", command=command), command
    assert await box.ask("run_command", command="ls", background=True)


async def test_a_search_discloses_no_secret_and_says_what_it_left_out(box, project):
    await unasked(box, "grep -r canary .")
    write(project, {".env": CANARY, "src/notes.txt": KEY, "secrets/db": CANARY, "values": CANARY})
    (project / "src/.env.local").symlink_to("../values")
    result = await unasked(box, "grep -r -e canary -e key .")
    assert result.output == "./a.txt:one key"
    assert ".env, secrets/, src/notes.txt, values]" in result.content
    assert "hidden: .env, secrets/" in worded(result.summary)
    assert "not covered: src/notes.txt]" in (await unasked(box, "grep -r canary src")).content
    assert "[" not in (await unasked(box, "cat a.txt")).content


async def test_a_key_is_found_in_a_file_that_was_seen_without_one(box, project):
    await unasked(box, "grep -r canary .")
    (project / "a.txt").write_text(KEY)
    assert CANARY not in (await unasked(box, "grep -r canary .")).content
    (project / "a.txt").write_text(CANARY)
    assert CANARY in (await unasked(box, "grep -r canary .")).content


async def test_sizes_count_secret_files_and_name_the_folders_that_they_miss(box, project):
    write(project, {".env": "x" * 50_000})
    assert (await unasked(box, "du -sb .")).content == f"{shell('du -sb .')}\nExit status 0."
    write(project, {"secrets/db": CANARY})
    assert "not covered: secrets/]" in (await unasked(box, "du -s .")).content
    assert "row for .." in (await unasked(box, "ls -la")).content


async def test_our_own_folder_is_hidden_inside_the_working_folder(project):
    write(project, {"ours/config.toml": CANARY})
    box = Box(project, project / "ours")
    assert CANARY not in (await unasked(box, "grep -r canary .")).content
    await box.close()


async def test_with_yes_it_runs_outside(box, project):
    write(project, {".env": CANARY})
    prepared = await box.prepare("run_command", {"command": "grep -r canary ."}, can_ask=False)
    assert CANARY in (await prepared.run(1000, print)).content


async def test_nothing_is_free_in_the_home_folder(user, home):
    assert await Box(user, home).ask("run_command", command="ls")


async def test_a_program_from_the_working_folder_is_not_trusted(box, project, monkeypatch):
    write(project, {"bin/ls": "#!/bin/sh\n"})
    (project / "bin/ls").chmod(0o755)
    monkeypatch.setenv("PATH", f"bin:{os.environ['PATH']}")
    assert await box.ask("run_command", command="ls")


async def test_other_owners_would_show_wrong_so_it_asks(box, project):
    if os.getuid():
        pytest.skip("only root can give a file away")
    os.chown(project / "a.txt", 1, 1)
    assert await box.ask("run_command", command="ls -l")
    await unasked(box, "ls")


async def test_git_has_the_users_settings_but_not_their_secrets(box, repository, user):
    write(user, {".config/git/ignore": "*.tmp\n"})
    write(repository, {"x.tmp": "", "new": "", "a.txt": "changed\n", ".env": CANARY})
    shell("git config --global log.date short; git config --global core.quotepath false")
    shell(f"git remote add origin https://me:{CANARY}@example.com/r.git")
    for command in ("status", "status -sb", "log -p", "diff", "show HEAD:a.txt", "ls-files"):
        assert (await unasked(box, f"git {command}")).output == shell(f"git {command}")
    for command in ("grep -r canary .", "git status && grep -r canary ."):
        result = await unasked(box, command)
        assert CANARY not in result.content
        assert ".git/config" in result.content


@pytest.mark.parametrize(
    "history",
    [
        "echo $C > .env; git add .env; git commit -qm a; git rm -q .env; git commit -qm b",
        'echo "$K" > n.txt; git add .; git commit -qm a; git rm -q n.txt; git commit -qm b',
        "mkdir secrets; echo $C > secrets/db; git stash -qu",
        "echo $C > .env; git add .env",
        "echo $C > .env; git add .env; git reset -q",
        'echo "$K" > a.txt',
    ],
)
async def test_a_secret_in_git_is_not_shown_unasked(box, repository, history):
    await unasked(box, "git log -p")
    shell(f"C={CANARY} K='{KEY}'; {history}")
    for command in ("show HEAD~1:.env", "log -p --all", "diff HEAD", "log -Scanary", "blame a.txt"):
        assert await box.ask("run_command", command=f"git {command}"), command
    for command in ("git status --short", "git log --stat", "git diff --stat HEAD"):
        assert (await unasked(box, command)).output == shell(command)


async def test_git_asks_where_it_would_see_another_repository_or_run_a_program(repository, home):
    inner, box = Box(repository / "src", home), Box(repository, home)
    assert await inner.ask("run_command", command="git status")
    for command in ("-c a=b status", "diff --output=x", "branch new", "diff ../outside.txt a.txt"):
        assert await box.ask("run_command", command=f"git {command}")
    shell("git config core.fsmonitor 'touch ran'")
    await unasked(box, "git status")
    shell("git config diff.external 'touch ran'")
    assert await box.ask("run_command", command="git diff")
    assert not (repository / "ran").exists()
    await box.close()
    await inner.close()


async def test_what_a_linked_secret_leads_to_is_secret_under_its_own_name(box, project, user):
    write(project, {"conf/live.txt": CANARY, "vault/db.txt": CANARY, "npm.txt": CANARY})
    assert not await box.ask("read_file", path="conf/live.txt")
    (project / "src/.env").symlink_to("../conf/live.txt")
    (project / "secrets").symlink_to("vault")
    (user / ".npmrc").symlink_to(project / "npm.txt")
    (project / ".env").symlink_to("src")  # as a virtual environment is
    while not await box.ask("read_file", path="conf/live.txt"):  # a look serves for a moment
        await asyncio.sleep(0.01)
    for path in ("vault/db.txt", "npm.txt"):
        assert await box.ask("read_file", path=path)
        assert await box.ask("run_command", command=f"cat {path}")
    assert CANARY not in (await unasked(box, "grep -r canary .")).content
    search = await box.prepare("search_files", {"pattern": "canary", "path": "."})
    assert CANARY not in (await search.run(8000, lambda text: None)).content
    assert not await box.ask("read_file", path="src/b.py")


async def test_a_key_is_found_in_a_folder_that_had_settled(box, project):
    while stamp((project / "src/b.py").stat()) is None or stamp((project / "src").stat()) is None:
        await asyncio.sleep(0.01)
    await unasked(box, "grep -r canary .")
    (project / "src/b.py").write_text(KEY)
    assert CANARY not in (await unasked(box, "grep -r canary .")).content


async def test_a_hard_link_to_a_secret_is_hidden_and_any_other_is_not(box, project, user):
    write(user, {"vault/db": CANARY, "store/a": "canary of a package"})
    (project / "notes.txt").hardlink_to(user / "vault/db")
    (project / "lib.js").hardlink_to(user / "store/a")
    while stamp((project / "lib.js").stat()) is None:
        await asyncio.sleep(0.01)
    assert CANARY in (await unasked(box, "grep -r canary .")).content
    (user / "vault").rename(user / ".aws")  # which changes nothing in the file's own status
    result = await unasked(box, "grep -r canary .")
    assert result.output == "./lib.js:canary of a package"
    assert "not covered: notes.txt]" in result.content
    assert await box.ask("run_command", command="cat notes.txt")
    assert await box.permissions.start_auto() is None
    assert CANARY not in (await unasked(box, "for f in *.txt; do cat $f; done")).content


async def test_a_link_in_a_secret_folder_hides_its_target(box, project):
    write(project, {"secrets/.git/HEAD": "", "values": CANARY})
    (project / "secrets/db").symlink_to("../values")
    assert "not covered: secrets/, values]" in (await unasked(box, "grep -r canary .")).content
