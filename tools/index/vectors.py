"""Finds passages by meaning. numpy is slow to load, so import this only to use an embedder."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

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
        english, chinese = np.split(_unit(probes), 2)
        is_same = np.eye(len(english), dtype=bool)
        matched = (chinese @ english.T).argmax(axis=1) == np.arange(len(english))
        return cls(bool(matched.all()), float((english @ english.T)[~is_same].mean()))

    def can_ask(self, question: str) -> bool:
        return self.knows_chinese or not _CHINESE.search(question)

    def can_read(self, text: str) -> bool:
        return self.knows_chinese or len(_CHINESE.findall(text)) < len(text) / 10


def pack(vectors: Sequence[Vector]) -> list[bytes]:
    return [vector.tobytes() for vector in _unit(vectors)]


def by_meaning(
    indexes: Sequence[FolderIndex], model: str, question: Vector, ability: Ability
) -> list[Hit]:
    """The few nearest passages, if they are nearer than unrelated texts are."""
    asked = _unit([question])[0]
    near: list[tuple[float, Hit]] = []
    for index in indexes:
        leads: dict[int, float] = {}
        for stored in index.store.vectors(model):
            batch = [(id, data) for id, data in stored if len(data) == asked.nbytes]
            matrix = np.frombuffer(b"".join(data for _, data in batch), np.float32)
            likeness = matrix.reshape(-1, len(asked)) @ asked
            for at in np.argsort(-likeness)[: 5 * _MAX_HITS]:
                leads[batch[at][0]] = float(likeness[at]) - ability.unrelated
        rows = index.store.rows(sorted(leads, key=lambda id: -leads[id])[: 5 * _MAX_HITS])
        near += [(leads[r.id], Hit(index, r)) for r in rows if ability.can_read(r.passage.text)]
    near.sort(key=lambda each: -each[0])
    least = max(_RELATED * (1 - ability.unrelated), _CLOSE * near[0][0] if near else 0)
    return [hit for lead, hit in near[:_MAX_HITS] if lead > least]


def _unit(vectors: Sequence[Vector]) -> "np.typing.NDArray[np.float32]":
    matrix = np.nan_to_num(np.asarray(vectors, np.float32))
    matrix /= np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12)
    return matrix
