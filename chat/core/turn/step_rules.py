"""Which choices the next guided step has, given the message and the calls so far."""

import re
from collections.abc import Sequence
from contextlib import suppress

from chat.backends.base import Json
from chat.core.prompting.intent import Intent
from chat.core.prompting.named_files import possible_paths
from chat.core.prompting.step_schema import answer_name, narrowed
from chat.core.prompting.surroundings import NO_FILES
from chat.core.turn.rounds import Rounds
from prompts.guided import MODIFY
from sessions.messages import Message, ToolCall
from tools.results import BUILT_IN, FILE_WRITERS
from tools.util.threads import run_in_thread

MAX_ERRORS = 5
MAX_LINE_CHOICES = 80
ALL_LINES = re.compile(r"(?i)how many lines (?:does|are in|in)|(?:多少|[几幾])行\W*$")
WEB_ADDRESS = re.compile(r"https?://|www\.|\w\.(?:com|org|net|io|cn|dev)\b")


class StepRules:
    def __init__(self, rounds: Rounds, question: Message, intent: Intent) -> None:
        self._rounds, self._question, self._intent = rounds, question, intent
        self._conversation, self._results = rounds.conversation, rounds.calls.results
        self.answer_name = answer_name(self._conversation.tools)
        self.first_tool: str | None = None  # the only choice of the first step
        self.rejected: set[str] = set()  # tools whose last call was not accepted
        is_empty = question.details.get("listing") == NO_FILES and "/" not in question.content
        self._asks_of_empty_folder = is_empty and intent.only_asks

    async def tools(self) -> Sequence[Json]:
        conversation, paths = self._conversation, []
        if self.first_tool and not self._rounds.has_called:
            return [t for t in conversation.tools if t["function"]["name"] == self.first_tool]
        if conversation.shows_surroundings:
            workspace, text = conversation.workspace, self._question.content
            paths = await run_in_thread(lambda: possible_paths(workspace, text))
        barred = self._barred()
        offered = (tool for tool in conversation.tools if tool["function"]["name"] not in barred)
        return [narrowed(tool, self._values(tool["function"]["name"], paths)) for tool in offered]

    def has_counted(self) -> bool:
        """Whether a skim gave the count that was asked for: of some word, or of all lines."""
        if not (self._intent.asks_for_a_count and self._rounds.skimmed) or self._rounds.has_called:
            return False
        has_word = "lines contain" in self._results[-1][1].content
        return has_word or bool(ALL_LINES.search(self._question.content))

    def may_answer(self, kind: str | None) -> bool:
        # "Make it shorter" may be meant for a text that came with the message, and for no file.
        has_text = self._intent.has_material or "pasted" in self._question.details
        is_about_text = has_text and not self._rounds.named_files and not self._intent.only_runs
        return self.is_done(kind) or self._asks_of_empty_folder or is_about_text

    def is_done(self, kind: str | None) -> bool:
        """Whether something was found or changed, as this kind of message needs."""
        if kind is None:
            return True
        if kind == MODIFY:
            return self.has_acted() and not self._rounds.calls.failed_changes()
        if self._intent.only_runs:  # reading a program is not running it
            return self.has_acted()
        return (
            self._intent.has_material
            or self.has_counted()
            or any(
                result.outcome == "ok" and result.summary.values.get("count") != 0
                for call, result in self._results
                if call not in self._rounds.skimmed or "lines contain" in result.content
            )
        )

    def has_acted(self) -> bool:
        return any(
            call.name in (*FILE_WRITERS, "run_command") or call.name not in BUILT_IN
            for call, result in self._results
            if result.outcome == "ok"
        )

    def must_give_up(self) -> bool:
        outcomes = [result.outcome for _, result in self._results]
        return outcomes[-1:] == ["denied"] or outcomes.count("error") >= MAX_ERRORS

    def accepts(self, call: ToolCall) -> bool:
        """False for the choice to answer, a needless overwrite, and a call that only repeats."""
        if call.name == self.answer_name:
            return False
        if call.name == "write_file" and self._would_overwrite(str(call.arguments.get("path"))):
            self.rejected.add(call.name)
            return False
        for earlier, result in reversed(self._results):
            if (earlier.name, earlier.arguments) == (call.name, call.arguments):
                self.rejected.add(call.name)
                return False
            if result.change:
                break
        return True

    def _would_overwrite(self, path: str) -> bool:
        """Asked to change a part, a small model that writes the whole file drops the rest."""
        file = self._conversation.workspace.folder / path
        is_own = any(
            result.change and (result.change.path, result.change.before) == (str(file), None)
            for _, result in self._results
        )
        with suppress(OSError, ValueError):
            return not (self._intent.rewrites or is_own) and file.stat().st_size > 0
        return False

    def _values(self, tool: str, paths: Sequence[str]) -> dict[str, Sequence[str]]:
        """The values that some of the tool's parameters are held to."""
        if tool == "edit_file" and (missed := self._missed_edit()):
            return {"path": [missed[0]], "old_text": missed[1]}
        if tool == "edit_file" and (named := self._rounds.named_files):
            read = [call.arguments.get("path") for call, _ in self._results]
            return {"path": list(dict.fromkeys(p for p in (*named, *read) if isinstance(p, str)))}
        if tool in ("read_file", "edit_file"):
            return {"path": paths}
        return {"path": paths and [*paths, "."]} if tool == "search_files" else {}

    def _missed_edit(self) -> tuple[str, list[str]] | None:
        """After a first edit of a file read ahead has failed: the file, and its unique lines."""
        if not self._results or self.has_acted() or self._results[-1][0].name != "edit_file":
            return None
        for call, result in self._results:
            path = call.arguments.get("path")
            is_whole = call.name == "read_file" and result.summary.key == "tools.read"
            if is_whole and path == self._results[-1][0].arguments.get("path"):
                # With no comma at the end, which a model would not put back.
                lines = [line.strip().rstrip(",") for line in result.content.splitlines()]
                unique = [line for line in lines if line and result.content.count(line) == 1]
                return (str(path), unique) if 0 < len(unique) <= MAX_LINE_CHOICES else None
        return None

    def _barred(self) -> set[str]:
        rounds, intent, barred = self._rounds, self._intent, set(self.rejected)
        if intent.only_asks or intent.only_runs or intent.only_moves:
            barred.update(FILE_WRITERS)
        elif intent.adds_at_the_end:
            barred |= {"edit_file", "write_file"}
        elif not intent.adds:
            barred.add("append_file")
        if self._missed_edit():  # or it flails, and overwrites the file
            barred |= {"run_command", "search_files", "append_file", "write_file"}
        if intent.only_asks and self._results and not rounds.has_called:
            # Of the files read ahead, a long one is best searched, and a short one is known.
            barred.add("read_file" if rounds.skimmed else "search_files" * bool(rounds.named_files))
        if self._asks_of_empty_folder and not rounds.has_called:
            barred |= {"read_file", "search_files"}
        # These two need no thought to call, so a model that is stuck keeps choosing them.
        if (self._results or rounds.named_files) and not self._conversation.workspace.tasks():
            barred.add("list_tasks")
        if not any(WEB_ADDRESS.search(each.content) for each in self._conversation.history[-20:]):
            barred.add("fetch_url")
        return barred
