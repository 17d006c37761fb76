"""What Ollark started does not outlive it, even when it has no chance to clean up."""

import json
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

from tests.support.running import call, in_order
from tests.tools.conftest import is_running, until

pytestmark = pytest.mark.anyio


def is_sleep(process):
    with suppress(psutil.Error):
        return process.name() == "sleep"
    return False


async def test_kill_9_ends_commands_and_mcp_servers(ollark, model, home, tmp_path):
    example = Path(__file__).parents[1] / "mcp" / "mcp_example.py"
    lingering = ["-c", 'sleep 300 & "$0" -P "$1"; wait', sys.executable, str(example)]
    (home / "mcp.json").write_text(
        json.dumps({"mcpServers": {"ex": {"command": "sh", "args": lingering}}})
    )
    model.script = in_order(
        [call("run_command", command="sleep 300", background=True)],
        [call("run_command", command="trap '' TERM; sleep 300 & touch ready; wait")],
    )
    started = []
    with ollark.start("--yes", "go") as process:
        try:
            await until((tmp_path / "ready").exists)
            children = partial(psutil.Process(process.pid).children, recursive=True)
            await until(lambda: sum(map(is_sleep, children())) == 3)
            started = children()
            process.kill()
            await until(lambda: not any(is_running(child.pid) for child in started))
        finally:
            process.kill()
            for child in started:
                with suppress(psutil.Error):
                    child.kill()
