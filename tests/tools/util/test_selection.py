import json

import pytest

from tools.arguments.schemas import definition
from tools.util.selection import select_tools

TOOLS = [
    definition(name, description, {"properties": {"id": {"type": "string"}}})
    for name, description in [
        ("read_file", "Read a file."),
        ("wiki_createPage", "Make a new one."),
        ("weather", "查询城市的天气预报"),
        ("tracker_list", "List the open issues."),
    ]
]


def size(definitions):
    return len(json.dumps(definitions, ensure_ascii=False, separators=(",", ":")).encode())


def test_all_are_offered_if_they_fit_and_never_more_than_fit():
    assert select_tools(TOOLS, "hi", size(TOOLS)) == TOOLS
    for room in range(2, size(TOOLS), 7):
        assert size(select_tools(TOOLS, "hi", room, keep=["weather"])) <= room


@pytest.mark.parametrize(
    ("request_text", "index"),
    [("I am creating pages", 1), ("明天北京天气怎么样", 2), ("Which issue is oldest?", 3)],
)
def test_kept_tools_and_the_best_match_stay_in_order(request_text, index):
    assert select_tools(TOOLS, request_text, 400, keep=["read_file"]) == [TOOLS[0], TOOLS[index]]


def test_an_earlier_choice_stays_until_another_tool_matches():
    earlier = {"keep": ["read_file"], "before": ["read_file", "tracker_list"]}
    assert select_tools(TOOLS, "Thanks", 400, **earlier) == [TOOLS[0], TOOLS[3]]
    assert select_tools(TOOLS, "A new page", 400, **earlier) == [TOOLS[0], TOOLS[1]]
