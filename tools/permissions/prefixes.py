"""The beginnings of a command that a saved rule may stand for, such as `pytest` or `cargo test`."""

import re
import shlex

from tools.permissions.reading_programs import PROGRAMS
from tools.permissions.shell_syntax import Word, parse

# With free arguments, each of these runs any program, shows any file or destroys it.
_TOO_BROAD = re.compile(
    r"(ba|z|da|k|fi)?sh|python[\d.]*|node|deno|perl|ruby|php|lua|Rscript|java|osascript|source|\."
    r"|sudo|doas|su|env|eval|exec|command|builtin|trap|time|timeout|nice|nohup|setsid|stdbuf|watch"
    r"|xargs|find|rg|less|more|base64|xxd|od|strings|jq|sqlite3|tar|zip|curl|wget|ssh|scp|rsync|nc"
    r"|rm|mv|cp|ln|dd|tee|shred|truncate|chmod|chown|kill|pkill|killall|printf|gawk|busybox|coproc"
)
_RUNS_NEXT_WORD = re.compile(
    r"(python[\d.]* -m|(npm|pnpm|yarn|bun|uv|poetry|pdm|hatch|pipx) (run|exec|dlx)|bundle exec"
    r"|npx|uvx|bunx)"
)
_HAS_SUBCOMMANDS = re.compile(
    r"git|npm|pnpm|yarn|bun|uv|poetry|pdm|hatch|pipx|pip3?|conda|cargo|go|dotnet|bundle|brew|gh"
    r"|apt(-get)?|docker|podman|kubectl|systemctl|ollama"
)
_BROAD_SUBCOMMANDS = re.compile(
    r"git (show|log|diff|grep|blame|cat-file|config|archive|remote|stash|rebase|bisect|submodule)"
    r"|(docker|podman|kubectl|conda) (run|exec)"
)


def simple_words(command: str) -> list[Word]:
    """No words for a command that is chained, substituted, redirected or not understood."""
    commands = parse(command)
    is_simple = commands and len(commands) == 1 and not commands[0].is_redirected
    return commands[0].words if commands and is_simple else []


def prefix_of(words: list[Word]) -> str | None:
    """The program, with the word that says what it is to do."""
    names = [word.text.rpartition("/")[2] for word in words]
    start = 0
    for length in (1, 2):
        if len(names) >= length and _RUNS_NEXT_WORD.fullmatch(" ".join(names[:length])):
            start = length
    if not (rest := names[start:]) or _TOO_BROAD.fullmatch(rest[0]) or rest[0] in PROGRAMS:
        return None
    length = 2 if _HAS_SUBCOMMANDS.fullmatch(rest[0]) else 1
    own = " ".join(rest[:length])
    if len(rest) < length or not re.fullmatch(r"\w[\w.:-]*", rest[length - 1]):
        return None
    kept = words[: start + length]
    if _BROAD_SUBCOMMANDS.fullmatch(own) or _RUNS_NEXT_WORD.fullmatch(own):
        return None
    return None if any(word.pattern for word in kept) else shlex.join(word.text for word in kept)
