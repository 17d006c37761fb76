"""`--format`: the form that an answer must have. Servers may ignore it, so it is checked here."""

import json
import os
from pathlib import Path

from jsonschema import SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from chat.backends.base import Json
from chat.core.events import Notice
from chat.core.turn.inference import Step
from chat.core.turn.rounds import Rounds
from chat.text.catalogue import Problem, translate
from sessions.messages import Message
from tools.files.text_files import read_text
from tools.util.text import brief

TRY_AGAIN = "{cause}. Reply again, with only the corrected JSON."


def read_schema(given: str) -> Json:
    """`given` is the schema itself, or the name of its file."""
    is_inline = given.lstrip().startswith("{") and not os.path.isfile(given)  # noqa: PTH113 (never raises)
    name = "--format" if is_inline else given
    try:
        schema = json.loads(given if is_inline else read_text(Path(given).expanduser()))
        if not isinstance(schema, dict):
            raise ValueError(type(schema).__name__)
        validator_for(schema).check_schema(schema)
    except SchemaError as error:
        raise Problem("cli.bad_schema", file=name, cause=brief(error.message, 200)) from None
    except (ValueError, RecursionError) as error:
        raise Problem("cli.bad_schema", file=name, cause=error) from None
    return schema


async def hold_to_format(rounds: Rounds, schema: str | Json) -> None:
    """An answer that does not fit is taken back, and asked for once more."""
    conversation, first = rounds.conversation, rounds.inferences[-1].message
    try:
        check_answer(first.content, schema)
    except Problem as problem:
        if problem.key == "turn.schema_reference":  # no answer can fit
            raise
        conversation.emit(Notice("turn.format_retry", {"cause": problem}))
        await conversation.rewind(first)
        rounds.inferences.clear()
        hint = TRY_AGAIN.format(cause=translate("en", problem.key, problem.values))
        then = Message("assistant", first.content), Message("user", hint)
        check_answer((await rounds.infer(Step(then=then))).content, schema)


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
