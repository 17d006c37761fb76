"""Finds passages by meaning."""

import heapq
import math
import re
import struct
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from tools.index.folder_index import FolderIndex
from tools.index.ranking import Hit

Vector = Sequence[float]

# Unrelated sentences in English and in Chinese, to learn what an embedder can do.
PROBES = {
    "The train leaves early in the morning.": "火车一大早就出发。",
    "She cooked fish soup for dinner.": "她晚饭煮了鱼汤。",
    "The bank raised its interest rates.": "银行提高了利率。",
    "My computer cannot connect to the network.": "我的电脑连不上网络。",
    "The doctor told him to take the medicine.": "医生叫他吃药。",
    "Heavy snow covered the mountains.": "大雪覆盖了群山。",
}
_CHINESE = re.compile("[\u3400-\u9fff]")
_RELATED = 0.2  # of the way from the likeness of unrelated texts to that of equal ones
_CLOSE = 0.8  # of the best passage's lead over unrelated texts
_MAX_HITS = 4


class Ability(NamedTuple):
    knows_chinese: bool
    unrelated: float  # the usual likeness of texts that have nothing in common

    @classmethod
    def of(cls, probes: Sequence[Vector]) -> "Ability":
        """From the vectors of the keys of `PROBES`, then those of its values."""
        units = [_unit(probe) for probe in probes]
        english, chinese = units[: len(PROBES)], units[len(PROBES) :]
        nearest = [max(english, key=lambda other: _likeness(each, other)) for each in chinese]
        unrelated = [_likeness(*pair) for pair in combinations(english, 2)]
        knows_chinese = all(found is meant for found, meant in zip(nearest, english, strict=True))
        return cls(knows_chinese, sum(unrelated) / len(unrelated))

    def can_ask(self, question: str) -> bool:
        return self.knows_chinese or not _CHINESE.search(question)

    def can_read(self, text: str) -> bool:
        return self.knows_chinese or len(_CHINESE.findall(text)) < len(text) / 10


def pack(vectors: Sequence[Vector]) -> list[bytes]:
    return [struct.pack(f"{len(vector)}f", *_unit(vector)) for vector in vectors]


def by_meaning(
    indexes: Sequence[FolderIndex], model: str, question: Vector, ability: Ability
) -> list[Hit]:
    """The few nearest passages, if they are nearer than unrelated texts are."""
    asked = _unit(question)
    layout = struct.Struct(f"{len(asked)}f")
    near: list[tuple[float, Hit]] = []
    for index in indexes:
        leads = {
            id: _likeness(asked, layout.unpack(data)) - ability.unrelated
            for batch in index.store.vectors(model)
            for id, data in batch
            if len(data) == layout.size
        }
        rows = index.store.rows(heapq.nlargest(5 * _MAX_HITS, leads, key=lambda id: leads[id]))
        near += [(leads[r.id], Hit(index, r)) for r in rows if ability.can_read(r.passage.text)]
    near.sort(key=lambda each: -each[0])
    least = max(_RELATED * (1 - ability.unrelated), _CLOSE * near[0][0] if near else 0)
    return [hit for lead, hit in near[:_MAX_HITS] if lead > least]


def _unit(vector: Vector) -> Vector:
    """Of length 1, or all zeros if it has no direction."""
    length = math.hypot(*vector)
    return tuple(value / length if 0 < length < math.inf else 0.0 for value in vector)


def _likeness(first: Vector, second: Vector) -> float:
    """The cosine of two unit vectors, from their distance: Python 3.11 has no dot product in C."""
    return 1 - math.dist(first, second) ** 2 / 2 if any(first) and any(second) else 0.0
