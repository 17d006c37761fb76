import subprocess

import pytest

from tests.tools.conftest import worded, write

CANARY = "canary-7f3a"
KEY = f"-----BEGIN {'PRIVATE'} KEY-----\n{CANARY}\n-----END PRIVATE KEY-----\n"


def shell(command):
    """Outside the sandbox, in the working folder."""
    ran = subprocess.run(["bash", "-c", command], stdout=-1, stderr=subprocess.STDOUT, text=True)
    return ran.stdout.rstrip()


async def unasked(box, command, **more):
    prepared = await box.prepare("run_command", {"command": command, **more})
    assert not prepared.approval, (command, worded(prepared.permission.question))
    result = await prepared.run(8000, lambda text: None)
    worded(result.summary)
    return result


@pytest.fixture
def project(work, user, monkeypatch):
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    files = {"a.txt": "one key\ntwo\n", "src/b.py": "print(1)\n", "数据 表.csv": "x,3\ny,4\n"}
    write(work, files)
    write(user, {"outside.txt": CANARY, ".gitconfig": "[user]\nname = T\nemail = t@example.com\n"})
    return work


@pytest.fixture
def repository(project):
    shell("git init -q && git add . && git commit -qm first")
    return project


@pytest.fixture
async def auto(box, project):
    assert await box.permissions.start_auto() is None
    return box
