"""Chooses the tools to offer when their definitions would crowd the model's window."""

import json
import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from tools.util.text import utf8_size
from tools.util.words import terms

Definition = dict[str, Any]

_NAME_WEIGHT, _DESCRIPTION_WEIGHT = 3, 2  # against a word of a parameter
_REQUEST_CHARS = 2000  # of each end: the question stands before or after a pasted text
_SATURATION, _LENGTH_EFFECT = 2.0, 0.75  # BM25's k1 and b


def select_tools(
    definitions: Sequence[Definition],
    request_text: str,
    max_bytes: int,
    keep: Collection[str] = (),
    before: Collection[str] = (),
) -> list[Definition]:
    """Those that fit in `max_bytes` of compact JSON, in their original order.

    The tools named in `keep` get room first, then the best matches for the request, then the rest.
    Among equals, those offered `before` stay, as any change has the model read the chat again.
    """
    sizes = [
        utf8_size(json.dumps(definition, ensure_ascii=False, separators=(",", ":"))) + 1
        for definition in definitions
    ]
    room = max_bytes - 1
    if sum(sizes) <= room:
        return list(definitions)
    scores = _scores(definitions, request_text)
    names = [definition["function"]["name"] for definition in definitions]
    chosen = []
    for index in sorted(
        range(len(definitions)),
        key=lambda index: (names[index] not in keep, -scores[index], names[index] not in before),
    ):
        if sizes[index] <= room:
            room -= sizes[index]
            chosen.append(index)
    return [definitions[index] for index in sorted(chosen)]


def _scores(definitions: Sequence[Definition], request: str) -> list[float]:
    wanted = set(terms(f"{request[:_REQUEST_CHARS]} {request[-_REQUEST_CHARS:]}"))
    tools = [_terms_of(definition["function"]) for definition in definitions]
    holders = Counter(term for tool in tools for term in tool)
    mean_length = sum(tool.total() for tool in tools) / (len(tools) or 1) or 1

    def score(tool: Counter[str]) -> float:
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * tool.total() / mean_length)
        return math.fsum(
            math.log((len(tools) + 1) / (holders[term] + 0.5)) * tool[term] / (tool[term] + damping)
            for term in wanted & tool.keys()
        )

    return [score(tool) for tool in tools]


def _terms_of(function: dict[str, Any]) -> Counter[str]:
    return Counter(
        terms(function["name"]) * _NAME_WEIGHT
        + terms(function.get("description", "")) * _DESCRIPTION_WEIGHT
        + terms(" ".join(_texts(function.get("parameters", {}))))
    )


def _texts(schema: dict[str, Any]) -> Iterator[str]:
    yield schema.get("description", "")
    yield from map(str, schema.get("enum", ()))
    yield from (properties := schema.get("properties", {}))
    for part in filter(None, [*properties.values(), *schema.get("anyOf", ()), schema.get("items")]):
        yield from _texts(part)
