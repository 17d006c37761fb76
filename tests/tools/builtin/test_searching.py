import os
import subprocess

import pytest

from tests.tools.conftest import SECRET, worded, write

pytestmark = pytest.mark.anyio


async def found(box, **arguments):
    return (await box.call("search_files", **arguments)).output.splitlines()


async def test_listing_a_folder(box, work):
    write(work, {"b.txt": "12345", "src/a.py": "", ".git/HEAD": ""})
    result = await box.call("search_files")
    assert (result.output, result.form) == ("src/\nb.txt (5 B)", "list")
    assert worded(result.summary) == "Listed project/ · 2 items"
    assert await found(box, path="src", glob=".") == ["src/a.py (0 B)"]


async def test_names_and_contents(box, work):
    write(work, {"budget.md": "", "src/a.py": "x\n\n  Budget = f(1)\nbudget\n", "b.js": "budget"})
    in_python = ["src/a.py:3: Budget = f(1)", "src/a.py:4: budget"]
    assert await found(box, pattern="budget") == ["b.js:1: budget", "budget.md (0 B)", *in_python]
    assert await found(box, pattern="budget", glob="**/*.{py,ts}") == in_python
    assert await found(box, pattern="^budget$", path="src/a.py") == in_python[1:]
    assert await found(box, pattern="f(1)") == await found(box, pattern="f(") == in_python[:1]
    assert await found(box, pattern="*.js") == ["b.js (6 B)"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "gb18030"])
async def test_contents_in_any_encoding(box, work, encoding):
    write(
        work,
        {
            "a": "The first line of it\r\n系统状态正常\r\n".encode(encoding),
            "b": "系统".encode() + b"\0\1",
        },
    )
    assert await found(box, pattern="^系统.*正常$") == ["a:2: 系统状态正常"]


async def test_what_is_ignored_is_what_git_ignores(box, work):
    subprocess.run(["git", "init", "-q", "--template="], check=True)
    rules = {
        ".gitignore": "*.log\r\n!keep.log\r\n/build/\r\ndocs/**/tmp\r\nbad\\\r\n",
        "sub/.gitignore": "!sub.log\nlocal/\n",
        ".git/info/exclude": "mine\n",
    }
    names = "a.log keep.log build/x sub/build/x sub/sub.log sub/b.log sub/local/x local/x mine"
    write(work, rules | dict.fromkeys([*names.split(), "docs/a/b/tmp", "docs/tmp2"], "needle"))
    by_git = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], text=True)
    expected = sorted(f"{name}:1: needle" for name in by_git.split() if ".gitignore" not in name)
    assert sorted(await found(box, pattern="needle")) == expected
    below = [line for line in expected if line.startswith("sub/")]
    assert sorted(await found(box, pattern="needle", path="sub")) == below
    assert await found(box, pattern="needle", path="build") == ["build/x:1: needle"]


async def test_catastrophic_patterns_finish(box, work):
    write(work, {"a" * 200: "a" * 100_000 + "!", ".gitignore": "*a" * 30 + "b"})
    assert await found(box, pattern="(a+)+b$", path=".", glob="a*") == []
    assert await found(box, glob="*a" * 30 + "c") == []


async def test_many_matches_are_cut_with_advice(box, work):
    write(work, {f"{n:03}": "needle\n" * 30 for n in range(50)})
    result = await box.call("search_files", pattern="needle", budget=1000)
    assert "000: … 30 in all\n001:1: needle" in result.content
    assert result.content.startswith("1500 matching lines in 50 files:\n")
    assert "narrow the pattern" in result.content
    assert "narrow" not in result.output


async def test_a_match_in_a_long_line_is_shown_with_its_surroundings(box, work):
    write(work, {"a": "字" * 9000 + "needle" + "字" * 9000})
    [line] = await found(box, pattern="needle")
    assert "字needle字" in line
    assert len(line) < 200


async def test_a_name_that_is_not_utf8_and_a_looping_link_do_no_harm(box, work):
    write(work, {os.fsdecode(b"\xff.txt"): "needle", ".gitignore": "*.log"})
    (work / "loop").symlink_to(work)
    assert await found(box, pattern="needle") == ["?.txt:1: needle"]


async def test_a_double_star_stands_for_whole_folders(box, work):
    write(work, dict.fromkeys(["a/test.py", "a/b/test.py", "a/mytest.py"], ""))
    for glob in ("**/test.py", "a/**/test.py"):
        assert (await box.call("search_files", glob=glob)).output.split()[::3] == [
            "a/test.py",
            "a/b/test.py",
        ]


