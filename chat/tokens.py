"""Token counts without a tokenizer."""

from collections.abc import Mapping, Sequence
from typing import Any


def estimate(text: str) -> int:
    return (len(text.encode("utf-8", "replace")) * 2 - len(text) + 2) // 3


def fits_in(text: str, tokens: int) -> int:
    """The length of the longest prefix that is estimated at no more than `tokens`."""
    from bisect import bisect_right

    lengths = range(1, len(text) + 1)
    return bisect_right(lengths, tokens, key=lambda length: estimate(text[:length]))


class Estimator:
    def __init__(self, state: Mapping[str, Any] | None = None) -> None:
        self._scale = float((state or {}).get("scale", 1))

    def count(self, text: str) -> int:
        return round(estimate(text) * self._scale) + 5

    def learn(self, texts: Sequence[str], real_tokens: int) -> None:
        if real_tokens > 5 * len(texts) and (guess := sum(map(estimate, texts))):
            self._scale = (real_tokens - 5 * len(texts)) / guess

    def state(self) -> dict[str, Any]:
        return {"scale": self._scale}
