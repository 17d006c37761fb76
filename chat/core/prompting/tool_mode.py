"""Whether a model calls tools natively, is guided, or gets none."""

from typing import Literal

from chat.backends.base import ModelInfo

Mode = Literal["native", "guided"]

MIN_GUIDED = 1_000_000_000  # parameters; a smaller model chooses its steps at random
MAX_SMALL = 5_000_000_000
MAX_MEDIUM = 15_000_000_000


def choose_mode(
    info: ModelInfo, setting: Literal["auto", "native", "guided"], *, has_stumbled: bool
) -> Mode | None:
    """`has_stumbled`: it has refused its tools, or written calls that could not be read."""
    native: Mode | None = "native" if info.tools else None
    if setting != "auto":
        return "guided" if setting == "guided" else native
    if info.cloud or (size := info.parameters or 0) < MIN_GUIDED:
        return native
    needs_help = size <= MAX_SMALL or (has_stumbled and size <= MAX_MEDIUM)
    return "guided" if needs_help or not native else native


def is_large(info: ModelInfo) -> bool:
    return (info.parameters or 0) > MAX_MEDIUM
