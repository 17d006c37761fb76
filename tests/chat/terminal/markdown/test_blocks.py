import pytest

from chat.terminal.cells import width
from chat.text.code_blocks import code_blocks
from tests.chat.terminal.markdown.support import (
    BOLD,
    FAINT,
    GREEN,
    MAGENTA,
    RED,
    STYLE,
    drawn,
    having,
    shown,
)


def test_line_breaks_stay_and_blank_lines_collapse():
    assert shown("\n\none  \ntwo\n\n\n\nthree\n\n") == ["one", "two", "", "three"]


def test_windows_line_ends_and_a_byte_order_mark_change_nothing():
    text = "# Title\n\n- a\n\n```sh\nls\n```\n| a |\n|---|\n| b |\n"
    assert drawn("\ufeff" + text.replace("\n", "\r\n")) == drawn(text)


def test_headings():
    rows = drawn("text\n# One #\nTwo\n---\n###### C#")
    assert having(BOLD, rows) == ["One", "Two", "C#"]
    assert shown("text\n## One\nmore") == ["text", "", "One", "more"]


def test_dashes_under_a_sentence_are_a_rule():
    assert shown("Done.\n---\nNext", 5) == ["Done.", "", "┄" * 5, "", "Next"]


def test_a_list_indented_by_four_spaces_is_no_code():
    assert shown("Steps:\n    - a\n    - b\n\n    - c") == ["Steps:", "• a", "• b", "", "• c"]


def test_a_typed_bullet_hangs_too():
    assert shown("• one two\n- [ ]", 6) == ["• one", "  two", "☐"]


def test_a_fence_opened_at_the_end_of_a_sentence():
    text = "1. Try: ```python\n   # note\n   f(*a)\n   ```\n**Done**"
    assert shown(text) == ["1. Try:", "╭─ python", "# note", "f(*a)", "╰─", "Done"]
    assert code_blocks(text) == ["# note\nf(*a)"]


def test_lists_hang_and_keep_their_numbers():
    text = (
        "9. nine is a long item\n10. ten\n  - two spaces nest\n    - deeper\n\n    more\n7) seven"
    )
    assert shown(text, 20) == [
        "9. nine is a long",
        "   item",
        "10. ten",
        "    • two spaces",
        "      nest",
        "      ◦ deeper",
        "",
        "      more",
        "7) seven",
    ]


def test_tasks_and_empty_items():
    assert shown("- [ ] a\n- [X] b\n1. [x] c\n2.\n-") == ["☐ a", "✓ b", "1. ✓ c", "2.", "•"]


def test_quotes_keep_their_bar_on_every_row():
    assert shown("> one two three\n>\n> > in\n> - a\n\nout", 12) == [
        "│ one two",
        "│ three",
        "│",
        "│ │ in",
        "│ • a",
        "",
        "out",
    ]


def test_deep_lists_leave_room_for_text_in_a_narrow_terminal():
    rows = shown("".join(f"{'   ' * n}{n + 11}. word\n" for n in range(8)), 10)
    assert max(map(width, rows)) <= 10
    assert " ".join(rows).split() == [w for n in range(8) for w in (f"{n + 11}.", "word")]


HEREDOC = ["cat <<-EOF", "\tone  ", "", "  " + "long " * 30, "EOF"]


@pytest.mark.parametrize(
    ("lead", "fence", "code"),
    [("", "", ""), ("1. Run:\n", "   ", "   "), ("1. Run:\n", "   ", ""), ("> Run:\n", "> ", "> ")],
)
def test_code_is_never_wrapped_padded_or_indented(lead, fence, code):
    body = "".join(f"{code}{line}\n" for line in HEREDOC)
    text = f"{lead}{fence}```bash\n{body}{fence}```\nafter"
    assert shown(text, 20)[-8:] == ["╭─ bash", *HEREDOC, "╰─", "after"]
    assert code_blocks(text) == ["\n".join(HEREDOC)]


@pytest.mark.parametrize(
    ("text", "blocks"),
    [
        ("````\n```\na\n```\n````", ["```\na\n```"]),
        ("~~~\n```\n~~~\n```py\ncut off\n", ["```", "cut off"]),
        ("```markdown\n# A\n```sh\nls\n```\nb\n```\nc", ["# A\n```sh\nls\n```\nb"]),
        ("```\n    ```\n```", ["    ```"]),
        ("text\n\n    a\n\n      b\n\ntext\n    not code", ["a\n\n  b"]),
        ("- ```py\n  if a:\n      b\n  ```", ["if a:\n    b"]),
        ("```one line``` and `this`", []),
        ("```\r\n\x1b[0m\r\n```", ["\x1b[0m"]),
    ],
)
def test_code_blocks_are_those_on_screen(text, blocks):
    assert code_blocks(text) == blocks
    assert sum(row.startswith("╭─") for row in shown(text)) == len(blocks)