async def test_an_unknown_encoding_hides_neither_matches_nor_ignore_rules(box, work):
    comment = "# 測試\n".encode("big5")
    write(work, {".gitignore": comment + b"b\n", "a": comment + b"needle", "b": "needle"})
    result = await box.call("search_files", pattern="needle")
    assert result.output == "a:2: needle"
    assert "Guessed the encoding" in result.content


async def test_a_file_with_more_matches_says_how_to_get_them(box, work):
    write(work, {"log": "needle\n" * 30})
    assert "give it as path" in (await box.call("search_files", pattern="needle")).content


@pytest.mark.parametrize("pattern", ["*args", "**kwargs", "*ptr++", "*.log", "kwargs):\n    *ptr"])
async def test_a_pattern_with_a_star_or_a_line_break_is_found_as_text(box, work, pattern):
    write(work, {"a.py": "def f(*args, **kwargs):\n    *ptr++ # *.log\n"})
    [line] = await found(box, pattern=pattern)
    assert pattern.partition("\n")[0] in line


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ({"glob": "{src,lib}/*.{js,ts}"}, "lib/b.ts src/a.js"),
        ({"glob": "*.{js, {t,x}s}"}, "c.js lib/b.ts src/a.js"),
        ({"glob": "*.ts,*.py"}, "test_d.py lib/b.ts"),
        ({"glob": "src/*.js", "path": "src"}, "src/a.js"),
        ({"glob": "lib/"}, "lib/b.ts"),
        ({"glob": "[id].tsx"}, "src/[id].tsx"),
        ({"glob": "!*.{js,tsx}", "pattern": "[.]"}, "test_d.py lib/b.ts"),
        ({"pattern": "test_*.py"}, "test_d.py"),
        ({"pattern": "*", "path": "lib"}, "lib/b.ts"),
    ],
)
async def test_globs(box, work, arguments, names):
    write(work, dict.fromkeys(["src/a.js", "src/[id].tsx", "lib/b.ts", "c.js", "test_d.py"], ""))
    assert [line.split()[0] for line in await found(box, **arguments)] == names.split()


async def test_a_glob_with_endless_choices_is_refused(box):
    assert "too many" in (await box.call("search_files", glob="{a,b}" * 40)).content


@pytest.mark.parametrize(
    ("arguments", "heading"),
    [
        ({"pattern": "error", "path": "a.log"}, "17 matching lines in 1 file:"),
        ({"pattern": "^", "path": "a.log"}, "34 matching lines in 1 file:"),
        ({"pattern": "^$"}, "0 matches."),
        ({"pattern": "error"}, "17 matching lines in 1 file, 1 matching name:"),
        ({"glob": "*.log"}, "1 file:"),
        ({}, "1 file, 1 folder:"),
    ],
)
async def test_results_start_with_the_exact_count(box, work, arguments, heading):
    write(work, {"a.log": "error, error\nfine\n" * 17, "docs/errors.md": ""})
    assert (await box.call("search_files", budget=200, **arguments)).content.startswith(heading)


async def test_definitions_come_first_when_results_are_cut(box, work):
    write(work, {f"a{n}.py": "load(1)\n    load=2,\n" * 9 for n in range(9)})
    write(work, {"z.py": "load()\n" * 30 + "def test_load():\nload = 1\nasync def load():\n"})
    assert (await found(box, pattern="load", budget=400))[:3] == [
        "z.py:33: async def load():",
        "z.py:32: load = 1",
        "z.py:31: def test_load():",
    ]


@pytest.mark.parametrize(
    ("pattern", "first"),
    [
        ("Where are the retries of uploads limited?", "net.py:2: MAX_UPLOAD_RETRY = 3"),
        ("会议室的预订电话是多少", "b.md:2: 预订会议室请拨 8021"),
        ("the travel policies", "travel-policy.md (4 B)"),
    ],
)
async def test_a_question_falls_back_to_its_rarest_words(box, work, pattern, first):
    write(work, {"a.md": "the upload\n" * 40, "net.py": "x\nMAX_UPLOAD_RETRY = 3\n"})
    write(work, {"b.md": "电话坏了\n预订会议室请拨 8021\n", "travel-policy.md": "none"})
    result = await box.call("search_files", pattern=pattern)
    assert result.content.startswith("0 exact matches.")
    assert result.output.split("\n")[0] == first
    assert "no exact match" in worded(result.summary)


async def test_words_find_nothing_in_secrets(box, work):
    write(work, {"a": SECRET, ".env": "value"})
    assert await found(box, pattern="s3cr3t value please") == []


async def test_a_listing_ends_with_the_largest_files_below(box, work):
    write(work, {"a": "1", "b": "22", "c/d/e": "x" * 5000, "c/f": "333", ".env": "x" * 9000})
    ending = (await box.call("search_files")).content.split("\n")[-1]
    assert ending == "Largest files below it: c/d/e (5.0 KB), c/f (3 B), b (2 B)"
