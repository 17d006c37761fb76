"""The few lines that every chat reads, and the model's way to propose one."""

import re
from pathlib import Path

from chat.text.catalogue import Problem
from chat.text.escaping import well_formed
from sessions.messages import Message
from tools.arguments import schemas
from tools.files.text_files import MAX_SETTINGS_BYTES, read_text
from tools.plans import CallPlan, RequiredApproval, ToolError, failing, in_thread
from tools.results import Permission, Phrase, ToolResult
from tools.util.patterns import lazy_compile
from tools.util.text import brief

MAX_CHARACTERS = 2000
HEADING = "The user asked you to remember:"
REMEMBER = "remember"
DEFINITION = schemas.definition(
    REMEMBER,
    "Save one short fact or preference of the user for later chats.",
    {"properties": {"text": {"type": "string"}}, "required": ["text"]},
)
_LEAD = r"(?:^|[.!?;,:\n。！？；，：]|\b(?:please|and|also|(?:can|could|will|want) you(?: to)?)\b)"
_REQUEST = lazy_compile(
    rf"{_LEAD} {{0,3}}(?:remember|memori[sz]e|keep in mind|don['’]t forget|do not forget)\b"
    r"(?! (?:to|when|what|how|where|who|why)\b)|\bto (?:your )?memory\b"
    r"|(?<![没沒我何么麼以能])[记記]住(?![了的吗嗎])|(?:[请請]|[帮幫]我)[记記](?:一下|着|著)",
    re.IGNORECASE,
)
_ORDER = lazy_compile(r"(?i)^(?:(?:please )?remember(?: that|[:,]) |[请請]?[记記]住[，：]?)")


def as_fact(text: str) -> str:
    """On one line, and less the "Remember that" which a small model copies from the message."""
    return _ORDER.sub("", " ".join(text.split()))


def asks_to_remember(question: Message) -> bool:
    """In the user's own words, and not in a paste."""
    pasted = question.details.get("pasted", ())
    return any(
        not any(start < found.end() <= end for start, end in pasted)
        for found in _REQUEST.finditer((question.typed or question.content)[:2000])
    )


class Memory:
    """A text file of the user's. Its methods block."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def text(self) -> str:
        return read_text(self.path, limit=MAX_SETTINGS_BYTES) if self.path.exists() else ""

    def write(self, text: str) -> None:
        from tools.files.saving import save_settings_text

        save_settings_text(self.path, well_formed(text))

    def add(self, text: str) -> None:
        line, old = f"- {' '.join(text.split())}", self.text().rstrip()
        if line not in old.split("\n"):
            if len(new := f"{old}\n{line}".lstrip("\n")) > MAX_CHARACTERS:
                raise Problem("memory.full", most=MAX_CHARACTERS)
            self.write(new + "\n")

    def plan(self, line: str) -> CallPlan:
        """A line steers every later chat, so no rule or flag can approve it: only a person."""
        activity = Phrase("memory.proposing")
        if not line:
            error = ToolError("remember takes: text.", "tools.bad_arguments", tool=REMEMBER)
            return CallPlan(activity, REMEMBER, failing(error))

        def run(budget: int) -> ToolResult:
            try:
                self.add(line)
            except Problem:
                raise ToolError("The memory is full.", "memory.full", most=MAX_CHARACTERS) from None
            return ToolResult("Saved.", Phrase("memory.added", {"line": brief(line)}), output=line)

        refusal = ToolError(
            "Not saved: nobody is there to confirm it. The user can type /remember.",
            "memory.needs_a_person",
        )
        approval = RequiredApproval(Permission(Phrase("memory.ask"), line), refusal=refusal)
        return CallPlan(activity, self.path.name, in_thread(run), approval, uninterruptible=True)
