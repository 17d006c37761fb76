"""Token counts without a tokenizer, which no server offers.

Kinds of characters have prices, as do the seams between kinds at which tokenizers start a new
token. The prices lean high: they cover SmolLM2, whose small vocabulary spends two tokens on a
Chinese character where Qwen spends 0.7. An `Estimator` learns what the model at hand really spends.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

# The kind of each byte of UTF-8. A character beyond ASCII counts once, by its first byte.
_KINDS = (
    b"".join(
        b"a" if c.islower() else b"A" if c.isupper() else b"0" if c.isdigit() else
        b" " if c == " " else b"." if c.isprintable() else b"\n"
        for c in map(chr, range(0x80))
    )
    + b"-" * 0x40  # continuation bytes
    + b"2" * 0x20  # accents, Greek, Cyrillic, Arabic
    + b"333HHHHHHHKKKK3H"  # symbols and Indic scripts; Chinese and Japanese; Korean
    + b"4" * 0x10  # emoji
)  # fmt: skip

# In hundredths of a token.
_PRICES = {
    "ascii": {b"a": 28, b"A": 65, b"0": 105, b".": 20, b"\n": 100, b"  ": 6}
    | {b" .": 100, b".a": 95, b"aA": 130, b" 0": 100, b"0.": 90, b"0a": 95},
    "other": {b"H": 220, b"2": 110, b"3": 160, b"K": 280, b"4": 370},
}
_MIN_RATIO = {"ascii": 0.6, "other": 0.2}  # below any real tokenizer's
_MAX_RATIO = 2.0
_MARGIN = 1.05
_MESSAGE_TOKENS, _TEMPLATE_TOKENS = 5, 30
_MIN_SAMPLE = 100  # tokens: in less text, the template would outweigh the ratio


class Estimator:
    """Real tokens over priced ones, kept apart for ASCII and the rest, where models differ most."""

    def __init__(self, state: Mapping[str, Any] | None = None) -> None:
        self._ratios: dict[str, float] = {group: (state or {}).get(group, 1.0) for group in _PRICES}

    def count(self, text: str) -> int:
        """The tokens of `text` alone, without a template's."""
        return math.ceil(sum(cost * self._ratios[group] for group, cost in _costs(text).items()))

    def learn(self, texts: Sequence[str], real_tokens: int) -> None:
        """Takes a server's count for a prompt whose messages were `texts`."""
        costs = _costs("".join(texts))
        # A server that truncates, or leaves out cached tokens, reports less than can be true.
        if real_tokens < sum(cost * _MIN_RATIO[group] for group, cost in costs.items()):
            return
        # One count corrects one ratio: that of the other scripts, if there is enough of them.
        group, rest = (
            ("other", "ascii") if costs["other"] > costs["ascii"] / 3 else ("ascii", "other")
        )
        if costs[group] >= _MIN_SAMPLE:
            tokens = (real_tokens - _TEMPLATE_TOKENS - _MESSAGE_TOKENS * len(texts)) * _MARGIN
            ratio = (tokens - costs[rest] * self._ratios[rest]) / costs[group]
            self._ratios[group] = min(max(ratio, _MIN_RATIO[group]), _MAX_RATIO)

    def state(self) -> dict[str, Any]:
        """JSON for the constructor."""
        return dict(self._ratios)


def _costs(text: str) -> dict[str, float]:
    kinds = text.encode("utf-8", "surrogatepass").translate(_KINDS)
    return {
        group: sum(kinds.count(kind) * price for kind, price in prices.items()) / 100
        for group, prices in _PRICES.items()
    }
