import json
import subprocess
import sys
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from tests.tools.conftest import worded
from tools.arguments.schemas import coerce, definition
from tools.arguments.signature import ToolSignature
from tools.plans import ToolError

pytestmark = pytest.mark.anyio

KEPT_BY_OLLAMA = {"type", "description", "enum", "items", "anyOf", "properties", "required"}


class Place(BaseModel):
    city: str
    floor: int = 1


def book(where: Place, guests: list[int], note: str | None = None, json: Literal["a", "b"] = "a"):
    """Book a room.

    Args:
        where: The hotel.
    """


def reduced(**schema):
    return definition("t", "", schema)["function"]["parameters"]


def assert_ollama_keeps(schema):
    assert isinstance(schema, dict)
    assert set(schema) <= KEPT_BY_OLLAMA
    for part in [*schema.get("properties", {}).values(), *schema.get("anyOf", [])]:
        assert_ollama_keeps(part)
    if "items" in schema:
        assert_ollama_keeps(schema["items"])


def test_nested_and_optional_parameters_reach_the_model_whole():
    place = {"city": {"type": "string"}, "floor": {"type": "integer", "description": "default 1"}}
    assert ToolSignature(book).definition()["function"] == {
        "name": "book",
        "description": "Book a room.",
        "parameters": {
            "type": "object",
            "properties": {
                "where": {
                    "type": "object",
                    "description": "The hotel.",
                    "properties": place,
                    "required": ["city"],
                },
                "guests": {"type": "array", "items": {"type": "integer"}},
                "note": {"type": "string"},
                "json": {"type": "string", "enum": ["a", "b"], "description": 'default "a"'},
            },
            "required": ["where", "guests"],
        },
    }


def test_validation_builds_the_declared_types_and_names_each_fault():
    values = ToolSignature(book).validate({"where": {"city": "Taipei"}, "guests": ["3"]})
    assert values == {"where": Place(city="Taipei"), "guests": [3], "note": None, "json": "a"}
    with pytest.raises(ToolError, match=r"where\.city: Field required.*cwd: Extra.*takes: where,"):
        ToolSignature(book).validate({"where": {}, "guests": [], "cwd": "/"})


@pytest.mark.parametrize(
    ("kind", "given_value", "expected"),
    [
        ("integer", "3", 3),
        ("integer", 3.0, 3),
        ("integer", "three", "three"),
        ("number", "1.5", 1.5),
        ("number", "1e999", "1e999"),
        ("boolean", "False", False),
        ("string", "007", "007"),
        ("string", 42, "42"),
        ("array", '["a"]', ["a"]),
        ("array", "a", ["a"]),
        ("object", '{"a": 1}', {"a": 1}),
        (["string", "integer"], "12", "12"),
    ],
)
def test_numbers_sent_as_strings_are_coerced_but_never_string_ids(kind, given_value, expected):
    value = coerce({"x": given_value}, reduced(properties={"x": {"type": kind}}))["x"]
    assert (value, type(value)) == (expected, type(expected))


def test_blank_optional_arguments_are_dropped():
    schema = reduced(properties={"n": {"type": "integer"}, "s": {"type": "string"}})
    assert coerce({"n": "", "s": "", "other": None}, schema) == {"s": ""}


def test_boolean_and_recursive_schemas_are_normalised():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}
    properties = {"x": True, "never": False, "tree": {"$ref": "#/$defs/node"}}
    assert reduced(properties=properties, required=["x", "gone"], **{"$defs": {"node": node}}) == {
        "type": "object",
        "properties": {
            "x": {},
            "tree": {"type": "object", "properties": {"next": {"type": "object"}}},
        },
        "required": ["x"],
    }


def test_a_schema_that_doubles_at_each_level_is_refused():
    levels = {str(n): {"anyOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(60)}
    with pytest.raises(ValueError, match="too large"):
        reduced(properties={"x": {"$ref": "#/$defs/0"}}, **{"$defs": levels})


KEYS = st.sampled_from([*sorted(KEPT_BY_OLLAMA), "$ref", "allOf", "oneOf", "const", "default", "x"])
WORDS = st.sampled_from(["string", "integer", "array", "object", "null", "#", "#/x", "x", "1"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=15,
)


@given(JSON, JSON)
def test_any_schema_is_reduced_to_what_ollama_keeps(schema, value):
    parameters = reduced(properties={"x": schema}, required=["x"])
    assert_ollama_keeps(parameters)
    once = coerce({"x": value}, parameters)
    assert json.loads(json.dumps(once)) == once


async def test_the_default_definitions_are_small(box):
    await box.start()
    assert len(box.names()) == 8
    assert len(json.dumps(box.definitions(), separators=(",", ":"))) <= 2350


async def test_unknown_tools_and_bad_arguments_go_back_to_the_model_unasked(box):
    assert "read_file" in (await box.call("cat", path="a")).content
    assert await box.ask("run_command", do="ls") is None
    result = await box.call("run_command", do="ls")
    assert result.outcome == "error"
    assert "command: Field required" in result.content
    assert (await box.call("list_tasks", made_up=1)).outcome == "ok"
    assert (await box.call("read_file", path="a\0b")).outcome == "error"


async def test_a_tool_that_is_switched_off_is_neither_offered_nor_run(box):
    await box.start()
    assert box.switch("run_command", False)
    assert not box.switch("nothing", False)
    assert "run_command" not in box.names()
    assert [entry.name for entry in box.listing() if not entry.enabled] == ["run_command"]
    assert (await box.call("run_command", command="true")).summary.key == "tools.unknown"


async def test_denied_and_cancelled_calls_name_their_object(box):
    prepared = await box.prepare("run_command", {"command": "make clean"})
    denied = prepared.denied("use ninja")
    assert (denied.outcome, worded(denied.summary)) == ("denied", "Did not allow make clean")
    assert "use ninja" in denied.content
    assert worded(prepared.cancelled().summary) == "Cancelled make clean"


def test_offering_the_built_in_tools_loads_nothing_heavy(tmp_path):
    script = """
import asyncio, pathlib, sys
from tools.workspace import Workspace
here = pathlib.Path()
box = Workspace(here, own_folders=[], user_tools=here / "tools", mcp_file=here / "mcp.json",
              log_folder=None, secrets=[], on_warning=print, on_task_end=print)
asyncio.run(box.settled())
print(len(box.definitions()), {"pydantic", "mcp", "httpx", "PIL", "chardet"} & set(sys.modules))
"""
    command = [sys.executable, "-P", "-c", script]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "8 set()\n"
