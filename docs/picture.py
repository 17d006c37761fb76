"""Makes the README's picture from a real turn: python -m docs.picture HOST MODEL"""

import sys
import time
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.cells import cell_len
from rich.console import Console
from rich.terminal_theme import DIMMED_MONOKAI
from rich.text import Text

from tests.support.running import OLLARK
from tests.support.terminal import Terminal
from tests.tools.conftest import write

COLUMNS, CELL, LINE, MARGIN = 72, 9, 20, 16
FILES = {
    "app.ini": "[server]\nworkers = 2\nport = 8080\n",
    "docs/运维.md": "# 备份\n\n数据库每晚备份一次，备份保留 45 天。\n",
}
MESSAGES = ("Set workers to 8 in app.ini", "备份保留多久？ @docs/")


def as_svg(screen, columns, theme=DIMMED_MONOKAI):
    """`screen` is text with escape codes, as tmux captures it."""
    lines = Text.from_ansi(screen.rstrip()).split()
    width, height = columns * CELL + 2 * MARGIN, len(lines) * LINE + 2 * MARGIN
    shapes = [f'<rect width="100%" height="100%" rx="8" fill="{theme.background_color.hex}"/>']
    for row, line in enumerate(lines, 1):
        column = 0
        for text, style, _ in line.render(Console()):
            places = []
            for character in text:
                places.append(str(MARGIN + column * CELL))
                column += cell_len(character)
            color = style.color.get_truecolor(theme) if style and style.color else None
            looks = f'fill="{(color or theme.foreground_color).hex}"'
            looks += ' opacity=".55"' if style and style.dim else ""
            looks += ' font-weight="bold"' if style and style.bold else ""
            looks += ' font-style="italic"' if style and style.italic else ""
            glyphs = "".join(
                f'<tspan x="{x}">{escape(glyph)}</tspan>'
                for x, glyph in zip(places, text, strict=True)
                if glyph != " "
            )
            shapes.append(f'<text y="{MARGIN + row * LINE - 5}" {looks}>{glyphs}</text>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-size="15"'
        f' font-family="Menlo, DejaVu Sans Mono, Consolas, monospace">{"".join(shapes)}</svg>\n'
    )


def main(host, model):
    with TemporaryDirectory() as home, TemporaryDirectory() as work:
        write(Path(work), FILES)
        env = {"OLLARK_HOME": home, "OLLAMA_HOST": host}
        command = [OLLARK, "-m", model, "--no-copy", "--auto"]
        with Terminal(command, env, work, (COLUMNS, 40)) as terminal:
            terminal.wait("❯")
            for done, message in enumerate(MESSAGES):
                terminal.say(message)
                while terminal.screen().count("tok/s") == done:
                    time.sleep(1)
            time.sleep(1)
            screen = terminal.screen("-e").lstrip("\n")
    Path(__file__).with_name("turn.svg").write_text(as_svg(screen, COLUMNS), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
