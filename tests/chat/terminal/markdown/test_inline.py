import pytest

from tests.chat.terminal.markdown.support import (
    BOLD,
    CYAN,
    ITALIC,
    STRUCK,
    UNDERLINE,
    bare,
    drawn,
    having,
    shown,
)

VERBATIM = r"""
Use List<String> if 0<a or b>1
<think>hidden?</think> and <br> and <!-- a comment -->
2*3*4 and a*b*c and 2 * 3 * 4 and (a+b)*(c+d)*e
x**2 + y**2 and (a+b)**2 + (c+d)**2 and 2**3**4
f(*args, **kwargs) and g(*a,*b) and int *p, *q
SELECT COUNT(*) FROM a UNION SELECT COUNT(*) FROM b
src/*.py and lib/*.js and *.txt,*.md and **/build/** and a/**/b c/**/d
(.*)foo(.*) and .*bar.* and /* a comment */
__init__.py and __main__ and a_b_c and _private_name_ and 变量_a_值
arr[i] and m[i][j] and [/INST] and [bold]x[/bold] and handlers[name](event)
:smile: and ~/a ~/b and 1~2~3 and ____
C:\Users\_me\*.txt and \\server\share\$x and dir\*.py
\d+\.\d+ and \(\w+\) and \(.*\) and \[1\] and \(foo\) and a\\b and \n
$5 and $10, or $5-$10, or 5$ and 6$, or 5 $ - 6 $
$HOME/$USER and ${A}/${B} and $(a)$(b) and '$','$'
体积=长*宽*高
+ 34
* * * * * /usr/bin/job
* */2 * * * job
$2\frac{1}{2}$ and ${x^2}^3$
价格$5，折扣后3$
from $$ to $$$
a $ or $ b
AT&T &nope; a&b=c &#10; &#9999999;
a lone ` and a lone ** and a lone [
#hashtag and C#
>= 5 items
>>> print(1)
a | b
note[^1] and [text][ref]
[^1]: The footnote.
[ref]: https://example.com/a_b_c "Title"
https://example.com/__a__/*b*/c_(d)_e?x=1&copy=2
ends with a backslash \
$\begin{matrix} a_1 & b_1 \\ c_1 & *d* \end{matrix}$
\(\unknown{a_1}\, b_2\) and $2^10$ and \(\sqrt[3]{x}\) and \(v_max = 1\)
""".strip().splitlines()


@pytest.mark.parametrize("text", VERBATIM)
def test_text_that_only_looks_like_markup_is_kept(text):
    assert shown(text, 200) == [text]


@pytest.mark.parametrize(
    ("text", "plain", "code", "stretches"),
    [
        ("**注意：**这是重点", "注意：这是重点", BOLD, ["注意："]),
        ("这是**“重点”**内容", "这是“重点”内容", BOLD, ["“重点”"]),
        ("用Python**（推荐）**或**Go**写", "用Python（推荐）或Go写", BOLD, ["（推荐）", "Go"]),
        ("共**3**个，**50%**的", "共3个，50%的", BOLD, ["3", "50%"]),
        ("注：*斜体*文字", "注：斜体文字", ITALIC, ["斜体"]),
        ("**Note:**text", "Note:text", BOLD, ["Note:"]),
        ("**H**yper**T**ext", "HyperText", BOLD, ["H", "T"]),
        ("__two words__ and _one_", "two words and one", BOLD, ["two words"]),
        ("***a** b* c", "a b c", ITALIC, ["a", " b"]),
        ("**a *b*** c", "a b c", BOLD, ["a ", "b"]),
        ("**2*3*4** and **__init__.py**", "2*3*4 and __init__.py", BOLD, ["2*3*4", "__init__.py"]),
        (r"**C:\Users\** x", "C:\\Users\\ x", BOLD, ["C:\\Users\\"]),
        ("**$5** or **$10**", "$5 or $10", BOLD, ["$5", "$10"]),
        ("**https://a.example/b**.", "https://a.example/b.", BOLD, ["https://a.example/b"]),
        ("~~gone~~ here", "gone here", STRUCK, ["gone"]),
        ("`*a* <b> \\*` and `` ` ``", "*a* <b> \\* and `", CYAN, ["*a* <b> \\*", "`"]),
        ("[docs](https://a.example/x_(y))", "docs (https://a.example/x_(y))", UNDERLINE, ["docs"]),
        (
            "[a.example](https://b.example)",
            "a.example (https://b.example)",
            UNDERLINE,
            ["a.example"],
        ),
        ("[http://a.b](http://a.b)", "http://a.b", UNDERLINE, ["http://a.b"]),
        ("<https://a.example>", "https://a.example", UNDERLINE, ["https://a.example"]),
        ("见https://a.example。", "见https://a.example。", UNDERLINE, ["https://a.example"]),
        ('![a cat](cat.png "Tom")', '▣ a cat (cat.png "Tom")', UNDERLINE, ["a cat"]),
        (r"\*not\* my\_name \$5", "*not* my_name $5", ITALIC, []),
        (r"1\. not a list\.", r"1. not a list\.", CYAN, []),
        ("&lt;b&gt; &amp;amp; &#42;a&#42;", "<b> &amp; *a*", ITALIC, []),
    ],
)
def test_markup(text, plain, code, stretches):
    rows = drawn(text)
    assert bare(rows) == [plain]
    assert having(code, rows) == stretches


