"""The markers that each family of models writes around a tool call.

A call is: openers, then JSON that names the tool, or else a name, separators and arguments (JSON,
Python or elements), then closers. Models mix forms and servers strip some tokens, so the reader
takes any row's marker in that place.
"""

import re
from collections.abc import Collection
from typing import NamedTuple


class Element(NamedTuple):
    """One argument, written as: `start` KEY `middle` VALUE `end`."""

    start: str
    middle: str
    end: str
    padded: bool = False  # a line break stands on each side of the value


class Form(NamedTuple):
    openers: tuple[str, ...]
    closers: tuple[str, ...] = ()
    separators: tuple[str, ...] = ()
    element: Element | None = None


def _tags(*names: str) -> Form:
    return Form(tuple(f"<{name}>" for name in names), tuple(f"</{name}>" for name in names))


def _invoke(prefix: str) -> Form:
    element = Element(f'<{prefix}parameter name="', ">", f"</{prefix}parameter>")
    return Form((f'<{prefix}invoke name="',), (f"</{prefix}invoke>",), ('">',), element)


FORMS = {
    "Hermes, Qwen": _tags("tool_call", "tool_calls", "function_call", "function_calls"),
    "Qwen XML, Llama": Form(
        ("<function=",), ("</function>",), (">",), Element("<parameter=", ">", "</parameter>", True)
    ),
    "GLM": Form((), element=Element("<arg_key>", "<arg_value>", "</arg_value>")),
    "Granite, Phi": Form(("<|tool_call|>",), ("<|/tool_call|>",)),
    "Llama": Form(
        ("<|python_tag|>", "<|python_start|>"), ("<|eom_id|>", "<|eot_id|>", "<|python_end|>")
    ),
    "Mistral": Form(("[TOOL_CALLS]",), (), ("[CALL_ID]", "[ARGS]")),
    "Gemma": Form(
        ("<|tool_call>", "<start_function_call>"), ("<tool_call|>", "<end_function_call>")
    ),
    "Harmony": Form(
        (
            "<|start|>assistant to=",
            *(
                f"{start}<|channel|>{channel} to="
                for start in ("", "<|start|>assistant")
                for channel in ("commentary", "analysis")
            ),
        ),
        ("<|call|>", "<|end|>"),
        ("<|channel|>commentary", "<|channel|>analysis", "<|constrain|>", "json", "<|message|>"),
    ),
    "DeepSeek": Form(
        (
            "<｜tool▁calls▁begin｜>",
            "<｜tool▁call▁begin｜>",
            "<｜tool▁call▁begin｜>function<｜tool▁sep｜>",
        ),
        ("<｜tool▁call▁end｜>", "<｜tool▁calls▁end｜>", "<｜end▁of▁sentence｜>"),
        ("<｜tool▁sep｜>",),
    ),
    "DeepSeek DSML": _invoke("｜DSML｜"),
    "DeepSeek DSML block": _tags("｜DSML｜function_calls", "｜DSML｜tool_calls"),
    "Kimi": Form(
        ("<|tool_calls_section_begin|>", "<|tool_call_begin|>"),
        ("<|tool_call_end|>", "<|tool_calls_section_end|>"),
        ("<|tool_call_argument_begin|>",),
    ),
    "MiniMax": _invoke(""),
    "MiniMax, Seed, Nemotron blocks": _tags("minimax:tool_call", "seed:tool_call", "TOOLCALL"),
    "LFM": Form(("<|tool_call_start|>",), ("<|tool_call_end|>",)),
    "Command": Form(("<|START_ACTION|>",), ("<|END_ACTION|>",)),
}
OPENERS = tuple(word for form in FORMS.values() for word in form.openers)
CLOSERS = (*(word for form in FORMS.values() for word in form.closers), "</tools>")
SEPARATORS = tuple(word for form in FORMS.values() for word in form.separators)
ELEMENTS = {form.element.start: form.element for form in FORMS.values() if form.element}
RAW_QUOTES = ('<|"|>', "<escape>")  # Gemma's: nothing between a pair is escaped
CALL_FENCES = ("```tool_code", "```tool_call", "```tool_calls")
FENCES = (*CALL_FENCES, "```", "```json", "```JSON", "```xml", "~~~", "~~~json", "`")

NAME_KEYS = ("name", "tool", "tool_name", "function", "action")
ARGUMENT_KEYS = ("arguments", "parameters", "args", "params", "input", "action_input")
NESTING_KEYS = ("function", "function_call", "tool_call", "tool_calls")
ID_KEYS = ("id", "tool_call_id")
TYPES = ("function", "function_call", "tool_call", "tool_use")
# Not any prefix: `github.search` is a different tool from `search`.
NAME_PREFIXES = ("functions.", "function.", "tools.", "tool.", "default_api.", "call:")


def resolve_name(name: str, offered: Collection[str]) -> str:
    """The tool's name without a namespace or Kimi's call number."""
    for prefix in NAME_PREFIXES:
        if name not in offered:
            name = name.removeprefix(prefix)
    return name if name in offered else re.sub(r":\d+\Z", "", name)
