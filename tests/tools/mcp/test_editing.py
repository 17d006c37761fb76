import json

import jsonc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools.mcp.editing import with_entry, without_entry

WRITTEN = """// Mine.
{
\t"inputs": [{"servers": {}}],
\t"servers": {
\t\t// The first, with a } in it.
\t\t"a": {"url": "https://a.example/*x*/"} /* last */ // really
\t}
}
"""
names = st.text('ab"\\/*{},: 中', min_size=1, max_size=4)


def test_comments_and_layout_stay():
    added = with_entry(WRITTEN, "中", {"command": "x"})
    assert '"} /* last */' not in added
    assert '"}, /* last */ // really\n\t\t"中": {"command": "x"}\n\t}' in added
    assert without_entry(added, "中") == WRITTEN
    assert without_entry(added, "a").count("//") == 3


@pytest.mark.parametrize("text", ["", "{}", "{ // none\n}", '{"mcp_servers": {"a": {},},}'])
def test_sparse_files(text):
    [servers] = jsonc.loads(with_entry(text, "b", {}).rstrip()).values()
    assert servers["b"] == {}


@pytest.mark.parametrize("gap", ["", "\n  "])
def test_every_duplicate_goes_in_one_pass(gap):
    def file(*names):
        return '{"servers": {' + ",".join(f'{gap}"{name}": {{}}' for name in names) + gap + "}}"

    assert without_entry(file(*"aabaca", *"a" * 50_000), "a") == file(*"bc")


@given(st.dictionaries(names, st.dictionaries(names, st.lists(names))), st.sampled_from([None, 1]))
def test_strict_json_stays_strict(servers, indent):
    text = with_entry(json.dumps({"mcpServers": servers}, indent=indent), "new", {"command": "x"})
    servers["new"] = {"command": "x"}
    for name in sorted(servers):
        assert json.loads(text) == {"mcpServers": servers}
        text = without_entry(text, name)
        del servers[name]
    assert json.loads(text) == {"mcpServers": {}}