@pytest.mark.parametrize(
    ("tex", "text"),
    [
        (r"\(a_1 + b\)", "a₁ + b"),
        (r"$\forall\, x$", "∀ x"),
        (r"$ E = mc^2 $", "E = mc²"),
        (r"\( F = mgh \)", "F = mgh"),
        (r"面积$S=\pi r^2$。", "面积S=πr²。"),
        (r"$$\sum_{i=1}^{n} i = \frac{n(n+1)}{2}$$", "∑ᵢ₌₁ⁿ i = n(n+1)/2"),
        ("\\[\nx = \\frac{-b \\pm \\sqrt{b^2 - 4ac}}{2a}\n\\]", "x = (-b ± √(b² - 4ac))/(2a)"),
        ("$$\na\n- b\n+ c\n$$", "a - b + c"),
        (r"$\frac{1}{2}mv^2$", "(1/2)mv²"),
        (r"$\sin \frac{x}{2}$", "sin (x/2)"),
        (r"$a / \frac{b}{c}$", "a / (b/c)"),
        (r"$\sqrt{2}x$", "√(2)x"),
        (r"$e^{i\pi}$ and $x_b y$", "e^(iπ) and x_b y"),
        (r"$O(n \log n)$", "O(n log n)"),
        (r"$90^\circ$, $5\,\text{km}$, $x \in \mathbb{R}$", "90°, 5 km, x ∈ ℝ"),
        (r"$\left( \frac{a}{b} \right)^2$", "( a/b )²"),
        (r"$\boxed{42}$", "[ 42 ]"),
        (r"$\frac{1}{n(n+1)}$, $\frac{1}{2(x+1)}$", "1/(n(n+1)), 1/(2(x+1))"),
        (r"$\sqrt{2(x+1)}$, $\sqrt{n!}$", "√(2(x+1)), √(n!)"),
        (r"$\frac{1}{f(x)}$, $\frac{1}{\sqrt{2}}$", "1/f(x), 1/√2"),
        (r"$\frac{1}{n}\sum x$, $\frac{1}{2}\text{kg}$", "(1/n)∑ x, (1/2)kg"),
        (r"$\frac{\text{路程}}{\text{时间}}$", "路程/时间"),
        (r"$\binom{n}{k}$ costs $x = \$5$", "C(n, k) costs x = $5"),
        (r"$A = \begin{bmatrix} 1 & 2 \\ 3 & 4 \end{bmatrix}$", "A = [1, 2; 3, 4]"),
        (r"$\begin{cases} x, & x > 0 \\ 0, & x \le 0 \end{cases}$", "{ x, x > 0; 0, x ≤ 0 }"),
    ],
)
def test_simple_maths_becomes_unicode(tex, text):
    assert shown(tex) == [text]


def test_a_derivation_has_a_row_for_each_step():
    lines = [
        "1. So",
        r"\[",
        r"\begin{aligned}",
        r"y &= x^2 \\[4pt]",
        "&= 4",
        r"\end{aligned}",
        r"\]",
    ]
    assert shown("\n   ".join(lines)) == ["1. So", "   y = x²", "   = 4"]


def test_emphasis_goes_on_over_lines_but_not_paragraphs():
    assert having(BOLD, drawn("**one\ntwo**")) == ["one", "two"]
    assert shown("**one\n\ntwo**") == ["**one", "", "two**"]


@pytest.mark.parametrize("shift", range(64))
def test_markup_is_the_same_wherever_it_falls_in_a_long_paragraph(shift):
    text = (
        r"**a *b* c** `d  e` [f g](https://h.example/i_j) \(k_1 + \alpha\) &amp; 2*3*4 __init__ "
        r"<https://l.example/a/long/path/to/some/page> C:\m\_n 这是**“重点”**内容 $x^2$ $5 ~~o~~"
    )
    lead = "w" * (shift + 1) + " "
    assert drawn(lead + text + " end" * 20, 400) == [lead + drawn(text, 400)[0] + " end" * 20]


@pytest.mark.parametrize("wrapper", ["{}", "`{}`", "# {}", "```{0}\n{0}\n```", "|{0}|\n|-|\n|{0}|"])
def test_control_codes_are_shown_and_never_sent(wrapper):
    text = "\n".join(shown(wrapper.format("a\x1b[31mb\x07\r\u202e\x9bc")))
    assert "a␛[31mb␇␍<U+202E><U+009B>c" in text
    assert text.replace("\n", "").isprintable()


def test_control_codes_spelled_as_entities_are_shown_too():
    assert shown("&#x202e;&#27;[2J&rlm;&#xd800;") == ["<U+202E>␛[2J<U+200F><U+D800>"]


def test_without_colour_marks_stand_in_for_it():
    text = "## Title\n**bold** ~~gone~~ `code`"
    assert shown(text, color=False) == ["## Title", "bold gone `code`"]
