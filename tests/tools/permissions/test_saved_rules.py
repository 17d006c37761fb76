import pytest

from tests.tools.conftest import SECRET, Box, write

pytestmark = pytest.mark.anyio


async def save(box, tool, *, prefix=False, **arguments):
    await box.permissions.save(await box.prepare(tool, arguments), prefix=prefix)


async def test_rules_hold_in_later_runs_in_that_folder_alone(box, work, home):
    await save(box, "run_command", command="make a && make b")
    await save(box, "fetch_url", url="http://127.0.0.1:9/a")
    assert list(work.iterdir()) == []
    later, elsewhere = Box(work, home), Box(work / "sub", home)
    assert await later.ask("run_command", command="make a && make b") is None
    assert await later.ask("fetch_url", url="http://127.0.0.1:9/b") is None
    assert await later.ask("run_command", command="make a")
    assert await elsewhere.ask("run_command", command="make a && make b")
    await box.permissions.remove(("command", "make a && make b"))
    assert await later.ask("run_command", command="make a && make b")


async def test_a_prefix_covers_simple_commands_that_name_no_secret(box, work):
    write(work, {".env": "A=1"})
    assert (await box.ask("run_command", command="pytest -q")).prefix == "pytest"
    await save(box, "run_command", prefix=True, command="pytest -q")
    assert await box.permissions.rules() == [(("prefix", "pytest"), True)]
    for command in ("pytest", "pytest -k 'a or b; c' tests/*.py", "pytest -k password"):
        assert await box.ask("run_command", command=command) is None
    for rest in ("; id", " | tee x", " $(id)", " > x", "\nid", "2", " .env", " -c=.env", " .e*"):
        assert await box.ask("run_command", command=f"pytest{rest}"), rest


async def test_writes_and_secrets_are_never_saved(box):
    await save(box, "write_file", path="a", content="x")
    await save(box, "run_command", command=f"deploy {SECRET}")
    assert await box.permissions.rules() == []


async def test_a_damaged_rule_allows_nothing_and_a_failed_save_is_told(box, home):
    await save(box, "run_command", command="make")
    [file] = home.glob("permissions/*/*.json")
    file.write_text('{"kind": "command", "value": 1')
    assert await box.ask("run_command", command="make")
    assert await box.permissions.rules() == []
    file.unlink()
    file.parent.rmdir()
    file.parent.touch()
    await save(box, "run_command", command="make")
    assert "could not be saved" in box.warnings[0]
