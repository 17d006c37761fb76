import pytest
from hypothesis import given
from hypothesis import strategies as st

from chat.input.places import find_places


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("places")
    for name in ("docs/sub", "my docs", "文档"):
        (folder / name).mkdir(parents=True)
    (folder / "docs/备份").touch()
    return folder


@pytest.mark.parametrize(
    ("text", "name", "root", "glob"),
    [
        ("how long? @docs/", "docs/", "docs", ""),
        ("(see @docs/sub).", "docs/sub", "docs/sub", ""),
        ("看看@文档/里说了什么？", "文档/", "文档", ""),
        ('@"my docs/" why', "my docs/", "my docs", ""),
        (r"@my\ docs/", r"my\ docs/", "my docs", ""),
        ("@./", "./", ".", ""),
        ("@*.md, please", "*.md", ".", "*.md"),
        ("@docs/**/*.{md,txt}里有什么", "docs/**/*.{md,txt}", "docs", "**/*.{md,txt}"),
        ("@docs/*报告.md", "docs/*报告.md", "docs", "*报告.md"),
    ],
)
def test_folders_and_globs(folder, text, name, root, glob):
    (place,) = find_places(text, folder)
    assert (place.name, place.scope) == (name, (str(folder / root), glob))


@pytest.mark.parametrize(
    "text",
    [
        "@docs",
        "`@docs/`",
        "me@docs/",
        "**@bob**.",
        "@/",
        "@docs/备份",
        "@no/",
        "https://a.test/@docs/",
    ],
)
def test_what_is_no_place(folder, text):
    assert find_places(text, folder) == []


@pytest.mark.parametrize("around", ["{}", "({}).", "看{}，好吗", "{}?"])
def test_an_address_ends_before_punctuation(folder, around):
    url = "https://a.test/wiki/Go_(game)"
    assert [place.name for place in find_places(around.format(f"@{url}"), folder)] == [url]


@given(
    st.lists(st.sampled_from([*'@"*{}/.\\ \0~备)', "docs", "http://"]), max_size=12).map("".join)
)
def test_any_text_gives_spans_in_order(folder, text):
    ends = [at for place in find_places(text, folder) for at in place[:2]]
    assert ends == sorted(ends)
    assert all(text[start] == "@" for start in ends[::2])
