import asyncio
import time

import psutil
import pytest

from chat.text.catalogue import translate
from tools.workspace import Workspace

SECRET = "s3cr3t-value-0123456789"


class Box(Workspace):
    """A real toolbox, with what it reports written down."""

    def __init__(self, folder, home, **options):
        self.warnings, self.endings, self.streamed = [], [], []
        super().__init__(
            folder,
            own_folders=[home],
            user_tools=home / "tools",
            mcp_file=home / "mcp.json",
            log_folder=home / "logs",
            secrets=[SECRET],
            on_warning=lambda phrase: self.warnings.append(worded(phrase)),
            on_task_end=lambda phrase, ok: self.endings.append((worded(phrase), ok)),
            data_folder=home,
            **options,
        )

    async def ask(self, tool, /, **arguments):
        return (await self.prepare(tool, arguments)).permission

    async def always(self, tool, /, **arguments):
        self.remember(await self.prepare(tool, arguments))

    async def call(self, tool, /, budget=4000, **arguments):
        prepared = await self.prepare(tool, arguments)
        worded(prepared.activity)
        if asked := prepared.permission:
            worded(asked.question), worded(asked.always or asked.question)
        result = await prepared.run(budget, self.streamed.append)
        worded(result.summary)
        assert len(result.content.encode()) <= budget
        return result

    def names(self):
        return [definition["function"]["name"] for definition in self.definitions()]


def worded(phrase):
    """In English, once it is known to have its values in the other languages."""
    for language in ("zh-Hans", "zh-Hant"):
        translate(language, phrase.key, phrase.values)
    return translate("en", phrase.key, phrase.values)


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        await asyncio.sleep(0.02)


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.fixture
def user(tmp_path, monkeypatch):
    """The user's home folder."""
    (folder := tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture
def work(user, monkeypatch):
    (folder := user / "project").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
async def box(work, home):
    toolbox = Box(work, home)
    yield toolbox
    await toolbox.close()
