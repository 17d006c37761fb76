"""Ranks the passages of several indexes by a question's words, and fuses rankings."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from tools.index.folder_index import FolderIndex
from tools.index.store import Row
from tools.index.terms import is_character

K1, B = 0.9, 0.6  # of BM25
CLOSE_SHARE = 0.5  # of the best score; a passage under it is not worth the model's time
EARLIER_WEIGHT = 0.25
_CANDIDATES = 40
_MAX_TERMS = 300  # looked up
_MAX_MATCHED = 32  # the rarest of them
_FUSION_K = 60


class Hit(NamedTuple):
    source: FolderIndex
    row: Row


class Ranking(NamedTuple):
    hits: list[Hit]  # best first, and only those close to the best
    coverage: float = 0.0  # how much of the question's weight one of them holds, up to 1


def by_words(
    indexes: Sequence[FolderIndex], terms: Sequence[str], earlier: Collection[str] = ()
) -> Ranking:
    """`earlier` are the terms of the question before, which tell what a short one is about.

    FTS5 finds the candidates. They are scored here, as its scores do not compare between indexes,
    and count for nothing a word that half of a small folder holds.
    """
    asked = list(dict.fromkeys(terms))[:_MAX_TERMS]
    wanted = dict.fromkeys(list(earlier)[:_MAX_MATCHED], EARLIER_WEIGHT) | dict.fromkeys(asked, 1)
    totals = [index.store.totals() for index in indexes]
    count = sum(total.passages for total in totals)
    holding: Counter[str] = Counter()
    for index in indexes:
        holding.update(index.store.frequencies(list(wanted)))
    known = sorted(filter(holding.get, asked), key=holding.__getitem__)[:_MAX_MATCHED]
    if not known or not count:
        return Ranking([])
    weights = {t: share * math.log((count + 1) / (holding[t] + 0.5)) for t, share in wanted.items()}
    usual_length = sum(total.terms for total in totals) / count
    words = [term for term in asked if not is_character(term)] or asked
    scored = []
    for index in indexes:
        for row in index.store.matching(known, _CANDIDATES):
            held = row.terms.split()
            repeats = Counter(filter(weights.__contains__, held))
            damping = K1 * (1 - B + B * len(held) / usual_length)
            score = sum(weights[term] * n / (n + damping) for term, n in repeats.items())
            covered = sum(weights[term] for term in words if term in repeats)
            scored.append((score, covered, Hit(index, row)))
    scored.sort(key=lambda each: -each[0])
    close = [each for each in scored if each[0] >= CLOSE_SHARE * scored[0][0]]
    covered = max((covered for _, covered, _ in close), default=0)
    # About half the pairs of a Chinese sentence join two words, and so are in no text.
    joins = [term for term in words if is_character(term[0]) and not holding[term]]
    whole = sum(map(weights.__getitem__, words)) - sum(map(weights.__getitem__, joins)) / 2
    return Ranking([hit for _, _, hit in close], covered / whole)


def fuse(*rankings: Sequence[Hit]) -> list[Hit]:
    """By reciprocal rank. The first ranking wins a tie."""
    scores: dict[Hit, float] = {}
    for ranking in rankings:
        for rank, hit in enumerate(ranking):
            scores[hit] = scores.get(hit, 0) + 1 / (_FUSION_K + rank)
    return sorted(scores, key=lambda hit: -scores[hit])
