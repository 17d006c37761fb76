"""JSON schemas, reduced to what Ollama keeps, and arguments coerced to them."""

import json
import math
from typing import Any

Schema = dict[str, Any]

_MAX_NODES = 2000  # references that use each other twice over double at every level
# Ollama drops these keys, so the model hears of them in the description.
_DESCRIBED_KEYS = {"default": "default", "minimum": "min", "maximum": "max", "format": "format"}
_TYPES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
}


def definition(name: str, description: str, parameters: Schema) -> dict[str, Any]:
    reduced = _Reducer(parameters).reduce(parameters, ())
    schema = {"type": "object", "properties": reduced.get("properties", {})}
    if "required" in reduced:
        schema["required"] = reduced["required"]
    function = {"name": name, "description": description, "parameters": schema}
    return {"type": "function", "function": function}


def plain_type(annotation: object) -> str | None:
    return _TYPES.get(annotation) if isinstance(annotation, type) else None


class _Reducer:
    def __init__(self, root: Schema) -> None:
        self._root, self._nodes = root, 0

    def reduce(self, schema: object, within: tuple[str, ...]) -> Schema:
        self._nodes += 1
        if self._nodes > _MAX_NODES:
            raise ValueError("the schema is too large")
        if not isinstance(schema, dict):
            return {}  # `true` allows anything, and Ollama would refuse the whole request
        reduced = self._inherited(schema, within)
        listed = (
            schema.get("type") if isinstance(schema.get("type"), list) else [schema.get("type")]
        )
        if types := [kind for kind in listed or () if isinstance(kind, str) and kind != "null"]:
            reduced["type"] = types if len(types) > 1 else types[0]
        if description := _description(schema, reduced.get("description")):
            reduced["description"] = description
        if choices := [schema["const"]] if "const" in schema else _listed(schema, "enum"):
            reduced["enum"] = choices
        if items := self.reduce(schema["items"], within) if "items" in schema else None:
            reduced["items"] = items
        if isinstance(properties := schema.get("properties"), dict):
            own = {k: self.reduce(v, within) for k, v in properties.items() if v is not False}
            _merge(reduced, {"properties": own})
        names = [name for name in _listed(schema, "required") if isinstance(name, str)]
        if required := [name for name in names if name in reduced.get("properties", ())]:
            _merge(reduced, {"required": required})
        return reduced

    def _inherited(self, schema: Schema, within: tuple[str, ...]) -> Schema:
        """What the schema takes from those it refers to or combines."""
        reduced: Schema = {}
        if isinstance(reference := schema.get("$ref"), str):
            if reference in within:
                reduced = {"type": "object"}  # a tree: the model has seen its shape once
            else:
                reduced = self.reduce(self._target(reference), (*within, reference))
        for part in _listed(schema, "allOf"):
            _merge(reduced, self.reduce(part, within))
        either = _listed(schema, "anyOf") + _listed(schema, "oneOf")
        options = [option for part in either if (option := self.reduce(part, within))]
        _merge(reduced, {"anyOf": options} if len(options) > 1 else next(iter(options), {}))
        return reduced

    def _target(self, reference: str) -> object:
        target: object = self._root
        for step in reference.split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            target = target.get(key) if isinstance(target, dict) else None
        return target


def _listed(schema: Schema, key: str) -> list[Any]:
    return value if isinstance(value := schema.get(key), list) else []


def _merge(into: Schema, other: Schema) -> None:
    for key, value in other.items():
        if key == "properties":
            value = into.get(key, {}) | value
        elif key == "required":
            value = list(dict.fromkeys(into.get(key, []) + value))
        into[key] = value


def _description(schema: Schema, inherited: str | None) -> str:
    text = own if isinstance(own := schema.get("description"), str) else inherited or ""
    facts = ", ".join(
        f"{word} {json.dumps(value, ensure_ascii=False) if key == 'default' else value}"
        for key, word in _DESCRIBED_KEYS.items()
        if (value := schema.get(key)) not in (None, "", [], {})
    )
    return f"{text} ({facts})" if text and facts else text or facts


def coerce(value: Any, schema: Schema) -> Any:
    """Mends the types that small models get wrong. What cannot be mended is left as it is."""
    options = schema.get("anyOf", [schema])
    kinds = [option.get("type") for option in options]
    wanted = [one for kind in kinds for one in (kind if isinstance(kind, list) else [kind])]
    if None not in wanted and value is not None and not _fits(value, wanted):
        value = _converted(value, wanted)
    if isinstance(value, list):
        return [coerce(item, schema.get("items", {})) for item in value]
    if isinstance(value, dict) and "properties" in schema:
        known, required = schema["properties"], schema.get("required", ())
        return {
            key: coerce(item, known.get(key, {}))
            for key, item in value.items()
            if key in required or not _left_blank(item, known.get(key, {}))
        }
    return value


def _fits(value: object, wanted: list[str]) -> bool:
    kind = plain_type(type(value))
    return kind in wanted or (kind == "integer" and "number" in wanted)


def _converted(value: Any, wanted: list[str]) -> Any:
    parsed = value
    if isinstance(value, str):
        try:
            parsed = json.loads(value.lower() if value.isalpha() else value)  # True, FALSE
        except (ValueError, RecursionError):
            parsed = int(value) if value.isdecimal() and len(value) < 20 else value  # 007
    if isinstance(parsed, float) and not math.isfinite(parsed):
        return value
    if isinstance(parsed, float) and parsed.is_integer() and "integer" in wanted:
        return int(parsed)
    if _fits(parsed, wanted):
        return parsed
    if "string" in wanted and not isinstance(value, list):  # a list may be lines or words
        return json.dumps(value, ensure_ascii=False, indent=2)
    return [value] if "array" in wanted else value


def _left_blank(value: object, schema: Schema) -> bool:
    """Small models fill in every optional parameter, with null or an empty string."""
    return value is None or (value == "" and schema.get("type", "string") != "string")
