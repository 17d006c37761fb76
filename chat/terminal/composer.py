"""The text being written: prompt-toolkit edits it and lays it out, and we read back its rows.

Its own renderer draws to nowhere, since the stage must be the only writer to the terminal.
"""

from collections.abc import Callable, Iterable
from itertools import groupby

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import Completer
from prompt_toolkit.data_structures import Size
from prompt_toolkit.filters import Condition
from prompt_toolkit.history import History
from prompt_toolkit.input import Input
from prompt_toolkit.key_binding import KeyBindingsBase
from prompt_toolkit.layout import BufferControl, Dimension, HSplit, Layout, Window
from prompt_toolkit.output import DummyOutput
from prompt_toolkit.widgets import SearchToolbar
from rich.style import Style

from chat.terminal.cells import clip, width
from chat.terminal.rows import PLAIN, Rows
from chat.terminal.stage import Cursor
from chat.terminal.theme import ACCENT, QUIET
from chat.visible import one_line, visible
from chat.words import say

MENU_ROWS = 6
STYLES = {
    "class:mark": ACCENT,
    "class:selected": Style(reverse=True),
    "class:incsearch": Style(underline=True),
}


class Recall(History):
    """Earlier messages, read when first needed. The chat stores new ones itself."""

    def __init__(self, load: Callable[[], Iterable[str]]) -> None:
        super().__init__()
        self._load = load

    def load_history_strings(self) -> Iterable[str]:
        return self._load()

    def store_string(self, string: str) -> None:
        pass


class Nowhere(DummyOutput):
    def __init__(self, size: Callable[[], tuple[int, int]]) -> None:
        self._size = size

    def get_size(self) -> Size:
        columns, lines = self._size()
        return Size(rows=max(lines // 3, 2), columns=columns - 1)

    def get_rows_below_cursor_position(self) -> int:
        return 1


class Composer:
    def __init__(
        self,
        keyboard: Input,
        size: Callable[[], tuple[int, int]],
        bindings: KeyBindingsBase,
        completer: Completer,
        history: History,
    ) -> None:
        self.mark = "❯"
        self.completes = True
        self.buffer = Buffer(
            multiline=True,
            history=history,
            completer=completer,
            complete_while_typing=Condition(lambda: self.completes),
            tempfile_suffix=".md",
        )
        prompt = say("screen.search_history")
        search = SearchToolbar(
            ignore_case=True, backward_search_prompt=prompt, forward_search_prompt=prompt
        )
        control = BufferControl(
            self.buffer, search_buffer_control=search.control, preview_search=True
        )
        self._window = Window(
            control,
            wrap_lines=True,
            dont_extend_height=True,
            get_line_prefix=lambda line, wraps: (
                "  " if line or wraps else [("class:mark", f"{self.mark} ")]
            ),
        )
        self.app: Application[None] = Application(
            Layout(HSplit([self._window, search, Window(height=Dimension(0, preferred=0))])),
            key_bindings=bindings,
            input=keyboard,
            output=Nowhere(size),
            include_default_pygments_style=False,
            terminal_size_polling_interval=None,
            max_render_postpone_time=0,
        )
        # Esc must act at once, and not make an Enter that follows it into Alt+Enter.
        self.app.ttimeoutlen = self.app.timeoutlen = 0.03

    def replace(self, text: str) -> None:
        self.buffer.cancel_completion()
        self.buffer.text = text
        self.buffer.cursor_position = len(text)

    def rows(self, rows: Rows) -> tuple[list[str], Cursor]:
        screen, shown = self.app.renderer.last_rendered_screen, self._window.render_info
        if screen is None or shown is None:
            return [], (0, 0)
        lines = []
        for y in range(shown.window_height + self.app.layout.is_searching):
            line = screen.data_buffer[y]
            cells = [line[x] for x in range(min(max(line, default=-1) + 1, rows.width))]
            while cells and cells[-1].char == " ":
                cells.pop()
            lines.append(
                "".join(
                    rows.theme.paint(visible("".join(cell.char for cell in run)), _style(classes))
                    for classes, run in groupby(cells, lambda cell: cell.style)
                )
            )
        caret = screen.get_cursor_position(self.app.layout.current_window)
        return lines + self._menu(rows), (min(caret.y, len(lines) - 1), caret.x)

    def _menu(self, rows: Rows) -> list[str]:
        if not (state := self.buffer.complete_state):
            return []
        first = max((state.complete_index or 0) - MENU_ROWS + 1, 0)
        shown = state.completions[first : first + MENU_ROWS]
        chosen = None if state.complete_index is None else state.complete_index - first
        return menu(rows, [(each.display_text, each.display_meta_text) for each in shown], chosen)


def menu(rows: Rows, entries: list[tuple[str, str]], chosen: int | None) -> list[str]:
    labels = [clip(one_line(label), max(rows.width * 2 // 3, 4)) for label, _ in entries]
    column = max(map(width, labels), default=0) + 2
    lines = []
    for index, (label, (_, about)) in enumerate(zip(labels, entries, strict=True)):
        padded = ("› " if index == chosen else "  ") + label + " " * (column - width(label))
        about = clip(one_line(about), max(rows.width - 2 - column, 1))
        style = ACCENT if index == chosen else PLAIN
        lines.append(rows.theme.paint(padded, style) + rows.theme.paint(about, QUIET))
    return lines


def _style(classes: str) -> Style:
    return next((style for name, style in STYLES.items() if name in classes), PLAIN)
