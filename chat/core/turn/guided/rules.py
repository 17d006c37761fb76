"""Which choices the next guided step has, given the message and the calls so far."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from chat.backends.base import Json, tool_names
from chat.core.prompting.named_files import chinese_file_names, possible_paths
from chat.core.prompting.step_schema import answer_name, narrowed
from chat.core.prompting.surroundings import NO_FILES
from chat.core.turn.guided.task import Task
from prompts.guided import MODIFY
from sessions.messages import Message, ToolCall
from tools.results import BUILT_IN, FILE_WRITERS
from tools.util.threads import run_in_thread
from tools.util.words import terms

MAX_ERRORS = 5
MAX_LINE_CHOICES = 80
ALL_LINES = re.compile(r"(?i)how many lines (?:does|are in|in)|(?:多少|[几幾])行\W*$")
WEB_ADDRESS = re.compile(r"https?://|www\.|\w\.(?:com|org|net|io|cn|dev)\b")


class StepRules:
    def __init__(self, task: Task) -> None:
        self._task = task
        rounds, question, intent = task.rounds, task.question, task.intent
        self._rounds, self._question, self._intent = rounds, question, intent
        self._conversation, self._results = rounds.conversation, rounds.calls.results
        self.answer_name = answer_name(self._conversation.tools)
        self.first_tool: str | None = None  # the only choice of the first step
        self.rejected: set[str] = set()  # tools whose last call was not accepted
        self._paths: list[str] | None = None
        is_empty = question.details.get("listing") == NO_FILES and "/" not in question.content
        self._asks_of_empty_folder = is_empty and intent.only_asks

    async def tools(self) -> Sequence[Json]:
        conversation = self._conversation
        if self.first_tool and not self._rounds.has_called:
            return [t for t in conversation.tools if t["function"]["name"] == self.first_tool]
        if self._paths is None or self.has_acted():  # which may have made or moved files
            self._paths = await run_in_thread(self._possible_paths)
        barred = self._barred()
        offered = (tool for tool in conversation.tools if tool["function"]["name"] not in barred)
        return [narrowed(tool, self._limits(tool["function"]["name"])) for tool in offered]

    def _possible_paths(self) -> list[str]:
        if not self._conversation.shows_surroundings:
            return []
        return possible_paths(self._conversation.workspace, self._question.content)

    def has_counted(self) -> bool:
        """Whether a skim gave the count that was asked for: of some word, or of all lines."""
        if not (self._intent.asks_for_a_count and self._rounds.skims) or self._rounds.has_called:
            return False
        has_word = any(skim.has_matches for skim in self._rounds.skims.values())
        return has_word or bool(ALL_LINES.search(self._question.content))

    def may_answer(self, kind: str | None) -> bool:
        # "Make it shorter" may be meant for a text that came with the message, and for no file.
        intent = self._intent
        is_about_text = intent.has_text and not (self._rounds.named_files or intent.only_runs)
        has_nothing_to_read = self._asks_of_empty_folder and not self.first_tool
        return self.is_done(kind) or has_nothing_to_read or is_about_text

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
                if call.id not in self._rounds.skims or self._rounds.skims[call.id].has_matches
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

    def admit(self, call: ToolCall) -> ToolCall | None:
        """The call to run. None for the choice to answer, a needless loss of text, or a repeat."""
        if call.name == self.answer_name:
            return None
        deletes = call.name == "edit_file" and call.arguments.get("new_text") == ""
        if deletes and not self._task.may_remove:
            self._task.only_looks = True  # it was taken for an order, and the model has found none
            return None
        path = str(call.arguments.get("path"))
        if call.name == "edit_file" and self._is_addition(call):
            text = call.arguments["new_text"]
            call = replace(call, name="append_file", arguments={"path": path, "text": text})
        if call.name in FILE_WRITERS:
            call = replace(call, arguments=_with_globs_as_typed(call.arguments, self._question))
        if (call.name == "write_file" and self._would_overwrite(path)) or self._repeats(call):
            self.rejected.add(call.name)
            return None
        return call

    def _is_addition(self, edit: ToolCall) -> bool:
        """Asked to add a line, a small model may put it in the place of another, or of nothing."""
        if not (self._intent.only_adds or self._has_tried_to_add()):
            return False
        old, new = (edit.arguments.get(key) for key in ("old_text", "new_text"))
        if "append_file" not in tool_names(self._conversation.tools):
            return False
        if not (isinstance(old, str) and isinstance(new, str) and new.strip()):
            return False
        is_meant = old.strip() and old.strip().lower() in self._question.content.lower()
        return not (is_meant or set(terms(old)) & set(terms(new)))

    def _repeats(self, call: ToolCall) -> bool:
        for earlier, result in reversed(self._results):
            if (earlier.name, earlier.arguments) == (call.name, call.arguments):
                return True
            if result.change:
                break
        return False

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

    def _limits(self, tool: str) -> dict[str, Json]:
        """The schemas that some of the tool's parameters are held to."""
        paths = self._paths or []
        if tool == "edit_file" and (missed := self._missed_edit()):
            return _one_of(path=[missed[0]], old_text=missed[1])
        if tool == "edit_file" and (named := self._rounds.named_files):
            read = [call.arguments.get("path") for call, _ in self._results]
            return _one_of(path=[p for p in (*named, *read) if isinstance(p, str)])
        if tool == "write_file":
            return _one_of(path=chinese_file_names(self._question.content))  # or it translates them
        if tool == "run_command" and self._intent.only_moves:  # or it stops at "mv"
            return {"command": {"type": "string", "minLength": len("mv a b")}}
        if tool == "read_file" and self._intent.only_asks:
            return _one_of(path=self._unread())
        if tool != "search_files":
            return _one_of(path=paths) if tool in ("read_file", "edit_file") else {}
        limits = _one_of(path=paths and [*paths, "."])
        if self._intent.only_asks and not self._intent.is_about_files and self._has_listing():
            limits["pattern"] = {"type": "string", "minLength": 1}
        return limits

    def _unread(self) -> list[str]:
        """Of the possible paths, those that this turn has not read whole."""
        whole = (call for call, result in self._results if result.summary.key == "tools.read")
        read = {str(call.arguments.get("path")) for call in whole}
        return [path for path in self._paths or () if path not in read]

    def _has_listing(self) -> bool:
        return any("listing" in message.details for message in self._conversation.history)

    def _has_tried_to_add(self) -> bool:
        return any(call.arguments.get("old_text") == "" for call, _ in self._results)

    def _missed_edit(self) -> tuple[str, list[str]] | None:
        """After a first edit has failed: the file, and the unique lines that were read of it."""
        if not self._results or self.has_acted() or self._results[-1][0].name != "edit_file":
            return None
        if self._has_tried_to_add():  # made to choose a line, it would put its own in that place
            return None
        folder = self._conversation.workspace.folder
        edited = folder / str(self._results[-1][0].arguments.get("path"))
        for call, result in reversed(self._results):
            path = str(call.arguments.get("path"))
            is_read = result.summary.key in ("tools.read", "tools.read_part")
            if is_read and folder / path == edited:
                # With no comma at the end, which a model would not put back.
                lines = [line.strip().rstrip(",") for line in result.output.splitlines()]
                unique = [line for line in lines if line and result.output.count(line) == 1]
                return (path, unique) if 0 < len(unique) <= MAX_LINE_CHOICES else None
        return None

    def _barred(self) -> set[str]:
        rounds, intent, barred = self._rounds, self._intent, set(self.rejected)
        if intent.only_asks or intent.only_runs or intent.only_moves or self._task.only_looks:
            barred.update(FILE_WRITERS)
        elif intent.adds_at_the_end:
            barred |= {"edit_file", "write_file"}
        elif not (intent.adds or self._has_tried_to_add()):
            barred.add("append_file")
        if self._missed_edit():  # or it flails, and overwrites the file
            barred |= {"run_command", "search_files", "append_file", "write_file"}
        if intent.only_asks and self._results and not rounds.has_called:
            # Of the files read ahead, a long one is best searched, and a short one is known.
            barred.add("read_file" if rounds.skims else "search_files" * bool(rounds.named_files))
        if intent.only_asks and self._paths and not self._unread():
            barred |= {"read_file", "search_files"}
        runs_a_named_file = intent.only_runs and rounds.named_files
        if (runs_a_named_file or self._asks_of_empty_folder) and not rounds.has_called:
            barred |= {"read_file", "search_files"}
        # These two need no thought to call, so a model that is stuck keeps choosing them.
        is_beside_the_point = self._results or rounds.named_files or not intent.is_about_machine
        if is_beside_the_point and not self._conversation.workspace.tasks():
            barred.add("list_tasks")
        if not any(WEB_ADDRESS.search(each.content) for each in self._conversation.history[-20:]):
            barred.add("fetch_url")
        return barred


def _one_of(**values: Sequence[str]) -> dict[str, Json]:
    return {key: {"enum": list(dict.fromkeys(each))} for key, each in values.items() if each}


def _with_globs_as_typed(arguments: Json, question: Message) -> Json:
    """After the quote that opens a JSON string, a small model often writes `*.log` as `**.log`."""
    typed = set(re.findall(r"[*.]*\*\.\w+", question.content[:2000], re.ASCII))

    def mended(value: object) -> object:
        found = re.match(r"[*.]+(\*\.\w+)", value) if isinstance(value, str) else None
        is_slip = found and found[1] in typed and found[0] not in typed
        return found.string[found.start(1) :] if found and is_slip else value

    return {key: value if key == "old_text" else mended(value) for key, value in arguments.items()}
