"""The model options that Ollama knows, and reading them from what a user wrote."""

import math
from collections.abc import Collection, Iterable
from typing import Any, Literal

from chat.text.catalogue import Problem, tr

Think = bool | Literal["low", "medium", "high", "max"]

OPTIONS: dict[str, type] = {
    "temperature": float,
    "top_k": int,
    "top_p": float,
    "min_p": float,
    "typical_p": float,
    "seed": int,
    "stop": list,
    "num_predict": int,
    "num_ctx": int,
    "num_keep": int,
    "repeat_last_n": int,
    "repeat_penalty": float,
    "presence_penalty": float,
    "frequency_penalty": float,
    "num_batch": int,
    "num_gpu": int,
    "main_gpu": int,
    "num_thread": int,
    "use_mmap": bool,
}
SWITCH = {"on": True, "true": True, "off": False, "false": False}
THINK_LEVELS: dict[str, Think] = SWITCH | {
    "low": "low",
    "medium": "medium",
    "high": "high",
    "max": "max",
}
RANGES = {"temperature": (0, 10), "top_p": (0, 1), "min_p": (0, 1), "typical_p": (0, 1)}
SMALLEST_WINDOW = 256


def suggestion(word: str, known: Collection[str], prefix: str = "") -> str:
    """A sentence that names the choice that `word` was probably meant to be, or else all."""
    from difflib import get_close_matches  # kept off the launch

    if close := get_close_matches(word, known, n=1, cutoff=0.75):
        return tr("settings.did_you_mean", name=prefix + close[0])
    return tr("settings.choices", names=", ".join(known))


def read_option(name: str, value: object) -> Any:
    """`value`, typed or from the settings, as the type that the server wants."""
    if name not in OPTIONS:
        raise Problem("settings.unknown_option", name=name, hint=suggestion(name, OPTIONS))
    kind, text = OPTIONS[name], str(value).lower()
    if kind is list:
        return [str(stop) for stop in value] if isinstance(value, list) else [str(value)]
    if kind is bool:
        return read_switch(text)
    try:
        is_thousands = name == "num_ctx" and text.endswith("k")
        number = int(text[:-1]) * 1024 if is_thousands else kind(text)
        if not math.isfinite(number):
            raise ValueError(text)
    except (ValueError, OverflowError):
        key = "settings.needs_integer" if kind is int else "settings.needs_number"
        raise Problem(key, name=name, value=value) from None
    if name == "num_ctx" and number < SMALLEST_WINDOW:
        raise Problem("settings.window_too_small", value=value, smallest=SMALLEST_WINDOW)
    least, most = RANGES.get(name, (number, number))
    if not least <= number <= most:
        raise Problem("settings.out_of_range", name=name, value=value, least=least, most=most)
    return number


def merged_options(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """The last value of each, but every `stop`."""
    options: dict[str, Any] = {}
    for name, value in pairs:
        options[name] = options.get(name, []) + value if isinstance(value, list) else value
    return options


def read_switch(text: str) -> bool:
    if text.lower() not in SWITCH:
        raise Problem("settings.one_of", value=text, choices="on, off")
    return SWITCH[text.lower()]


def read_think(text: str) -> Think:
    if text.lower() not in THINK_LEVELS:
        raise Problem("settings.one_of", value=text, choices="on, off, low, medium, high, max")
    return THINK_LEVELS[text.lower()]
