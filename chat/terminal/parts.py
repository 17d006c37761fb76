"""How each part of a conversation looks. Pure: parts in, rows out."""

from rich.style import Style

from chat.events import TurnEnded, TurnStarted
from chat.reply import Part, ReasoningPart, ToolPart
from chat.terminal.cells import clip, fold, width, wrap
from chat.terminal.markdown.stream import render
from chat.terminal.rows import PLAIN, Rows, duration, indent
from chat.terminal.theme import ACCENT, BAD, GOOD, QUIET, STRONG, WARNING
from chat.visible import one_line, visible
from chat.words import say, tell
from tools.results import Permission

TOOL_MARKS = {
    "output-available": ("✓", GOOD),
    "output-error": ("✗", BAD),
    "output-denied": ("⊘", WARNING),
}
RUNNING = ("○", ACCENT)
SHORT_DIFF = 12
LONG_QUESTION = 24


class PartRows(Rows):
    def question(self, start: TurnStarted, *, whole: bool = False) -> list[str]:
        """The user's message as typed, then each typo fix and attachment."""
        text, rest = start.text, []
        shown = "\n".join(text[: LONG_QUESTION * self.width].split("\n")[:LONG_QUESTION])
        if not whole and shown != text:
            text = "\n".join(shown[: 6 * self.width].split("\n")[:6])
            rest.append(say("screen.more_characters", count=len(start.text) - len(text)))
        if start.fixes:
            rest.append(" · ".join(f"{wrong} → {right}" for wrong, right in start.fixes))
        if start.attachments:
            rest.append(say("screen.attached", names=", ".join(start.attachments)))
        return self.marked("❯", ACCENT, text) + self._quiet_block("\n".join(rest))

    def footer(self, end: TurnEnded, copied: str = "") -> str:
        facts = [
            say("screen.tools", count=end.tools) if end.tools else "",
            say("screen.tokens", count=end.tokens) if end.tokens else "",
            say("screen.speed", speed=round(end.tokens_per_second))
            if end.tokens_per_second
            else "",
            say("screen.stopped") if end.outcome == "cancelled" else "",
            say("screen.cut_off") if end.outcome in ("cut_off", "failed") else "",
            copied,
        ]
        facts = list(filter(None, facts))
        while len(facts) > 1 and width(" · ".join(facts)) > self.width - 5:
            del facts[-2]
        return self.rule(right=" · ".join(facts))

    def reasoning(self, part: ReasoningPart, now: float, *, is_open: bool) -> str:
        if part.ended is None:
            sentence = say("screen.thinking", time=duration(now - part.started))
        else:
            sentence = say("screen.thought", time=duration(max(part.ended - part.started, 1)))
        return self._header("✻", ACCENT, sentence, is_open)

    def thoughts(self, text: str, *, mid_paragraph: bool = False) -> list[str]:
        """Open reasoning: on a faint rule, with a dot at each paragraph."""
        rows, is_new = [], not mid_paragraph
        for line in visible(text).split("\n"):
            for row in wrap(line.rstrip(), self.width - 4) if line.strip() else ():
                rows.append(self.theme.paint(("│ · " if is_new else "│   ") + row, QUIET))
                is_new = False
            is_new = is_new or not line.strip()
        return rows

    def part(
        self, part: Part, model: str, *, is_open: bool, end: TurnEnded | None = None
    ) -> list[str]:
        """A finished part, whole. `end` is for the last of a turn."""
        if isinstance(part, ToolPart):
            return self.tool(part, 0, is_open=is_open)
        if isinstance(part, ReasoningPart):
            body = self.thoughts(part.text) if is_open else []
            return [self.reasoning(part, 0, is_open=is_open), *body]
        closing = self.footer(end) if end else self.rule()
        return [self.rule(model), *render(part.text, self.width, self.theme), closing]

    def tool(
        self, part: ToolPart, now: float, *, is_open: bool, latest: int | None = None
    ) -> list[str]:
        state, result = part.latest, part.latest.result
        sentence = tell(state.summary)
        if not result and now - part.started >= 2:
            sentence += f" · {duration(now - part.started)}"
        rows = [self._header(*TOOL_MARKS.get(state.state, RUNNING), sentence, is_open)]
        if result is None:
            lines = visible(part.live_output.replace("\r\n", "\n").replace("\r", "\n")).rstrip()
            shown = lines.split("\n")[-(latest or 0) :] if lines else []
            return rows + [self.quiet(f"  {line.expandtabs(4)}") for line in shown]
        if result.form == "diff":
            return rows + self._diff(result.output, None if is_open else SHORT_DIFF)
        if not is_open:
            return rows + (
                [self.quiet(f"  {one_line(result.last_line)}")] if result.last_line else []
            )
        if result.form == "list":
            items = (item for item in result.output.split("\n") if item)
            return rows + indent(row for item in items for row in self._item(item))
        return rows + self._quiet_block(result.output.rstrip())

    def permission(self, permission: Permission) -> list[str]:
        """Exactly what will run: every character and every space of it."""
        rows = self.marked("?", WARNING, tell(permission.question), STRONG)
        for line in visible(permission.detail).split("\n"):
            style = _diff_style(line) if permission.form == "diff" else PLAIN
            pieces = fold(line.expandtabs(4), self.width - 4) or [""]
            # The gutter tells a new line from a folded one.
            for index, piece in enumerate(pieces):
                gutter = self.theme.paint("┆" if index else "│", QUIET)
                rows.append(f"  {gutter} {self.theme.paint(piece, style)}")
        return rows

    def _header(self, mark: str, style: Style, sentence: str, is_open: bool) -> str:
        # What follows the last dot is the result, such as an exit status: cut before it.
        subject, dot, result = one_line(sentence).rpartition(" · ")
        room = self.width - 4
        sentence = clip(
            clip(subject, max(room - width(dot + result), room // 3)) + dot + result, room
        )
        arrow = "▾" if is_open else "▸"
        return f"{self.theme.paint(mark, style)} {self.theme.paint(f'{sentence} {arrow}', QUIET)}"

    def _item(self, text: str) -> list[str]:
        return Rows(self.theme, self.width - 2).marked("·", QUIET, text, QUIET)

    def _quiet_block(self, text: str) -> list[str]:
        rows = wrap(visible(text.replace("\r\n", "\n")), self.width - 2) if text else []
        return indent(self.theme.paint(row, QUIET) for row in rows)

    def _diff(self, diff: str, most: int | None) -> list[str]:
        lines = diff.rstrip("\n").split("\n")
        if most:
            lines = [line for line in lines if line.startswith(("+", "-"))]
        rows: list[str] = []
        for line in lines[:most]:
            text = visible(f"{line[0]} {line[1:]}" if line.startswith(("+", "-", " ")) else line)
            text = text.expandtabs(4)
            pieces = [clip(text, self.width - 2)] if most else fold(text, self.width - 2)
            rows += (self.theme.paint(piece, _diff_style(line)) for piece in pieces)
        if most and len(lines) > most:
            rows.append(self.theme.paint(say("screen.more_text", count=len(lines) - most), QUIET))
        return indent(rows)


def _diff_style(line: str) -> Style:
    return {"+": GOOD, "-": BAD}.get(line[:1], QUIET)
