import os
import subprocess
import sys

import pytest

from chat.pipe.dialogue import ConsoleDialogue
from tests.chat.firstrun.conftest import needs_posix

ASKS = """
import asyncio, os, sys
from chat.pipe.dialogue import ConsoleDialogue
if len(sys.argv) > 1:
    import fcntl, termios
    fcntl.ioctl(2, termios.TIOCSCTTY, 0)
dialogue = ConsoleDialogue(allow_downloads=False)
print(asyncio.run(dialogue.confirm("Get it?", download=True)))
print(asyncio.run(dialogue.choose("Which?", ["big", "small"])))
print(sys.stdin.read())
"""


def test_with_no_terminal_the_answer_is_no_whatever_is_piped():
    done = subprocess.run([sys.executable, "-c", ASKS], input="y", capture_output=True, text=True)
    assert done.stdout.split() == ["False", "None", "y"]
    assert "--download" in done.stderr


@pytest.mark.anyio
async def test_the_download_flag_says_yes_and_takes_the_first(capsys):
    dialogue = ConsoleDialogue(allow_downloads=True)
    assert await dialogue.confirm("Get it?", download=True)
    assert await dialogue.choose("Which?", ["big", "small"]) == 0
    for done in range(100):
        dialogue.progress("Downloading", done, 100)
    assert capsys.readouterr() == ("", "Get it? Yes (--download).\nWhich? big\nDownloading\n")


@needs_posix
@pytest.mark.parametrize(
    ("typed", "answers"), [(["Ｙ", "7", "2"], ["True", "1"]), (["", ""], ["False", "None"])]
)
def test_it_asks_on_the_terminal_and_ignores_what_was_typed_ahead(typed, answers):
    ours, theirs = os.openpty()
    os.write(ours, b"y\n")
    with subprocess.Popen(
        [sys.executable, "-c", ASKS, "on a terminal"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=theirs,
        start_new_session=True,
    ) as child:
        os.close(theirs)
        for answer in typed:
            screen = b""
            while not screen.endswith((b"[y/N] ", b"none: ")):
                screen += os.read(ours, 1000)
            os.write(ours, f"{answer}\n".encode())
        assert child.communicate(b"piped")[0].decode().split() == [*answers, "piped"]
    os.close(ours)


def test_the_download_flag_answers_no_other_question():
    asks = ASKS.replace("downloads=False", "downloads=True").replace("load=True", "load=False")
    done = subprocess.run([sys.executable, "-c", asks], input="y", capture_output=True, text=True)
    assert done.stdout.split() == ["False", "0", "y"]
    assert "Get it?\nThere is no terminal to ask on, so the answer is no.\n" in done.stderr
