import json

import pytest

from prompts import personas
from prompts.system import compose


def test_tool_guidance_comes_only_with_tools():
    assert "tool" not in compose("", with_tools=False)
    assert compose("", with_tools=True).startswith(compose("", with_tools=False))
    assert "tool" in compose("", with_tools=True)


def test_a_models_own_prompt_stands_in_place_of_ours():
    guidance = compose("", with_tools=True).removeprefix(compose("", with_tools=False))
    assert compose("You are Mario.\n", with_tools=False) == "You are Mario."
    assert compose("You are Mario.", with_tools=True) == "You are Mario." + guidance


def test_the_prompt_leaves_room_for_the_tool_definitions():
    assert len(json.dumps(compose("", with_tools=True))) <= 430


def test_built_in_personas_need_no_folder(tmp_path):
    assert personas.names(tmp_path / "absent") == ["editor", "reviewer", "translator"]
    assert "Chinese" in personas.find("Translator", tmp_path / "absent").read_text("utf-8")


def test_the_users_personas_join_and_replace_ours(tmp_path):
    for name in ("Pirate.TXT", "reviewer.txt", "老師.md", "老師.txt", ".draft.md", "notes.pdf"):
        (tmp_path / name).write_text("Arr")
    (tmp_path / "folder.md").mkdir()
    assert personas.names(tmp_path) == ["editor", "Pirate", "reviewer", "translator", "老師"]
    assert personas.find("pirate", tmp_path) == tmp_path / "Pirate.TXT"
    assert personas.find("pirate.txt", tmp_path) == tmp_path / "Pirate.TXT"
    assert personas.find("reviewer", tmp_path) == tmp_path / "reviewer.txt"
    assert personas.find("老師", tmp_path) == tmp_path / "老師.md"


@pytest.mark.parametrize("name", ["../outside", "{root}/outside.md", "*", "", "\0"])
def test_a_name_is_never_a_path(tmp_path, name):
    (tmp_path / "personas").mkdir()
    (tmp_path / "outside.md").write_text("no persona")
    assert personas.find(name.format(root=tmp_path), tmp_path / "personas") is None
