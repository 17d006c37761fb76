import tomllib
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chat.config.settings import Settings
from chat.config.settings_editing import set_setting
from chat.config.settings_file import KEYS, _exactly, _validated
from chat.text.catalogue import Problem

TOP = ['model = "a" # mine', "copy = false", "feishu.chat_id = 'c'", "typos = {keep = ['x']}", ""]
TABLES = ["[options]\nseed = 1", '[servers.a]\nhost = "h"', '[servers.b]\nhost = "h"', "# end"]
NAMES = ["model", "system", "feishu.app_id", "feishu.chat_id", "servers.a.host", "servers.c.host"]
NAMES += ["typos.fixes.teh"]


def flat(table, start=""):
    pairs = {}
    for key, value in table.items():
        pairs |= flat(value, f"{start}{key}.") if isinstance(value, dict) else {start + key: value}
    return pairs


@given(
    st.lists(st.sampled_from(TOP), unique=True),
    st.lists(st.sampled_from(TABLES), unique=True),
    st.sampled_from(NAMES),
    st.text('a中 "\\#=\n', max_size=6).map("v".__add__),
)
def test_one_setting_changes_and_no_other(tmp_path_factory, top, tables, name, value):
    file, text = tmp_path_factory.getbasetemp() / "edited.toml", "\n".join([*top, *tables])
    file.write_text(text, "utf-8")
    set_setting(file, name, value)
    assert flat(tomllib.loads(file.read_text("utf-8"))) == flat(tomllib.loads(text)) | {name: value}


def test_bytes_that_are_no_text_are_not_saved(home):
    with pytest.raises(OSError, match="byte"):
        set_setting(home / "config.toml", "system", "a\udcff")
    assert not (home / "config.toml").exists()


def test_a_huge_file_is_refused(home):
    (home / "config.toml").write_text("#" * (2**20 + 1))
    with pytest.raises(Problem, match="100 KB"):
        set_setting(home / "config.toml", "system", "a")


def test_what_skips_pydantic_is_what_pydantic_would_give(home):
    values = [True, 0, 1, 1.0, "", "1", "always", "high", "en", [], ["a"], [1], {}, {"a": "b"}]
    for key in (key for key in KEYS if not key.startswith("options.")):
        for value in values:
            for name in reversed(key.split(".")):
                value = {name: value}
            with suppress(TypeError):
                quick = _exactly(Settings, value)
                assert quick == _validated(home, value)
