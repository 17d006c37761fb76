"""The offered tools as the choices of one step: a line each to read, and a schema to obey."""

from collections.abc import Mapping, Sequence

from chat.backends.base import Json, tool_names
from prompts.guided import SIGNATURES, tool_guide


def guide_for(tools: Sequence[Json], *, with_kinds: bool) -> str:
    """A model that is never asked for a kind would copy the examples into its answers."""
    built_in = [SIGNATURES[name] for name in tool_names(tools) if name in SIGNATURES]
    others = [signature(tool) for tool in tools if tool["function"]["name"] not in SIGNATURES]
    return tool_guide(built_in, others, answer_name(tools), with_kinds=with_kinds)


def narrowed(tool: Json, held: Mapping[str, Json]) -> Json:
    """The tool, with these parameters held to other schemas."""
    function = tool["function"]
    parameters = function["parameters"]
    parameters = {**parameters, "properties": {**parameters["properties"], **held}}
    if function["name"] == "search_files":  # a small model puts its word in `glob`
        del parameters["properties"]["glob"]
        parameters["required"] = ["pattern"]
    return {**tool, "function": {**function, "parameters": parameters}}


def choice_schema(key: str, choices: Sequence[str]) -> Json:
    return object_schema(**{key: {"enum": list(choices)}})


def answer_name(tools: Sequence[Json]) -> str:
    """The choice that ends the steps."""
    return "answer_user" if "answer" in tool_names(tools) else "answer"


def step_schema(tools: Sequence[Json], answer: str | None) -> Json:
    """`answer` is the name under which answering is a choice, if it is one."""
    choices = [
        object_schema(name={"const": function["name"]}, arguments=function["parameters"])
        for function in (tool["function"] for tool in tools)
    ]
    if answer:
        choices.append(object_schema(name={"const": answer}))
    return {"anyOf": choices}


def signature(tool: Json) -> str:
    function = tool["function"]
    name, parameters = function["name"], function["parameters"]
    required = parameters.get("required", ())
    shown = (
        _parameter(key, each, key in required) for key, each in parameters["properties"].items()
    )
    return f"{name}({', '.join(shown)}): {function['description']}"


def _parameter(name: str, schema: Json, is_required: bool) -> str:
    kind = "|".join(map(str, schema.get("enum", ()))) or schema.get("type", "any")
    about = f" - {schema['description'].rstrip('.')}" if "description" in schema else ""
    return f"{name}{'' if is_required else '?'}: {kind}{about}"


def object_schema(**properties: Json) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
