"""Runs in a child Python: describes a user's tool file, or calls one of its functions.

`PACKAGES FILE` prints the definitions as a last line of JSON. `PACKAGES FILE NAME` reads the
arguments from stdin and prints the result. Either exits with 1 after printing the cause as its last
line. `PACKAGES` is the folder of the file's own packages, or empty.
"""

import asyncio
import importlib.util
import inspect
import json
import site
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from tools.arguments.signature import ToolSignature
from tools.files.text_files import read_text
from tools.plans import ToolError


def _functions(file: Path) -> dict[str, Callable[..., Any]]:
    """The file's own public functions that have a docstring."""
    sys.path.append(str(file.parent))  # last, so that a tool file may be called calendar.py
    spec = importlib.util.spec_from_file_location(
        f"user_tools_{file.stem}", file.with_suffix(".py")
    )
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    module.__file__ = str(file)
    exec(compile(read_text(file), file, "exec"), vars(module))  # in any encoding, unlike import
    return {
        name: value
        for name, value in vars(module).items()
        if inspect.isfunction(inspect.unwrap(value) if callable(value) else None)
        and (value.__module__, value.__name__) == (spec.name, name)
        and not name.startswith("_")
        and value.__doc__
    }


def _describe(file: Path) -> str:
    definitions = [ToolSignature(function).definition() for function in _functions(file).values()]
    return "\n" + json.dumps(definitions)


def _call(file: Path, name: str) -> str:
    arguments = json.load(sys.stdin)
    function = _functions(file)[name]
    values = ToolSignature(function).validate(arguments)
    parameters = inspect.signature(function).parameters.values()
    positional = [values.pop(p.name) for p in parameters if p.kind is p.POSITIONAL_ONLY]
    result = function(*positional, **values)
    if inspect.iscoroutine(result):
        result = asyncio.run(result)
    if result is None or isinstance(result, str):
        return result or ""
    return to_json(result, fallback=str).decode()


def main(packages: str, path: str, name: str = "") -> int:
    if packages:
        sys.path.insert(0, packages)
        site.addsitedir(packages)  # for its .pth files
    try:
        print(_call(Path(path), name) if name else _describe(Path(path)))
    except ToolError as failure:
        print(failure)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == path]
        cause = str(error).strip().partition("\n")[0]
        print(f"\n{type(error).__name__}: {cause}" + (f" (line {lines[-1]})" if lines else ""))
    else:
        return 0
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
