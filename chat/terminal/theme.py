"""Styles, all from the terminal's own palette and with no backgrounds, so any theme suits."""

import os

from rich.style import Style

COLOR = not os.environ.get("NO_COLOR")  # bold and faint stay without it

PLAIN = Style()
QUIET = Style(dim=True)
STRONG = Style(bold=True)
ACCENT = Style(color="cyan")
GOOD = Style(color="green")
BAD = Style(color="red")
WARNING = Style(color="yellow")
SELECTED = Style(reverse=True)
