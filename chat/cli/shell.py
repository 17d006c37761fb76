"""`ollark --shell`: proposes one command, which runs only when the user says so."""

import asyncio
import os
import platform
import re
import shutil
import signal
import sys
import unicodedata
from contextlib import suppress
from pathlib import Path

from chat.cli.signals import Signals
from chat.core.events import Notice, TurnEnded
from chat.input.draft import Draft
from chat.input.keyboard import can_ask
from chat.pipe.approvals import typing_pause
from chat.repl.chat import Chat
from chat.text.catalogue import Problem, tr
from chat.text.escaping import visible
from chat.text.stdio import print_stderr
from prompts import shell as prompts
from sessions.messages import Message
from tools.permissions.masking import Mask

_FENCED = re.compile(r"^ *```[\w+-]* *\n(.*?)\n *```", re.DOTALL | re.MULTILINE)
_QUOTED = re.compile(r"`+([^`\n]+)`+")


async def propose(chat: Chat, draft: Draft, signals: Signals) -> int:
    """The exit status, which is the command's own if it ran."""
    shell = user_shell()
    name = Path(shell).stem
    chat.conversation.set_system(prompts.SYSTEM.format(shell=name, system=system_name()))
    answer = await _answer(chat, await chat.message_from(draft))
    if not (command := command_in(answer)):
        print_stderr(answer)
        raise Problem("shell.no_command")
    if not (sys.stdout.isatty() and can_ask()):
        print(visible(command) if sys.stdout.isatty() else command)
        return 0
    from chat.pipe.line_prompt import read_line

    try:
        while command:
            print_stderr(f"\n{command}\n")
            await typing_pause()
            print_stderr(tr("shell.choices"))
            match unicodedata.normalize("NFKC", (await read_line("? ")).text).strip().lower():
                case "r" | "run":
                    signals.stop_reply = lambda: True  # Ctrl+C is now meant for the command
                    return await _run(shell, command)
                case "e" | "edit":
                    command = (await read_line("$ ", Draft(command))).text.strip()
                case "x" | "explain":
                    await _explain(chat, name, command)
                case "c" | "copy":
                    print_stderr(await chat.copy(command))
                    break
                case "q" | "quit" | "n" | "no" | "":
                    break
    except EOFError:
        pass
    except InterruptedError:
        return 128 + signal.SIGINT
    return 0


def command_in(answer: str) -> str | None:
    """A code block, a line that stands alone, or the one piece of code in a sentence."""
    answer = answer.strip()
    if fenced := _FENCED.search(answer):
        command = fenced[1]
    elif len(quoted := _QUOTED.findall(answer)) == 1 and _is_set_apart(answer, quoted[0]):
        command = quoted[0]
    elif "\n" not in answer and not re.search(r"\w[.?!]$|[。？！]$", answer):
        command = answer
    else:
        return None
    return command.strip().removeprefix("$ ") or None


def _is_set_apart(answer: str, quoted: str) -> bool:
    """Rather than a substitution inside a command."""
    before = answer.partition(f"`{quoted}")[0].strip("` \n")
    return not before or before[0].isupper() or not before[0].isascii()


def user_shell() -> str:
    if sys.platform == "win32":
        return shutil.which("powershell") or os.getenv("COMSPEC", "cmd")
    return shutil.which(os.getenv("SHELL", "")) or "/bin/sh"


def system_name() -> str:
    with suppress(OSError):
        return f"Linux ({platform.freedesktop_os_release()['PRETTY_NAME']})"
    return "macOS (BSD tools)" if sys.platform == "darwin" else platform.system()


async def _answer(chat: Chat, question: Message | str) -> str:
    async for event in chat.agent.run(question):
        if isinstance(event, Notice):
            print_stderr(tr(event))
    assert isinstance(event, TurnEnded)
    if event.error:  # half a command may do something quite different
        raise Problem(event.error.key, **event.error.values)
    return event.answer


async def _explain(chat: Chat, shell: str, command: str) -> None:
    language = tr("shell.language")
    chat.conversation.set_system(prompts.EXPLAIN_SYSTEM.format(shell=shell, language=language))
    question = prompts.EXPLAIN.format(command=chat.services.workspace.mask(command))
    await chat.send(Message("user", question))


async def _run(shell: str, command: str) -> int:
    with open("CON" if sys.platform == "win32" else "/dev/tty", "rb") as keyboard:  # noqa: PTH123
        flag = "/c" if Path(shell).stem.lower() == "cmd" else "-c"
        environment = Mask([]).environment()
        process = await asyncio.create_subprocess_exec(
            shell, flag, command, stdin=keyboard, env=environment
        )
    try:
        status = await process.wait()
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
    return status if status >= 0 else 128 - status
