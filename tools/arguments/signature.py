"""Turns a typed function with a docstring into a tool, and checks a call's arguments."""

import inspect
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, get_type_hints

import docstring_parser
from docstring_parser import Style

from tools.arguments import schemas
from tools.plans import ToolError

if TYPE_CHECKING:
    from pydantic import BaseModel


class ToolSignature:
    """The parameters of `function`, less the first `skip`, which the model does not give."""

    def __init__(
        self, function: Callable[..., Any], skip: int = 0, style: Style = Style.AUTO
    ) -> None:
        """With no `style`, each kind of docstring is tried."""
        self._function, self._style = function, style
        self._hints = get_type_hints(function, include_extras=True)
        self._parameters = [
            parameter
            for parameter in list(inspect.signature(function).parameters.values())[skip:]
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        ]

    def definition(self) -> dict[str, Any]:
        docstring = docstring_parser.parse(inspect.getdoc(self._function) or "", self._style)
        schema = self._plain_schema() or self._model.model_json_schema()
        for documented in docstring.params:
            if documented.arg_name in schema["properties"] and documented.description:
                words = " ".join(documented.description.split())
                schema["properties"][documented.arg_name]["description"] = words
        description = " ".join((docstring.description or "").split())
        return schemas.definition(self._function.__name__, description, schema)

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if not self._parameters:
            return {}  # whatever a small model made up cannot change what this call does
        if self._is_exact(arguments):
            return {p.name: arguments.get(p.name, p.default) for p in self._parameters}
        from pydantic import ValidationError

        try:
            values = dict(self._model.model_validate(arguments)).values()
        except ValidationError as error:
            errors = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()]
            names = [parameter.name for parameter in self._parameters]
            raise bad_arguments(self._function.__name__, errors, names) from None
        return {p.name: value for p, value in zip(self._parameters, values, strict=True)}

    def _is_exact(self, arguments: dict[str, Any]) -> bool:
        """Whether pydantic would find nothing to convert or refuse, as in most calls."""
        hints = {p.name: self._hints.get(p.name) for p in self._parameters}
        values = {p.name: p.default for p in self._parameters} | arguments
        return bool(self._plain_schema()) and all(
            type(value) is hints.get(name) for name, value in values.items()
        )

    def _plain_schema(self) -> schemas.Schema | None:
        """Strings, numbers and switches need no pydantic, which takes 0.1 s to load."""
        properties: schemas.Schema = {}
        for parameter in self._parameters:
            kind = schemas.plain_type(self._hints.get(parameter.name))
            default = None if parameter.default is parameter.empty else parameter.default
            if not kind or not isinstance(default, str | int | float | None):
                return None
            properties[parameter.name] = {"type": kind, "default": default or None}
        required = [p.name for p in self._parameters if p.default is p.empty]
        return {"properties": properties, "required": required}

    @cached_property
    def _model(self) -> "type[BaseModel]":
        from pydantic import ConfigDict, Field, create_model

        # Fields go by alias, so that a parameter may be called "json", "copy" or "model_name".
        fields: dict[str, Any] = {}
        for index, parameter in enumerate(self._parameters):
            field = partial(Field, alias=parameter.name)
            fields[f"field_{index}"] = (
                self._hints.get(parameter.name, Any),
                field() if parameter.default is parameter.empty else field(parameter.default),
            )
        return create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)


def require_arguments(definition: dict[str, Any], arguments: dict[str, Any]) -> None:
    """For a tool in another process: spares the user approving a call that lacks an argument."""
    function = definition["function"]
    schema = function["parameters"]
    if missing := [name for name in schema.get("required", ()) if name not in arguments]:
        errors = [f"{name}: Field required" for name in missing]
        raise bad_arguments(function["name"], errors, list(schema["properties"]))


def bad_arguments(tool: str, errors: list[str], parameters: list[str]) -> ToolError:
    return ToolError(
        f"Bad arguments. {'; '.join(errors)}. {tool} takes: {', '.join(parameters)}.",
        "tools.bad_arguments",
        tool=tool,
    )
