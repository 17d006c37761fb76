"""Simple TeX as Unicode. What cannot be written exactly on one line is left as it came."""

import re
import unicodedata


def _pairs(table: str) -> dict[str, str]:
    words = table.split()
    return dict(zip(words[::2], words[1::2], strict=True))


_SYMBOLS = _pairs("""
    alpha α beta β gamma γ delta δ epsilon ϵ varepsilon ε zeta ζ eta η theta θ vartheta ϑ iota ι
    kappa κ lambda λ mu μ nu ν xi ξ pi π rho ρ sigma σ tau τ upsilon υ phi ϕ varphi φ chi χ psi ψ
    omega ω Gamma Γ Delta Δ Theta Θ Lambda Λ Xi Ξ Pi Π Sigma Σ Phi Φ Psi Ψ Omega Ω
    infty ∞ partial ∂ nabla ∇ hbar ℏ ell ℓ emptyset ∅ varnothing ∅ forall ∀ exists ∃ neg ¬
    angle ∠ triangle △ prime ′ degree ° top ⊤ dagger † langle ⟨ rangle ⟩ lfloor ⌊ rfloor ⌋
    lceil ⌈ rceil ⌉ lvert | rvert | vert | Vert ‖ | ‖ { { } } % % $ $ & & # # _ _
""")
# These keep the spaces written around them.
_OPERATORS = _pairs("""
    times × cdot · div ÷ pm ± mp ∓ ast ∗ star ⋆ circ ∘ oplus ⊕ otimes ⊗ odot ⊙ le ≤ leq ≤ ge ≥
    geq ≥ leqslant ≤ geqslant ≥ lt < gt > ne ≠ neq ≠ ll ≪ gg ≫ approx ≈ sim ∼ simeq ≃ cong ≅
    equiv ≡ propto ∝ in ∈ notin ∉ subset ⊂ subseteq ⊆ supset ⊃ supseteq ⊇ cup ∪ cap ∩ setminus ∖
    land ∧ wedge ∧ lor ∨ vee ∨ perp ⊥ parallel ∥ mid | to → rightarrow → leftarrow ← gets ←
    leftrightarrow ↔ Rightarrow ⇒ Leftarrow ⇐ Leftrightarrow ⇔ implies ⇒ iff ⇔ mapsto ↦
    longrightarrow → uparrow ↑ downarrow ↓ therefore ∴ because ∵ sum ∑ prod ∏ int ∫ iint ∬ oint ∮
    dots … ldots … cdots ⋯ bmod mod mod mod
""")
_FUNCTIONS = re.compile(
    r"(?:arc)?(?:sin|cos|tan|cot)h?|sec|csc|log|ln|lg|exp|lim|min|max|sup|inf|det|dim|gcd|arg|Pr"
)
_SPACES = {",": " ", ";": " ", ":": " ", " ": " ", "quad": "  ", "qquad": "  ", "!": ""}
_SIZES = re.compile(r"left|right|[bB]igg?[lr]?|displaystyle|limits")
_FONTS = ("mathrm", "mathbf", "mathit", "mathsf", "boldsymbol", "operatorname")
_ALPHABETS = {"mathbb": _pairs("R ℝ N ℕ Z ℤ Q ℚ C ℂ P ℙ E 𝔼"), "mathcal": _pairs("L ℒ O 𝒪 N 𝒩")}
_ACCENTS = _pairs("hat \u0302 bar \u0304 overline \u0305 tilde \u0303 dot \u0307 vec \u20d7")
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ᵃᵇᶜᵈᵉʰⁱʲᵏᵐⁿᵖᵗˣʸᵀ°′ᵀ*†"
_LOWERED = "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜₓ"
_SCRIPTS = {
    "^": dict(zip("0123456789+-=()abcdehijkmnptxyT∘′⊤*†", _RAISED, strict=True)),
    "_": dict(zip("0123456789+-=()aehijklmnoprstx", _LOWERED, strict=True)),
}
_TOKEN = re.compile(r"\\(?:text(?:bf|it|rm)?|mbox) ?\{[^{}\\]*\}|\\[A-Za-z]+|\\.|\s+|.", re.S)
_ONE_TERM = re.compile(
    rf"(?:√?[0-9.]+|[d∂Δ√]?[^\W\d_]|∞|[一-鿿]+)[{_RAISED}{_LOWERED}]*|[fghpP√]?\([^()]*\)"
)
_PRODUCT = re.compile(r"\w?\([^()]*\)|\w!")  # clear above a fraction's bar, but not below it
_LARGE_OPERATORS = ("sum", "prod", "int", "iint", "oint")
_ENVIRONMENT = re.compile(r"\\begin\{([a-z]+\*?)\}(.*?)\\end\{\1\}", re.S)
_STEPS = ("aligned", "align", "gathered", "gather", "split", "equation")
_BRACKETS = {"bmatrix": ("[", "]"), "pmatrix": ("(", ")"), "cases": ("\\{ ", " \\}")}
_MAX_DEPTH = 12

