"""The built-in tools. To add one, write its function and name it in `_FUNCTIONS`.

A function takes the context, then the model's arguments, and returns a plan. Its docstring is
what the model reads on every request, so each word of it costs the user time. Small models fill in
every parameter that they see, so a keyword-only one is left out, for a result to mention.
"""

from collections.abc import Callable

from docstring_parser import Style

from tools.arguments.signature import ToolSignature
from tools.builtin.commands import list_tasks, run_command
from tools.builtin.fetching import fetch_url
from tools.builtin.reading import read_file
from tools.builtin.searching import search_files
from tools.builtin.writing import append_file, edit_file, write_file
from tools.context import ToolContext
from tools.plans import CallPlan, Tool
from tools.results import FILE_WRITERS

_FUNCTIONS = (
    list_tasks,
    read_file,
    search_files,
    write_file,
    edit_file,
    append_file,
    run_command,
    fetch_url,
)


def built_in_tools(context: ToolContext) -> list[Tool]:
    return [_tool(function, context) for function in _FUNCTIONS]


def _tool(function: Callable[..., CallPlan], context: ToolContext) -> Tool:
    signature = ToolSignature(function, skip=1, style=Style.GOOGLE)
    definition = signature.definition()
    for name in function.__kwdefaults__ or ():
        del definition["function"]["parameters"]["properties"][name]
    return Tool(
        function.__name__,
        "built-in",
        definition,
        lambda arguments: function(context, **signature.validate(arguments)),
        writes=function.__name__ in FILE_WRITERS,
    )
