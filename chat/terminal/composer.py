"""The text being written: prompt-toolkit reads the keys and edits it, and we lay it out.

prompt-toolkit's renderer is switched off: only the Writer may write to the terminal, and
prompt-toolkit miscounts the rows of wrapped Chinese, which can hide the caret's line.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import Completer
from prompt_toolkit.document import Document
from prompt_toolkit.enums import EditingMode
from prompt_toolkit.filters import Condition
from prompt_toolkit.history import History
from prompt_toolkit.input import Input
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.key_binding.key_processor import KeyProcessor
from prompt_toolkit.key_binding.vi_state import InputMode
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import BufferControl, HSplit, Layout, SearchBufferControl, Window
from prompt_toolkit.output import DummyOutput
from prompt_toolkit.search import SearchDirection, SearchState

from chat.input.draft import Draft
from chat.input.pastes import Pastes
from chat.input.vi_keys import correct_vi_keys
from chat.terminal.cells import clip, cuts, width
from chat.terminal.theme import ACCENT, COLOR, QUIET, SELECTED
from chat.terminal.writer import Cursor
from chat.text.catalogue import tr
from chat.text.escaping import visible

ESCAPE_WAIT = 0.03  # seconds


class InputHistory(History):
    """Earlier messages, read when first needed. The chat stores new ones itself."""

    def __init__(self, load: Callable[[], Iterable[str]]) -> None:
        super().__init__()
        self._load = load

    def load_history_strings(self) -> Iterable[str]:
        return self._load()

    def store_string(self, string: str) -> None:
        pass


class Composer:
    def __init__(self, keyboard: Input) -> None:
        self.bindings = KeyBindings()
        self.mark = "❯"
        self.completes = True
        self.buffer = Buffer(
            multiline=True,
            complete_while_typing=Condition(lambda: self.completes),
            tempfile_suffix=".md",
        )
        self.pastes = Pastes(self.buffer)
        self.set_aside: list[Draft] = []  # while a question or an editor has the buffer
        self._is_borrowed = False
        self._search = SearchBufferControl(ignore_case=True)
        controls = BufferControl(self.buffer, search_buffer_control=self._search), self._search
        self.app: Application[None] = Application(
            Layout(HSplit([Window(control, height=0) for control in controls])),
            key_bindings=self.bindings,
            input=keyboard,
            output=DummyOutput(),
            include_default_pygments_style=False,
            terminal_size_polling_interval=None,
            max_render_postpone_time=0,
            reverse_vi_search_direction=True,
        )
        self.app.before_render += lambda app: self.buffer.load_history_if_not_yet_loaded()
        # Esc must act at once, and not make an Enter that follows it into Alt+Enter.
        self.app.ttimeoutlen = self.app.timeoutlen = ESCAPE_WAIT

    def use_vi_keys(self) -> None:
        def set_wait(processor: KeyProcessor) -> None:
            """`dd` and `gg` are typed by hand, unlike the rest of an escape sequence."""
            is_command = processor.key_buffer and processor.key_buffer[0].key != Keys.Escape
            self.app.timeoutlen = 2.0 if is_command else ESCAPE_WAIT

        correct_vi_keys(self.bindings)
        self.app.editing_mode = EditingMode.VI
        self.app.key_processor.after_key_press += set_wait

    def awaits_completions(self) -> bool:
        return bool((state := self.buffer.complete_state) and not state.completions)

    def complete_later(self) -> None:
        """A Tab that comes before the first completion would be lost."""
        state = self.buffer.complete_state

        def choose(buffer: Buffer) -> None:
            if buffer.complete_state is state and self.awaits_completions():
                return
            buffer.on_completions_changed -= choose
            if buffer.complete_state is state:
                buffer.complete_next()

        self.buffer.on_completions_changed += choose

    def connect(self, completer: Completer, earlier: Callable[[], Iterable[Draft]]) -> None:
        self.buffer.completer = completer
        self.buffer.history = InputHistory(lambda: map(self.pastes.shown, earlier()))
        self.buffer.reset(self.buffer.document)
        self.app.invalidate()

    def take(self) -> Draft:
        """Empties the prompt. Up brings the text back."""
        draft = self.pastes.draft()
        self.buffer.history.append_string(self.pastes.shown(draft))
        self.write(Draft(""))
        return draft

    def write(self, draft: Draft, *, whole: bool = False, caret: int | None = None) -> None:
        text = self.pastes.shown(draft, whole=whole)
        self.buffer.reset(Document(text, len(text) if caret is None else min(caret, len(text))))
        self.app.vi_state.reset()
        self.pastes.follow()
        self.app.invalidate()

    def put_before(self, drafts: Iterable[Draft]) -> None:
        if self._is_borrowed:
            self.set_aside[:0] = drafts
        else:
            self.write(Draft.joined([*drafts, self.pastes.draft()]))

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        """By a question or an editor. Afterwards, what was set aside returns to the buffer."""
        self._is_borrowed = True
        try:
            yield
        finally:
            drafts, self.set_aside, self._is_borrowed = self.set_aside, [], False
            if drafts:
                self.put_before(drafts)

    def draw(self, columns: int, max_rows: int) -> tuple[list[str], Cursor]:
        """The rows of the text around the caret."""
        if not self.app.layout.is_searching:
            is_vi = self.app.editing_mode == EditingMode.VI  # a search sets the vi mode regardless
            is_moving = is_vi and self.app.vi_state.input_mode == InputMode.NAVIGATION
            return _lay_out(
                self.buffer.document, "❮" if is_moving else self.mark, columns, max_rows
            )
        wanted = SearchState(self._search.buffer.text, SearchDirection.BACKWARD, ignore_case=True)
        lines, _ = _lay_out(self.buffer.document_for_search(wanted), self.mark, columns, max_rows)
        query = clip(tr("screen.search_history") + visible(wanted.text), columns)
        return [*lines, QUIET.render(query)], (len(lines), width(query))


def _lay_out(
    document: Document, mark: str, columns: int, max_rows: int
) -> tuple[list[str], Cursor]:
    text, position, room = document.text, document.cursor_position, columns - 2
    # Only as much text as could be in view is measured.
    in_view = max_rows * room
    start = text.rfind("\n", 0, max(position - in_view, 0)) + 1
    start += max((position - start) // in_view - 1, 0) * in_view
    before, end = visible(text[start:position]).expandtabs(4), position + in_view
    shown = before + visible(text[position:end]).expandtabs(4)
    selected = [
        [len(visible(text[start : min(max(at, start), end)]).expandtabs(4)) for at in span]
        for span in document.selection_ranges()
        if span[1] > start and span[0] < end
    ]
    lines: list[str] = []
    caret, offset = (0, 0), 0
    for line in shown.split("\n"):
        for first, last in cuts(line, room):
            if offset + first <= len(before) <= offset + last:
                caret = len(lines), 2 + width(line[first : len(before) - offset])
            lines.append(f"  {_marked(line[first:last], offset + first, selected)}")
        offset += len(line) + 1
    if start == 0:
        lines[0] = (ACCENT.render(mark) if COLOR else mark) + lines[0][1:]
    top = max(caret[0] - max_rows + 1, 0)
    return lines[top : top + max_rows], (caret[0] - top, caret[1])


def _marked(row: str, offset: int, selected: list[list[int]]) -> str:
    """`row` starts at `offset` in the text that the selected spans refer to."""
    for span in selected:
        first, last = (max(at - offset, 0) for at in span)
        if row[first:last]:
            return row[:first] + SELECTED.render(row[first:last]) + row[last:]
    return row
