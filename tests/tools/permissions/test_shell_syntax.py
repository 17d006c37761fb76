"""The grammar against bash itself. Only `printf` is ever run, in a folder of the test's own."""

import glob
import shlex
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tools.permissions.looking import look_of
from tools.permissions.prefixes import prefix_of, simple_words
from tools.permissions.reading_programs import NotReading
from tools.permissions.shell_syntax import parse

PLAIN = [
    "a",
    "b",
    "中",
    " ",
    " ",
    "*",
    "'",
    '"',
    "\\",
    "=",
    ".",
    "-",
    "~",
    ":",
    "'a b'",
    '"a$"',
    "2",
]
SPECIAL = [*"$`(){}[]?!#&;|<>\n\t", "&&", "||", "$(", "2>&1", ">/dev/null", "{}"]


def texts(pieces):
    return st.lists(st.sampled_from(pieces), max_size=10).map("".join)


def looks(command, folder):
    with suppress(NotReading):
        return bool(look_of(command, folder))
    return False


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("words")
    for name in ("a", "ab", "a b", ".a", "中", "*"):
        (folder / name).touch()
    return folder


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@settings(max_examples=600)
@given(text=texts(PLAIN * 3 + [f"'{each}'" for each in SPECIAL] + [*"$?!#[]{}"]))
def test_the_words_are_those_that_bash_would_pass(folder, text):
    line = rf"printf '%s\0' first {text}"
    if not (words := simple_words(line)) or any((w.pattern or "").startswith(".") for w in words):
        return
    expected = []
    for word in words[2:]:
        matches = glob.glob(word.pattern, root_dir=folder) if word.pattern else []  # noqa: PTH207
        expected += sorted(matches) or [word.text]
    ran = subprocess.run(["bash", "-c", line], cwd=folder, capture_output=True, text=True)
    assert ran.stdout.split("\0")[:-1] == expected


@given(st.lists(st.text(st.characters(categories=["L", "N", "P", "S"])), max_size=5))
def test_whatever_is_quoted_comes_back(words):
    assert [word.text for word in simple_words(shlex.join(["ls", *words]))] == ["ls", *words]


@settings(max_examples=500)
@given(texts(["a", " ", "-x", "/"]), st.sampled_from(SPECIAL[:-1]), texts(["a", " "]))
def test_no_prefix_covers_a_chain_a_substitution_or_a_redirection(before, special, after):
    assert prefix_of(simple_words(f"pytest {before}{special}{after}a")) is None


@settings(max_examples=500)
@given(text=texts([*PLAIN, *SPECIAL, "ls ", "cat ", "find ", "git ", "cd ", "/", "..", "-exec "]))
def test_any_text_is_refused_or_stays_in_the_folder(folder, text):
    with suppress(NotReading):
        look = look_of(f"cat {text}", folder)
        assert all(Path(path).resolve().is_relative_to(folder) for path in look.paths)


@pytest.mark.parametrize(
    "text",
    ["", "|", "ls |", "ls; ; ls", "ls <", "ls <<E", "ls 2>x", "ls a2>&1", "a=b ls", "'" * 7999],
)
def test_what_is_unfinished_or_unknown_is_refused(text):
    assert parse(text) is None


@pytest.mark.parametrize(
    ("command", "prefix"),
    [
        ("pytest -q tests", "pytest"),
        ("cargo test --all", "cargo test"),
        ("python3 -m pytest x", "python3 -m pytest"),
        ("npm run build", "npm run build"),
        ("uv run pytest -x", "uv run pytest"),
        ("./gradlew test", "./gradlew"),
        *((each, None) for each in ("python x.py", "uv run python x", "sudo make", "/bin/rm a")),
        *((each, None) for each in ("git -C x status", "git show", "npm run", "cat a", "cargo")),
    ],
)
def test_a_prefix_names_the_job_and_never_a_program_that_does_anything(command, prefix):
    assert prefix_of(simple_words(command)) == prefix


@pytest.mark.parametrize(
    ("script", "only_prints"),
    [
        ('{print ";" > "f"}', False),
        ('{printf "}" >> "f"}', False),
        (r'{print "\";" > "f"}', False),
        ('{print /;/ > "f"}', False),
        ('{print /"/ ";" > "f"}', False),
        ('{print $1 " -> " $2}', True),
        ('{print ";"} $2 > 3 {n++}', True),
        ("$2 > 3 {print $2 / 2}", True),
    ],
)
def test_awk_only_looks_if_no_print_is_redirected(tmp_path, script, only_prints):
    assert looks(shlex.join(["awk", script]), tmp_path) == only_prints


AWK_VALUES = ['";"', '"}"', r'"\""', r'"\\"', '">"', "/;/", '/"/', "/}/", "1 / 2", "$1", '"print"']


@pytest.mark.skipif(not shutil.which("awk"), reason="needs awk")
@given(values=st.lists(st.sampled_from([*AWK_VALUES, '> "f"', "; print", "} {print"]), max_size=6))
def test_an_awk_script_that_only_looks_writes_no_file(tmp_path_factory, values):
    words, folder = ["awk", f"{{print {' '.join(values)}}}"], tmp_path_factory.mktemp("awk")
    if looks(shlex.join(words), folder):
        subprocess.run(words, input=b"a\n", cwd=folder, capture_output=True)
        assert not list(folder.iterdir())


def test_a_folder_name_that_is_too_long_is_refused(folder):
    with pytest.raises(NotReading):
        look_of(f"cd {'a' * 300} && ls", folder)