@pytest.mark.parametrize(
    ("language", "opening", "closing", "keyword", "look"),
    [
        ("python", 'x = """', '"""', "return", GREEN),
        ("python", '    """Docs', '    """', "return", GREEN),
        ("js", "let x = `", "`;", "return", GREEN),
        ("js", "/* a", "*/", "return", FAINT),
        ("c", "/*", "*/", "return", FAINT),
        ("go", "x := `", "`", "return", GREEN),
        ("Bash", "cat <<'END'", "END", "while", GREEN),
        ("sql", "/*", "*/", "select", FAINT),
    ],
)
def test_long_strings_and_comments_keep_their_colour(language, opening, closing, keyword, look):
    inside = f"{keyword} it's\n\n" * 40
    rows = drawn(f"```{language}\n{opening}\n{inside}{closing}\n{keyword} 1\n```")
    assert having(look, rows).count(f"{keyword} it's") == 40
    assert having(MAGENTA, rows[-2:]) == [keyword]


def test_a_diff_is_red_and_green():
    rows = drawn("```diff\n-old\n+new\n```")
    assert (having(RED, rows), having(GREEN, rows)) == (["-old"], ["+new"])


@pytest.mark.parametrize("language", ["", "no-such-language", "text"])
def test_a_language_is_never_guessed(language):
    assert drawn(f"```{language}\nimport os\n```")[1] == "import os"


def test_only_the_terminals_own_colours_are_used_and_no_background():
    text = "# A\n`x` [a](b) ~~c~~\n- d\n```python\n@e\ndef f(): return 'g', 1 # h\n```"
    codes = set(";".join(STYLE.findall("".join(drawn(text)))).split(";"))
    assert codes - {"0", "1", "2", "3", "4", "9"} == {"32", "35", "36", "94"}


def test_a_table_is_aligned_in_cells():
    assert shown("| Name | n | c |\n|:--|--:|:-:|\n| 中文字 | 100 | abc |\n| **b** | 2 |") == [
        "Name      n   c",
        "──────  ───  ───",
        "中文字  100  abc",
        "b         2",
    ]


@pytest.mark.parametrize(
    ("row", "lines"),
    [
        ("| `a|b` | c |", ["a|b c"]),
        (r"| a\|b | `c\|d` |", ["a|b c|d"]),
        ("| $|x|$ | c |", ["|x| c"]),
        ("| $5 | $6 |", ["$5 $6"]),
        ("| ` | ` |", ["` `"]),
        ("| a | b | c | d |", ["a b | c | d"]),
        ("| a<br>b | c<BR/>`<br>` |", ["a c", "b <br>"]),
        ("a | b", ["a b"]),
    ],
)
def test_cells_lose_nothing(row, lines):
    assert [" ".join(line.split()) for line in shown(f"x | y\n--- | ---\n{row}")[2:]] == lines


@pytest.mark.parametrize("cells", [10, 20, 30])
@pytest.mark.parametrize(
    "long",
    ["这是一个很长很长的中文单元格内容需要折行来显示", "/usr/local/share/ollark/some/file.txt"],
)
def test_long_cells_fold(long, cells):
    rows = shown(f"| k | v |\n|---|---|\n| 1 | {long} |", cells)
    assert max(map(width, rows)) <= cells
    assert long in "".join("".join(rows).split())


@pytest.mark.parametrize(
    "divider", ["|---+---|", "|——|——|", "| – | – |", "|-|-||", "|-|-|\n|---|---|"]
)
def test_a_divider_as_models_miswrite_it(divider):
    assert shown(f"| a | b |\n{divider}\n| 1 | - |") == ["a  b", "─  ─", "1  -"]


def test_a_drawn_box_stays_as_it_is():
    box = ["+---+---+", "| a | b |", "+---+---+", "| 1 | 2 |", "+---+---+"]
    assert shown("\n".join(box)) == box


def test_columns_that_cannot_fit_become_fields():
    text = "| first | second | third |\n|-|-|-|\n| a | b | c |\n| d | e | f |"
    assert shown(text, 12) == [
        *("first: a", "second: b", "third: c"),
        "─" * 12,
        *("first: d", "second: e", "third: f"),
    ]


def test_a_long_table_keeps_its_columns_unless_a_cell_outgrows_them():
    text = "| n | v |\n|-|-|\n" + "".join(f"| {n} | x |\n" for n in range(200))
    *rows, rule, last = shown(text + "| a much longer cell | x |")[2:]
    assert len({row.index("x") for row in rows}) == 1
    assert rule.startswith("─")
    assert last.startswith("a much longer cell ")


@pytest.mark.parametrize("length", [1, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 128, 5000])
@pytest.mark.parametrize("after", ["", "\n", "\nSo **that** is it.\n```sh\nls\n```"])
def test_a_closing_fence_glued_to_the_code(length, after):
    code = f"```python\nx = 1\nf({'a' * length})"
    assert drawn(f"{code}```{after}") == drawn(f"{code}\n```{after}")
    assert code_blocks(f"{code}```{after}") == code_blocks(f"{code}\n```{after}")


@pytest.mark.parametrize(
    "line",
    ["# strip the ```", 's = """```', "s = '''```", "a```b```", "f(````", "a" * 61 + "```b"],
)
def test_a_fence_that_is_part_of_the_code(line):
    text = f"```\n{line}\n**x**\n```"
    assert shown(text)[1:3] == [line, "**x**"]
    assert code_blocks(text) == [f"{line}\n**x**"]
