import json

import pytest

from tests.tools.conftest import write
from tools.arguments.near_misses import mend_arguments, tool_name
from tools.arguments.schemas import definition

pytestmark = pytest.mark.anyio

EDIT = {"path": "a", "old_text": "x", "new_text": "y"}


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("functions.edit_file", EDIT),
        ("EditFile", {"file_path": "a", "old_string": "x", "newText": "y"}),
        ("edit_file", {"type": "edit_file", "arguments": EDIT}),
        ("edit_file", {"name": "edit_file", "parameters": json.dumps(EDIT)}),
        ("edit_file", {"type": "function", "function": {"name": "edit_file", "arguments": EDIT}}),
    ],
)
async def test_a_near_miss_is_asked_about_and_run(box, work, name, arguments):
    write(work, {"a": "x"})
    assert await box.ask(name, **arguments)
    await box.call(name, **arguments)
    assert (work / "a").read_text() == "y"


@pytest.mark.parametrize(
    ("words", "command"), [(["rm", "a b", ";"], "rm 'a b' ';'"), (["rm -i"], "rm -i")]
)
async def test_a_command_may_be_a_list(box, words, command):
    assert (await box.ask("bash", cmd=words)).detail == command


async def test_no_near_miss_reaches_a_tool_that_is_switched_off(box):
    await box.start()
    box.switch("run_command", False)
    assert (await box.call("shell", command="true")).summary.key == "tools.unknown"


@pytest.mark.parametrize(
    ("parameters", "arguments"),
    [
        ("path file", {"file": "a"}),
        ("path file", {"filename": "a"}),
        ("path", {"file": "a", "filename": "b"}),
        ("path", {"path": "a", "file": "b"}),
        ("file", {"directory": "a"}),
        ("arguments path", {"arguments": {"path": "a"}}),
        ("path", {"name": "other_tool", "arguments": {"path": "a"}}),
        ("command", {"command": ["a", "b"]}),
    ],
)
def test_what_is_right_or_ambiguous_is_left_alone(parameters, arguments):
    tool = definition("t", "", {"properties": {name: {} for name in parameters.split()}})
    assert mend_arguments(arguments, tool) == arguments


def test_a_servers_tool_needs_its_prefix_only_if_two_have_it():
    sources = {"a_get": "a", "b_get": "b", "b_put": "b"}
    names = [tool_name(given, sources) for given in ("put", "get", "a.get", "mcp__b__get")]
    assert names == ["b_put", "get", "a_get", "b_get"]
