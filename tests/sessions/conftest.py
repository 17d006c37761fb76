import subprocess
import sys
from textwrap import dedent

import pytest

PRELUDE = """
import sys, time
from pathlib import Path
from sessions.errors import StoreError
from sessions.mailbox import Mailbox
from sessions.messages import Message, ToolCall
from sessions.store import Store
path = Path(sys.argv[1])
"""


@pytest.fixture
def spawn(path):
    """Runs code in another process, with `path` naming the same store."""
    children = []

    def start(code, *arguments):
        command = [sys.executable, "-Puc", PRELUDE + dedent(code), path, *map(str, arguments)]
        pipe = subprocess.PIPE
        children.append(subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True))
        return children[-1]

    yield start
    for child in children:
        with child:
            child.kill()
