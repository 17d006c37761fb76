import asyncio

import pytest

from tests.tools.conftest import is_running, until, worded, write

pytestmark = pytest.mark.anyio

MINE = '''
import os, time
from os.path import join
from _shared import GREETING

print("loading")

def add(a: int, b: int = 1) -> int:
    """Add two numbers.

    :param a: The first.
    """
    return a + b

async def greet(name: str, /):
    """问候某人。"""
    return {"text": GREETING + name}

def crash():
    """Fail."""
    raise ValueError("no luck")

def hang():
    """Never return."""
    print("pid", os.getpid())
    time.sleep(600)

def undocumented(): ...
def _private():
    """Not a tool."""
'''


@pytest.fixture
def mine(home):
    write(home / "tools", {"mine.py": MINE.encode("gb18030"), "_shared.py": "GREETING = '你好'"})


async def test_plain_functions_become_tools_that_ask(box, mine, work, capfd):
    write(work, {"json.py": "raise SystemExit('loaded from the working folder')"})
    await box.start()
    assert (box.names()[8:], box.warnings) == (["add", "greet", "crash", "hang"], [])
    entry = box.listing()[8]
    assert entry.source == "mine.py"
    assert entry.definition["function"]["parameters"]["properties"] == {
        "a": {"type": "integer", "description": "The first."},
        "b": {"type": "integer", "description": "default 1"},
    }
    assert '"a": 3' in (await box.ask("add", a="3")).detail
    assert await box.ask("add", b=1) is None
    assert (await box.call("add", a="3", b="1")).last_line == "4"
    assert (await box.call("greet", name="世界")).last_line == '{"text":"你好世界"}'
    assert capfd.readouterr() == ("", "")


async def test_an_exception_goes_to_the_model_and_a_hang_can_be_cancelled(box, mine):
    result = await box.call("crash")
    assert worded(result.summary) == "crash reported an error"
    assert "ValueError: no luck (line 21)" in result.content
    running = asyncio.create_task(box.call("hang"))
    await until(lambda: "pid" in "".join(box.streamed) and box.streamed[-1].endswith("\n"))
    running.cancel()
    await asyncio.wait([running])
    assert not is_running("".join(box.streamed).split()[-1])


async def test_a_broken_file_is_named_and_skipped(box, home):
    files = {
        "good.py": 'def fine():\n "Works."\ndef read_file():\n "Taken."',
        "syntax.py": "def f(:",
        "imports.py": "\nimport not_installed",
        "exits.py": "raise SystemExit(3)",
        "bare.py": "def f(): ...",
    }
    write(home / "tools", files)
    await box.start()
    assert box.names()[8:] == ["fine"]
    told = "\n".join(box.warnings)
    assert len(box.warnings) == 5
    assert "syntax.py: SyntaxError" in told
    assert "imports.py: ModuleNotFoundError: No module named 'not_installed' (line 2)" in told
    assert "exits.py: exit 3" in told
    assert "bare.py: give each function a docstring" in told
    assert "read_file from good.py" in told