_SURELY_TEX = re.compile(r"\\[A-Za-z]{2}|[_^]\{")
_NEVER_MATHS = re.compile(r"[`\"\u2e80-\uffff]|\*\*|\.[*+]|^[,;:./)]|[-+*/=,;:(]$|^\W*$")
_WORDS = re.compile(r"[a-z]{3}|[A-Za-z]{2} +\w|\w +[A-Za-z]{2}")


class _NotSimple(Exception):
    pass


def is_formula(opening: str, tex: str, before: str, after: str) -> bool:
    """Tells maths from prices, shell variables, citations and patterns between the same marks."""
    is_padded = tex.startswith(" ")
    if opening[0] == "$" and "$" in (before[-1:], after):
        return False
    # $5 and $10, $HOME/$USER, $(a)$(b), 5$ or 6$, 5 $ - 6 $
    if opening == "$" and (
        re.search("[0-9A-Za-z{]", before[-1:] + after)
        or (tex.startswith("(") and after == "(")
        or is_padded != tex.endswith(" ")
        or (is_padded and before[:1].isdigit())
    ):
        return False
    if _SURELY_TEX.search(tex):
        return True
    tex = tex.strip()
    if _NEVER_MATHS.search(tex):
        return False
    if opening != "$" and re.search("[=^]", tex):
        return True
    if opening == "\\[":  # \[1\]
        return " " in tex and not _WORDS.search(tex)
    return not (_WORDS.search(tex) or (is_padded and tex.isalpha() and tex.islower() and tex[1:]))


def to_unicode(tex: str) -> str | None:
    """One line, or a line for each step of a derivation."""
    tex = tex.strip()
    whole = _ENVIRONMENT.fullmatch(tex)
    is_steps = whole and whole[1].rstrip("*") in _STEPS
    steps = _rows(whole[2].replace("&", "")) if whole and is_steps else [tex]
    try:
        lines = [_line(_ENVIRONMENT.sub(_bracketed, step)) for step in steps]
    except (_NotSimple, IndexError):  # the second: it ended where an argument or a brace was due
        return None
    return "\n".join(lines) or None


def _line(tex: str) -> str:
    tokens = _TOKEN.findall(tex)[::-1]  # taken from the end
    return re.sub(" {3,}", "  ", _sequence(tokens, 0)).strip()


def _rows(tex: str) -> list[str]:
    return [row.strip() for row in re.split(r"\\\\(?:\[[0-9.]+[a-z]{2}\])?", tex) if row.strip()]


def _bracketed(environment: re.Match[str]) -> str:
    """A matrix as [1, 2; 3, 4], and cases likewise."""
    if environment[1] not in _BRACKETS:
        raise _NotSimple
    opening, closing = _BRACKETS[environment[1]]
    rows = (
        ", ".join(cell.strip().removesuffix(",") for cell in row.split("&"))
        for row in _rows(environment[2])
    )
    return opening + "; ".join(rows) + closing


