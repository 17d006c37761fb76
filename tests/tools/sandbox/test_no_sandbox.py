import shutil
import sys

import pytest

from tests.tools.conftest import worded, write

pytestmark = [pytest.mark.anyio, pytest.mark.skipif(sys.platform != "linux", reason="for Linux")]


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        (None, "not installed"),
        ("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "AppArmor"),
        ('while [ "$1" != -- ]; do shift; done; shift; PATH=/bin:/usr/bin "$@"', "does not work"),
    ],
)
async def test_without_one_that_holds_everything_asks(box, user, monkeypatch, program, cause):
    write(user, {"bin/bwrap" if program else "bin/other": f"#!/bin/sh\n{program}"})
    for name in ("ls", "bash"):
        (user / "bin" / name).symlink_to(shutil.which(name))
    if program:
        (user / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(user / "bin"))
    assert worded((await box.ask("run_command", command="ls")).question) == "Run this command?"
    assert cause in worded(await box.permissions.start_auto())
    assert await box.ask("write_file", path="a", content="x")
