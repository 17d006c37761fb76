"""Events as plain output: the answer on stdout, and the rest on stderr."""

import asyncio
import json
import re
import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from typing import Any

from chat.core.events import (
    AnswerDelta,
    AnswerWasReasoning,
    Event,
    Indexing,
    Notice,
    PartStarted,
    ReasoningDelta,
    TaskEnded,
    ToolChanged,
    TurnEnded,
    TurnStarted,
    Waiting,
)
from chat.core.prompting.intent import PIPED
from chat.core.sources import cite
from chat.pipe.dialogue import ConsoleDialogue
from chat.repl.services import Mode
from chat.text.catalogue import tr
from chat.text.escaping import one_line, visible, well_formed
from chat.text.stdio import give_up_stdout, print_stderr

MARKS = {"output-available": "✓", "output-error": "✗", "output-denied": "⊘"}


class Stdout:
    """Writes once for each burst of events, and reports a failed write once."""

    def __init__(self, on_failure: Callable[[], object]) -> None:
        self.failed = False
        self._on_failure = on_failure
        self._pending: list[str] = []

    def write(self, text: str) -> None:
        if not self._pending:
            asyncio.get_running_loop().call_soon(self.flush)
        self._pending.append(text)

    def flush(self) -> None:
        text, self._pending = "".join(self._pending), []
        if self.failed or not text:
            return
        try:
            sys.stdout.write(well_formed(text))
            sys.stdout.flush()
        except OSError as error:
            self.failed = True
            give_up_stdout(error)
            self._on_failure()


class TextPrinter:
    def __init__(self, stdout: Stdout, mode: Mode) -> None:
        self._stdout, self._mode = stdout, mode
        self._on_terminal = sys.stdout.isatty()
        self._has_written = self._in_text = False
        self._progress: ConsoleDialogue | None = None
        self._newlines = ""  # held back: those that end a text are not part of the answer

    def handle(self, event: Event) -> None:
        if not isinstance(event, Indexing):
            self._progress = None  # the next bar must not be drawn over other lines
        match event:
            case AnswerDelta(text):
                if self._mode.streams:
                    self._write(text)
            case TurnStarted(fixes=fixes):
                self._has_written = False
                if event.from_feishu:
                    print_stderr(f"❯ {event.text}\n{tr('bot.from_feishu')}")
                if fixes:
                    print_stderr(" · ".join(f"{wrong} → {right}" for wrong, right in fixes))
                _name_attachments(event)
            case Waiting():
                self._end_text()
            case Indexing(_, done, total):
                self._progress = self._progress or ConsoleDialogue(allow_downloads=False)
                self._progress.progress(tr(event.label), done, total, f"{done}/{total}")
            case PartStarted():
                if self._on_terminal:  # where it shares its lines with the answer
                    self._end_text()
                self._stdout.flush()
                print_stderr(tr(event.label))
            case AnswerWasReasoning():
                self._end_text()
                print_stderr(tr("screen.was_reasoning"))
            case ToolChanged(state=state, result=result) if result:
                self._end_text()
                ending = f" · {result.last_line}" if result.last_line else ""
                print_stderr(one_line(f"{MARKS[state]} {tr(result.summary)}{ending}"))
            case ToolChanged():
                self._end_text()
            case Notice():
                print_stderr(tr(event))
            case TaskEnded(summary):
                print_stderr(one_line(tr(summary)))
            case TurnEnded(error=error):
                if self._mode.format:
                    self._write(event.answer)
                self._end_text()
                if event.sources:
                    print_stderr(one_line(cite(event.sources, tr)))
                for notice in filter(None, (event.warning, error)):
                    print_stderr(tr(notice))

    def _write(self, text: str) -> None:
        if not self._in_text:
            text = text.lstrip("\n")
            self._newlines = "\n" if self._has_written else ""
        if not (body := text.rstrip("\n")):
            self._newlines += text
            return
        self._stdout.write(self._newlines + (visible(body) if self._on_terminal else body))
        self._newlines = text[len(body) :]
        self._has_written = self._in_text = True

    def _end_text(self) -> None:
        if self._in_text:
            self._in_text = False
            self._stdout.write("\n")
        self._stdout.flush()


class JsonPrinter:
    """One object a line, as docs/scripting.md lists them."""

    def __init__(self, stdout: Stdout) -> None:
        self._stdout = stdout

    def handle(self, event: Event) -> None:
        line = json.dumps(
            {"type": _snake_case(type(event).__name__)} | _fields(event), ensure_ascii=False
        )
        # Line readers split at these, and terminals obey some of them.
        line = re.sub("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]", _escape, line)
        self._stdout.write(line + "\n")
        if isinstance(event, TurnStarted):
            _name_attachments(event)
        if isinstance(event, TurnEnded):
            self._stdout.flush()
            for notice in filter(None, (event.warning, event.error)):
                print_stderr(tr(notice))


def _name_attachments(start: TurnStarted) -> None:
    if files := [name for name in start.attachments if name != PIPED]:
        print_stderr(tr("screen.attached", names=", ".join(files)))


def _escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


@cache
def _snake_case(name: str) -> str:
    return re.sub(r"\B([A-Z])", r"_\1", name).lower()


def _fields(event: Event) -> dict[str, Any]:
    match event:
        case AnswerDelta(text) | ReasoningDelta(text):
            return {"text": text}
        case Notice(key, level=level):
            return {"level": level, "key": key, "text": tr(event)}
        case TaskEnded(summary, ok):
            return {"summary": tr(summary), "ok": ok}
        case ToolChanged(call, state, summary, decision=decision, result=result):
            return asdict(call) | {
                "state": state,
                "summary": tr(summary),
                "decision": asdict(decision) if decision else None,
                "result": result.content if result else None,
            }
        case TurnEnded(outcome, answer, error, tools, tokens, speed):
            return {
                "outcome": outcome,
                "answer": answer,
                "error": tr(error) if error else None,
                "not_done": event.not_done,
                "tools": tools,
                "tokens": tokens,
                "tokens_per_second": round(speed, 1),
                "sources": [
                    source._asdict() | {"place": source.place and source.place._asdict()}
                    for source in event.sources
                ],
            }
    return {name: value for name, value in asdict(event).items() if name != "from_feishu"}
