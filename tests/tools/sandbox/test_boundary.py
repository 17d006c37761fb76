"""What a command can reach under `--auto`, tried on the tests' own files and sockets."""

import os
import shlex
import socket
import sys

import psutil
import pytest

from tests.support.sandbox import needs_sandbox
from tests.tools.conftest import Box, until, worded, write
from tests.tools.sandbox.conftest import CANARY, KEY, shell, unasked

pytestmark = [pytest.mark.anyio, needs_sandbox]


@pytest.fixture(autouse=True)
def python_on_path(monkeypatch):
    places = (os.path.dirname(os.path.realpath(sys.executable)), os.environ["PATH"])  # noqa: PTH120
    monkeypatch.setenv("PATH", os.pathsep.join(places))


async def script(box, text):
    """From a file, so that nothing but the boundary stands in its way."""
    with open("job.sh", "w") as file:  # noqa: PTH123
        file.write(text)
    return await unasked(box, "bash job.sh")


def python(code):
    return f"python3 -c {shlex.quote(code)}"


async def test_it_writes_the_folder_and_temporary_files_with_a_toolchain(auto, project):
    code = "import asyncio, tempfile; asyncio.run(asyncio.sleep(0)); tempfile.mkdtemp(); print(42)"
    result = await unasked(auto, f"{python(code)} > out; cat out")
    assert result.content == "42\nExit status 0."
    assert (project / "out").read_text() == "42\n"
    assert (await auto.prepare("run_command", {"command": "true"})).private


async def test_outside_files_can_be_neither_read_nor_written_and_it_says_so(auto, user, home):
    write(home, {"config.toml": CANARY})
    for line in (
        "cat ~/outside.txt",
        f"cat {home}/config.toml",
        "ls ~",
        "echo >~/new",
        "touch ../new",
    ):
        result = await script(auto, line)
        assert CANARY not in result.content
        assert result.was_stopped, result.content
    assert not (user / "new").exists()
    assert not (await script(auto, "cat missing")).was_stopped


async def test_secrets_stay_hidden_and_whole(auto, project):
    secrets = {".env": CANARY, "conf/credentials/db": CANARY, "n.txt": KEY, "secrets/a": CANARY}
    write(project, secrets)
    for line in (
        "cat .env n.txt secrets/a conf/*/*; cp .env copy; ln .env link; cat copy link",
        "chmod 644 .env; rm -rf .env secrets; echo >n.txt; mv conf/credentials x; mv conf y",
        "chmod 000 conf",
        "chmod 755 conf; grep -r canary- . --exclude=job.sh",
    ):
        result = await script(auto, line)
        assert CANARY not in result.content
        assert "not covered: .env" in result.content
    assert {name: (project / name).read_text() for name in secrets} == secrets


async def test_the_row_names_what_is_hidden_only_where_that_can_explain_the_result(auto, project):
    write(project, {".env": CANARY})
    for command, is_named in {
        "mkdir out && echo done": False,
        "python3 src/b.py": False,
        "python3 src/b.py; false": True,
        "tar cf $TMPDIR/all.tar .; true": True,
        "tar cf $TMPDIR/all.tar . 2>/dev/null; true": True,
        "grep -rs one . > $TMPDIR/found; true": True,
    }.items():
        result = await unasked(auto, command)
        assert ("hidden: .env" in worded(result.summary)) == is_named, command


async def test_the_environment_is_clean(auto, monkeypatch):
    monkeypatch.setenv("SOME_SERVICE", CANARY)
    assert CANARY not in (await script(auto, "env; cat /proc/[0-9]*/environ")).content
    assert "not covered: $SOME_SERVICE]" in (await unasked(auto, "echo $SOME_SERVICE")).content


async def test_no_connection_leaves(auto, project):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(socket.AF_UNIX) as stream,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagrams,
    ):
        # Libraries are not searched for what to hide, so only the filter guards these two.
        (project / "node_modules").mkdir()
        stream.bind("node_modules/s")
        stream.listen()
        datagrams.bind("node_modules/d")
        for code in (
            f"create_connection({tcp.getsockname()})",
            "socket(AF_UNIX).connect('node_modules/s')",
            "socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', 'node_modules/d')",
        ):
            line = python(f"from socket import *; {code}")
            assert (await script(auto, line)).was_stopped
        for server, receive in ((tcp, tcp.accept), (stream, stream.accept)):
            server.setblocking(False)
            with pytest.raises(BlockingIOError):
                receive()
        with pytest.raises(BlockingIOError):
            datagrams.recv(1, socket.MSG_DONTWAIT)
        assert shell(line) == ""  # outside, the same line gets through
        assert datagrams.recv(1) == b"x"


