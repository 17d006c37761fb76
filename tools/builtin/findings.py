"""What a search or a listing found."""

import re
from dataclasses import dataclass, field

from tools.util.text import utf8_size

_LINE_BYTES = 200
_DEFINITION = re.compile(
    rb"""\s* (?: (?:export|default|pub|public|private|static|async|abstract|local) \s+ )*
    (?: (?:def|class|fn|func|function|struct|enum|interface|trait|type|\#define) \s+
        (?:\([^()]*\)\s*)? (?P<declared>\w++)
      | (?:(?:const|let|var)\s+ | self\.)? (?P<assigned>[\w.-]++) \s*+ (?::[^=]++)?
        =(?!=|.*,$) )""",
    re.VERBOSE,
)


@dataclass(slots=True)
class Findings:
    """Keeps only the lines that could be shown in `room` bytes; `count` counts them all."""

    room: int
    heading: str = ""
    ending: str = ""
    count: int = 0
    notes: list[str] = field(default_factory=list)
    _lines: list[tuple[int, str]] = field(default_factory=list)
    _sizes: dict[int, int] = field(default_factory=dict)

    def wants(self, rank: int) -> bool:
        return self._sizes.get(rank, 0) <= self.room

    def add(self, line: str, rank: int = 0) -> None:
        if self.wants(rank):
            self._lines.append((rank, line))
            self._sizes[rank] = self._sizes.get(rank, 0) + utf8_size(line) + 1

    def lines(self, room: int) -> list[str]:
        """As they were found or, if they will be cut to `room`, the lowest ranks first."""
        fits = sum(self._sizes.values()) <= room
        return [line for _, line in sorted(self._lines, key=lambda kept: 0 if fits else kept[0])]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def definition_in(line: bytes) -> re.Match[bytes] | None:
    """Its last group, "declared" or "assigned", is the name that the line defines."""
    return _DEFINITION.match(line[:_LINE_BYTES])


def shown_line(name: str, location: str, line: bytes, at: int) -> str:
    """Of a long line, the part around `at`."""
    left = max(0, min(at - _LINE_BYTES // 4, len(line) - _LINE_BYTES))
    text = line[left : left + _LINE_BYTES].decode(errors="ignore").strip()
    return f"{name}:{location}: {'…' * (left > 0)}{text}{'…' * (left + _LINE_BYTES < len(line))}"
