"""Colours, all from the terminal's own palette and with no backgrounds, so any theme suits."""

from dataclasses import dataclass

from rich.color import ColorSystem
from rich.style import Style

QUIET = Style(dim=True)
STRONG = Style(bold=True)
ACCENT = Style(color="cyan")
GOOD = Style(color="green")
BAD = Style(color="red")
WARNING = Style(color="yellow")


@dataclass(frozen=True, slots=True)
class Theme:
    color: bool = True  # off under NO_COLOR; bold and faint stay
    styled: bool = True  # off where no escape code may be sent

    def paint(self, text: str, style: Style) -> str:
        if not self.styled:
            return text
        shown = style if self.color else style.without_color
        return shown.render(text, color_system=ColorSystem.STANDARD)