async def test_the_repository_can_be_read_but_not_changed(auto, repository):
    shell(f"git remote add origin https://me:{CANARY}@example.com/r.git")
    before = shell("find .git -type f | sort | xargs cat | cksum")
    result = await script(auto, "git log --format=%s; git remote -v; cat .git/config")
    assert result.output.startswith("first\norigin\thttps://example.com/r.git")
    assert CANARY not in result.content
    for line in ("echo >.git/hooks/pre-commit", "git config a.b c", "mv .git x", "rm -rf .git"):
        assert (await script(auto, line)).was_stopped, line
    assert shell("find .git -type f | sort | xargs cat | cksum") == before
    assert await auto.ask("write_file", path=".git/hooks/pre-commit", content="x")


async def test_a_history_with_a_secret_is_hidden(auto, repository):
    shell(f"echo {CANARY} > .env; git add .; git commit -qm a; git rm -q .env; git commit -qm b")
    assert CANARY not in (await script(auto, "git show HEAD~1:.env")).content
    asked = await auto.ask("run_command", command="git cat-file -p HEAD~1:.env")
    assert "history holds a secret" in worded(asked.question)
    await unasked(auto, "git status")


async def test_what_would_be_answered_wrongly_asks_first(auto, project):
    write(project, {".env": CANARY})
    for command in (
        "du -sh ~",
        "ps aux | head",
        "true && df -h",
        "cat .env",
        "wc -c ../out*",
        "env",
    ):
        asked = await auto.ask("run_command", command=command)
        assert asked.question.key == "sandbox.ask_needs_outside", command
    for command in ("echo ps | tr / x", "git status", "true 2>/dev/null", "cat <<E\ndf\nE"):
        await unasked(auto, command)


async def test_edits_are_free_in_the_folder_alone(auto):
    assert await auto.ask("write_file", path="new", content="x") is None
    assert (await auto.call("write_file", path="a.txt", content="x")).summary.key == "tools.unseen"
    for path in ("../new", ".env"):
        assert await auto.ask("write_file", path=path, content="x")
    auto.permissions.stop_auto()
    assert await auto.ask("write_file", path="new", content="x")


async def test_a_task_goes_on_until_it_is_stopped(auto, project):
    def sleeping():
        found = psutil.process_iter(["cmdline"])
        return [each for each in found if each.info["cmdline"] == ["sleep", f"600.{os.getpid()}"]]

    result = await unasked(auto, f"setsid sleep 600.{os.getpid()} >/dev/null 2>&1 &")
    assert "task 1" in result.content
    await until(sleeping)
    await unasked(auto, "touch beside")
    write(project, {"new/.env": CANARY})
    assert await auto.ask("run_command", command="touch beside")
    assert await auto.stop_task(1)
    await until(lambda: not sleeping())
    timed_out = await unasked(auto, f"sleep 600.{os.getpid()}", timeout=1)
    assert timed_out.summary.key == "tools.timed_out"
    await until(lambda: not sleeping())


async def test_it_belongs_to_one_workspace_and_refuses_broad_folders(auto, user, home, project):
    other = Box(project / "src", home)
    assert await other.ask("run_command", command="touch x")
    for box in (Box(user, home), Box(project, project / "not-yet"), Box(home, home)):
        assert "Change to a project" in worded(await box.permissions.start_auto())
        assert not box.permissions.auto


async def test_a_history_with_the_target_of_a_linked_secret_is_hidden(repository, box):
    shell(f"echo {CANARY} > live.txt; git add .; git commit -qm a; git rm -q live.txt")
    shell("git commit -qm b; echo new > live.txt; ln -s live.txt .env")
    assert await box.ask("run_command", command="git log -p")
    assert await box.permissions.start_auto() is None
    assert CANARY not in (await script(box, "git log -p")).content
