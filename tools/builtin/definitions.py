"""Finds the line that defines a name in code."""

from typing import NamedTuple

from tools.builtin.findings import definition_in
from tools.builtin.scanning import Scan
from tools.context import ToolContext

MAX_SECONDS = 1


class Definition(NamedTuple):
    path: str
    line: int


def find_definition(context: ToolContext, name: str, path: str) -> Definition | None:
    """The one declaration of `name` below `path`, or else its one assignment. Blocks."""
    if context.access.for_read(path, search=True):
        return None
    scan, wanted = Scan(context, context.access.resolve(path), ""), name.encode()
    scan.start(MAX_SECONDS)
    found: dict[str | None, list[Definition]] = {"declared": [], "assigned": []}
    for source in scan.sources():
        data = scan.text(source, lambda data: False).data
        for number, line in enumerate(data.split(b"\n") if wanted in data else (), 1):
            match = wanted in line and definition_in(line)
            if match and match[match.lastgroup or 0] == wanted:
                found[match.lastgroup].append(Definition(source.name, number))
    best = found["declared"] or found["assigned"]
    return best[0] if len(best) == 1 and not scan.timed_out else None
