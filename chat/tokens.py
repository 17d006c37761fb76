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

# In hundredths of a token, in the groups on which tokenizers differ independently.
_PRICES = (
    {b"a": 28, b"A": 65, b".": 20, b"\n": 100, b"  ": 6}
    | {b" .": 100, b".a": 95, b"aA": 130, b" 0": 100, b"0.": 90, b"0a": 95},
    {b"0": 105},
    {b"H": 220},
    {b"2": 110, b"3": 160, b"K": 280, b"4": 370},
)
_TOKENS_A_MESSAGE = 5

# What an estimator believes at first: a factor for each group of prices, then the tokens that a
# template adds to every prompt. Each factor and its doubt add up to 1.
_FIRST_GUESS = (0.875, 0.75, 0.5, 0.625, 30.0)
_FIRST_DOUBT = (0.125, 0.25, 0.5, 0.375, 60.0)
_LEAST_FACTOR = (0.6, 0.3, 0.2, 0.2, 0.0)  # below any real tokenizer: such a count is at fault
_MOST_FACTOR = (2.0, 1.2, 1.5, 2.0, 2000.0)
_NOISE = 0.04  # how far texts of one group differ from each other
_FORGETTING = 0.02


class Estimator:
    """A Kalman filter over the factors: a count corrects each as far as it bears on that one."""

    def __init__(self, state: Mapping[str, Any] | None = None) -> None:
        self._mean: list[float] = list(_FIRST_GUESS)
        self._covariance = _first_covariance()
        if state and len(state.get("mean", ())) == len(self._mean):
            self._mean, self._covariance = state["mean"], state["covariance"]

    def count(self, text: str) -> int:
        """The tokens of `text` alone, without a template's. High by as much as is in doubt."""
        hundredths = sum(
            cost * (self._mean[group] + math.sqrt(self._covariance[group][group]))
            for group, cost in enumerate(_costs(text))
        )
        return math.ceil(hundredths / 100)

    def learn(self, texts: Sequence[str], real_tokens: int) -> None:
        """Takes a server's count for a prompt whose messages were `texts`."""
        amounts = [*(cost / 100 for cost in _costs("".join(texts))), 1.0]
        measured = real_tokens - _TOKENS_A_MESSAGE * len(texts)
        # A server that truncates, or leaves out cached tokens, reports less than can be true.
        if real_tokens <= 0 or real_tokens < _dot(amounts, _LEAST_FACTOR):
            return
        covariance = [
            [now + _FORGETTING * (first - now) for now, first in zip(*rows, strict=True)]
            for rows in zip(self._covariance, _first_covariance(), strict=True)
        ]
        links = [_dot(row, amounts) for row in covariance]
        variance = _dot(links, amounts) + (_NOISE * real_tokens + len(texts) + 1) ** 2
        surprise = (measured - _dot(amounts, self._mean)) / variance
        self._mean = [
            min(max(mean + link * surprise, least), most)
            for mean, link, least, most in zip(
                self._mean, links, _LEAST_FACTOR, _MOST_FACTOR, strict=True
            )
        ]
        self._covariance = [
            [cell - link * other / variance for cell, other in zip(row, links, strict=True)]
            for row, link in zip(covariance, links, strict=True)
        ]

    def state(self) -> dict[str, Any]:
        """JSON for the constructor."""
        return {"mean": self._mean, "covariance": self._covariance}


def _costs(text: str) -> list[int]:
    kinds = text.encode("utf-8", "surrogatepass").translate(_KINDS)
    return [sum(kinds.count(kind) * price for kind, price in group.items()) for group in _PRICES]


def _first_covariance() -> list[list[float]]:
    places = range(len(_FIRST_DOUBT))
    return [[_FIRST_DOUBT[row] ** 2 * (row == column) for column in places] for row in places]


def _dot(left: Sequence[float], right: Sequence[float]) -> float:
    return sum(a * b for a, b in zip(left, right, strict=True))
