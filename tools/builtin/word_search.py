"""For a pattern that matches nothing, such as a whole question: ranks lines by its words."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from tools.builtin.findings import Findings, definition_in, shown_line
from tools.builtin.scanning import Scan, Source, described
from tools.util.words import terms

_MAX_WORDS = 16
_MAX_LINES = 15
_FILE_DECAY = 0.95  # for each better line of the same file, so that other files get a place

Words = frozenset[str]


class _Evidence(NamedTuple):
    """The words that a line, its file's path and its file hold. Equal evidence scores the same."""

    line: Words
    path: Words
    file: Words
    defines: bool = False


def find_words(scan: Scan, pattern: str, room: int) -> Findings:
    found = Findings(room)
    words = list(dict.fromkeys(terms(re.sub(r"\\[A-Za-z]", " ", pattern[:2000]))))[:_MAX_WORDS]
    if words in ([], [pattern.lower()]):
        return found
    index = _WordIndex(scan, words)
    for source in scan.sources():
        index.add(source)
    for line in index.best():
        found.add(line)
        found.count += 1
    counts = ", ".join(f"{word} {index.counts[word]}" for word in words if index.counts[word])
    found.heading = f"0 exact matches. Matches of its words: {counts}. The closest {found.count}"
    return found


class _WordIndex:
    def __init__(self, scan: Scan, words: list[str]) -> None:
        self._scan = scan
        # A short word is inside too many others, so it must start one.
        self._regexes = {
            word: re.compile(
                f"{word}(?<![a-z]{word})" if len(word) < 4 and word.isascii() else word
            )
            for word in words
        }
        self._hits: dict[_Evidence, list[tuple[str, str]]] = defaultdict(list)
        self._total = 0
        self.counts: Counter[str] = Counter()  # of the lines and names that hold each word

    def add(self, source: Source) -> None:
        text = self._scan.text(source, self._words_in)
        data = text.data
        in_path = self._held(source.inside.lower(), self._regexes)
        in_file = self._words_in(data)
        self._total += data.count(b"\n") + 1
        if source.entry and (in_name := self._held(source.entry.name.lower(), in_path)):
            self.counts.update(in_name)
            hit = (source.name, described(source))
            self._hits[_Evidence(in_path, in_path, in_file)].append(hit)
        if not in_file:
            return
        for number, line in enumerate(self._scan.masked(data).split("\n"), 1):
            if not (in_line := self._held(lower := line.lower(), in_file)):
                continue
            if self._scan.is_late():
                return
            self.counts.update(in_line)
            definition = definition_in(encoded := line.encode())
            name = definition[definition.lastgroup or 0].decode().lower() if definition else ""
            hits = self._hits[_Evidence(in_line, in_path, in_file, bool(self._held(name, in_line)))]
            if len(hits) < _MAX_LINES:
                at = len(line[: min(map(lower.find, in_line))].encode())
                hits.append(
                    (source.name, shown_line(source.name, text.locate(number), encoded, at))
                )

    def best(self) -> list[str]:
        scored = [(self._score(evidence), hits) for evidence, hits in self._hits.items()]
        scored.sort(key=lambda pair: -pair[0])
        ranked = []
        taken: Counter[str] = Counter()
        for score, hits in scored:
            for name, line in hits if score >= scored[0][0] / 2 else ():
                ranked.append((score * _FILE_DECAY ** taken[name], line))
                taken[name] += 1
        return [line for _, line in sorted(ranked, key=lambda pair: -pair[0])[:_MAX_LINES]]

    def _words_in(self, data: bytes) -> Words:
        return self._held(data.decode().lower(), self._regexes)

    def _held(self, text: str, words: Iterable[str]) -> Words:
        return frozenset(w for w in words if w in text and self._regexes[w].search(text))

    def _score(self, evidence: _Evidence) -> float:
        def rarity(words: Words) -> float:
            return math.fsum(math.log(1 + self._total / (self.counts[w] or 1)) for w in words)

        line, path, file, defines = evidence
        return rarity(line) * (1.2 if defines else 1) + rarity(path - line) / 2 + rarity(file) / 4