def _sequence(tokens: list[str], depth: int) -> str:
    """Up to the end, or inside braces up to the one that closes them."""
    text = ""
    while tokens[-1] != "}" if depth else tokens:
        token = tokens[-1]
        part = _term(tokens, depth)
        if token.endswith("frac"):
            # 1/2x would read as something else.
            before = text.rstrip()[-1:]
            if before.isdecimal() and re.fullmatch("[0-9]+/[0-9]+", part):
                raise _NotSimple  # two and a half, or two times a half
            if _operand_follows(tokens) or before.isalnum() or before in ("/", "÷", ")"):
                part = f"({part})"
        elif token == "\\sqrt" and _operand_follows(tokens) and not part.endswith(")"):
            part = f"{part[0]}({part[1:]})"
        elif token == "^" and text.endswith(tuple(_RAISED)):  # {x^2}^3 is not x²³
            raise _NotSimple
        elif token in _SCRIPTS and part.startswith(token) and tokens and tokens[-1].isalnum():
            part += " "
        elif token[0] == "\\" and _FUNCTIONS.fullmatch(token[1:]) and text[-1:].isalnum():
            part = " " + part
        text += "" if part == " " == text[-1:] else part
    return text


def _term(tokens: list[str], depth: int) -> str:
    if depth > _MAX_DEPTH:
        raise _NotSimple
    token = tokens.pop()
    if token == "{":
        text = _sequence(tokens, depth + 1)
        tokens.pop()
        return text
    if token in _SCRIPTS:
        script, small = _argument(tokens, depth), _SCRIPTS[token]
        if all(char in small for char in script.replace(" ", "")):
            return "".join(small[char] for char in script.replace(" ", ""))
        return token + (script if len(script) == 1 else f"({script})")
    if token in ("}", "&", "\\"):
        raise _NotSimple
    if token.isspace() or token == "~":
        return " "
    return _command(token[1:], tokens, depth) if token[0] == "\\" else token


def _command(name: str, tokens: list[str], depth: int) -> str:
    if name in _SYMBOLS:
        # The space that ends a command's name is no gap: \pi r is πr.
        if name.isalpha() and len(tokens) > 1 and tokens[-1] == " " and tokens[-2].isalnum():
            tokens.pop()
        return _SYMBOLS[name]
    if name in _OPERATORS or name in _SPACES:
        return _OPERATORS.get(name) or _SPACES[name]
    if _FUNCTIONS.fullmatch(name):
        return name + " " * (bool(tokens) and tokens[-1][0] in "\\{" and tokens[-1] != "\\left")
    if _SIZES.fullmatch(name):
        if tokens[-1] == ".":
            tokens.pop()
        return ""
    if len(name) > 1 and name.endswith("}"):
        return name[name.index("{") + 1 : -1].replace("\n", " ")
    first = _argument(tokens, depth)
    if name in ("frac", "dfrac", "tfrac"):
        above = first if _PRODUCT.fullmatch(first) else _grouped(first)
        return f"{above}/{_grouped(_argument(tokens, depth))}"
    if name == "binom":
        return f"C({first}, {_argument(tokens, depth)})"
    if name == "sqrt" and first != "[":
        return "√" + _grouped(first)
    if name in _FONTS:
        return first
    if name == "boxed":
        return f"[ {first} ]"
    if name == "pmod":
        return f"(mod {first})"
    if name in _ACCENTS and len(first) == 1:
        return unicodedata.normalize("NFC", first + _ACCENTS[name])
    if name == "overline" and first.isalnum():
        return "".join(char + _ACCENTS[name] for char in first)
    if first in _ALPHABETS.get(name, ()):
        return _ALPHABETS[name][first]
    raise _NotSimple


def _argument(tokens: list[str], depth: int) -> str:
    if tokens[-1].isspace():
        tokens.pop()
    # TeX takes only one character of 2^10 or v_max, which is not what their writer meant.
    if re.match("[0-9]{2}|[A-Za-z][A-Za-z0-9]{2}", "".join(tokens[:-4:-1])):
        raise _NotSimple
    if tokens[-1] in ("(", ")", "-", "+", "^", "_") or not (
        text := _term(tokens, depth + 1).strip()
    ):
        raise _NotSimple
    return text


def _grouped(text: str) -> str:
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def _operand_follows(tokens: list[str]) -> bool:
    token = next((token for token in reversed(tokens) if not token.isspace()), "")
    if token.startswith("\\"):
        name = token[1:]
        is_gap = name in _OPERATORS or name in ("quad", "qquad", "}") or name.startswith("right")
        return name in _LARGE_OPERATORS or not is_gap
    return token.isalnum() or token in ("(", "[", "{", "^", "!", "|")
