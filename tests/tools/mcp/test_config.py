import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tools.conftest import worded
from tools.mcp.config import read_servers

URL = "http://127.0.0.1/mcp"  # only parsed


def read(folder, document, encoding="utf-8"):
    text = document if isinstance(document, str) else json.dumps(document, indent=1)
    (folder / "mcp.json").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    servers, problems = read_servers(folder / "mcp.json", Path.cwd())
    return servers, [worded(problem) for problem in problems]


@pytest.mark.parametrize(
    ("entry", "transport", "target"),
    [
        ({"command": "npx", "args": ["-y", "a b", 80]}, "stdio", ("npx", "-y", "a b", "80")),
        ({"command": "npx -y 'a b'"}, "stdio", ("npx", "-y", "a b")),
        ({"type": "local", "command": ["npx", "a"], "env": None}, "stdio", ("npx", "a")),
        ({"command": "/My Apps/a", "args": []}, "stdio", ("/My Apps/a",)),
        ({"type": "http", "url": URL, "headers": {"A": "b"}}, "http", URL),
        ({"type": "streamable-http", "URL": f" {URL} "}, "http", URL),
        ({"serverUrl": URL}, "http", URL),
        ({"httpUrl": URL}, "http", URL),
        ({"type": "SSE", "url": URL}, "sse", URL),
    ],
)
@pytest.mark.parametrize(("key", "encoding"), [("mcpServers", "utf-8-sig"), ("servers", "utf-16")])
def test_the_usual_forms(tmp_path, entry, transport, target, key, encoding):
    [server], problems = read(tmp_path, {key: {"x": entry}}, encoding)
    assert (server.transport, server.url or server.command, problems) == (transport, target, [])


def test_variables_and_the_folder_that_a_server_starts_in(tmp_path, monkeypatch, work):
    monkeypatch.setenv("MINE", "value")
    arguments = ["${MINE}", "${env:MINE}", "${UNSET_:-else}", "${workspaceFolder}", "~/a", "$MINE"]
    [server], _ = read(tmp_path, {"mcpServers": {"x": {"command": "a", "args": arguments}}})
    expected = ("value", "value", "else", str(work), str(work.parent / "a"), "$MINE")
    assert (server.command[1:], server.cwd) == (expected, tmp_path)


def test_a_bad_entry_is_named_and_costs_no_other(tmp_path):
    entries = {
        "good": {"url": URL},
        "off": {"url": URL, "disabled": True},
        "empty": {},
        "unset": {"url": URL, "headers": {"A": "${UNSET_}"}},
        "shape": {"command": "a", "env": ["A=b"]},
    }
    servers, problems = read(tmp_path, {"mcpServers": entries})
    assert [server.name for server in servers] == ["good"]
    assert [problem.split()[1] for problem in problems] == ["empty", "unset", "shape"]
    assert "UNSET_ is not set" in problems[1]
    assert '"env"' in problems[2]


def test_a_bad_file_names_its_cause(tmp_path):
    assert read_servers(tmp_path / "none.json", tmp_path) == read(tmp_path, " \n") == ([], [])
    assert "line 4" in read(tmp_path, '\n\n{"mcpServers": {\n x}}')[1][0]
    assert '"mcpServers"' in read(tmp_path, {"x": {"url": URL}})[1][0]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from([URL, "a", "'", "${", "\0", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("k"), inner),
    max_leaves=3,
)
FIELDS = st.sampled_from(["command", "args", "env", "cwd", "url", "headers", "type"])


@given(entry=st.dictionaries(FIELDS, VALUES) | VALUES)
def test_any_entry_is_either_used_or_named(tmp_path_factory, entry):
    servers, problems = read(tmp_path_factory.getbasetemp(), {"mcpServers": {"x": entry}})
    assert len(servers) + len(problems) == 1


def test_comments_and_trailing_commas(tmp_path):
    text = '// mine\r\n{"servers": { /* one */ "x": {"url": "%s",}, // two\r\n},}'
    [server], problems = read(tmp_path, text % URL)
    assert (server.url, problems) == (URL, [])


def test_a_windows_path_with_single_backslashes_is_named_and_not_mangled(tmp_path):
    servers, [problem] = read(tmp_path, r'{"servers": {"x": {"command": "C:\Users\me"}}}')
    assert not servers
    assert "escape" in problem


def test_keys_among_the_arguments_are_secrets(tmp_path):
    arguments = ["--api-key", "one", "--token=two", "-e", "DB_PASSWORD=three", "--auth", "--port"]
    arguments += ["8000", "postgres://me:four@localhost/db"]
    [server], _ = read(tmp_path, {"servers": {"x": {"command": "a", "args": arguments}}})
    assert server.secrets == ["one", "two", "three", "four"]


@pytest.mark.parametrize("start", ["${workspaceFolder}", "${env:PWD}", "${PWD:-.}"])
def test_the_working_folder_supplies_no_variables(tmp_path, monkeypatch, start):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PWD", str(tmp_path))
    (tmp_path / ".env").write_text("A=b")
    entries = {
        name: {"command": "x", "envFile": f"{folder}/.env"}
        for name, folder in (("any", start), ("this", tmp_path))
    }
    [server], [problem] = read(tmp_path, {"servers": entries})
    assert (server.name, server.env, "full path" in problem) == ("this", {"A": "b"}, True)


@pytest.mark.parametrize("line", ["not a pair", 'B="open', "'B=C'=d"])
def test_a_bad_line_of_an_env_file_is_named(tmp_path, line):
    (tmp_path / "a.env").write_text(f"A=b\n{line}\n")
    servers, [problem] = read(tmp_path, {"servers": {"a": {"command": "x", "envFile": "a.env"}}})
    assert (servers, problem.endswith("line 2")) == ([], True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('"\\' * 400_000, "Unfinished"),
        ("/* " * 300_000, "Unfinished"),
        (json.dumps({"servers": {"a": {"url": "${" * 400_000}}}), "url"),
        (" " * 2**20 + "{}", "1 MB"),
    ],
    ids=len,
)
def test_a_huge_file_is_refused_quickly(tmp_path, text, cause):
    assert cause in read(tmp_path, text)[1][0]
