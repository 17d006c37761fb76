"""`--format`: the form that an answer must have. Servers may ignore it, so it is checked here."""

import json
from pathlib import Path

from jsonschema import SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from chat.backends.base import Json
from chat.text.catalogue import Problem
from tools.files.text_files import read_text
from tools.util.text import brief


def read_schema(name: str) -> Json:
    try:
        schema = json.loads(read_text(Path(name).expanduser()))
        if not isinstance(schema, dict):
            raise ValueError(type(schema).__name__)
        validator_for(schema).check_schema(schema)
    except SchemaError as error:
        raise Problem("cli.bad_schema", file=name, cause=brief(error.message, 200)) from None
    except (ValueError, RecursionError) as error:
        raise Problem("cli.bad_schema", file=name, cause=error) from None
    return schema


def check_answer(answer: str, schema: str | Json) -> None:
    """`schema` is a JSON Schema, or "json" for any JSON."""
    try:
        value = json.loads(answer, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise Problem("turn.not_json", cause=error) from None
    if isinstance(schema, str):
        return
    # With an empty registry, a `$ref` to a URL is never fetched.
    validator = validator_for(schema)(schema, registry=Registry())
    try:
        fault = best_match(validator.iter_errors(value))
    except Unresolvable as error:
        raise Problem("turn.schema_reference", reference=error.ref) from None
    if fault:
        raise Problem("turn.wrong_format", place=fault.json_path, cause=brief(fault.message, 200))


def _refuse_constant(name: str) -> None:
    raise ValueError(name)  # Python reads NaN and Infinity, which are not JSON
