"""The real `ollark` command, run against the scripted server."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

OLLARK = str(Path(sys.executable).with_name("ollark"))


def call(name, **arguments):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}}]}


def in_order(*replies):
    """A script that gives each reply once, and then the last one for ever."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


def said(request):
    """The conversation of a request, less the system prompt and what is told of the folder."""
    return [
        (
            message["role"],
            re.sub(r"\A\[.*working folder .*\]\nFiles: .*\n\n", "", message["content"]),
        )
        for message in request["messages"]
        if message["role"] != "system"
    ]


class Command:
    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.env = {"OLLAMA_HOST": server.url}

    def start(self, *arguments, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [OLLARK, *arguments],
            env=os.environ | self.env,
            cwd=self.folder,
            encoding="utf-8",
            errors="surrogateescape",
            **pipes | options,
        )

    def __call__(self, *arguments, input=""):
        with self.start(*arguments, stdin=subprocess.PIPE) as process:
            try:
                out, err = process.communicate(input, timeout=120)
            finally:
                process.kill()
        assert "Traceback" not in err
        assert "fault of its own" not in err
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def events(self, *arguments):
        return [json.loads(line) for line in self("--json", *arguments).stdout.split("\n")[:-1]]

    def stored(self, session):
        exported = json.loads(self("sessions", "export", session, "--format", "json").stdout)
        return [message for message in exported["messages"] if message["role"] != "system"]
