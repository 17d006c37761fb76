"""Runs a program in a private tmux, types at it, and reads its screen and scrollback."""

import os
import shlex
import subprocess
import tempfile
import threading
import time
from pathlib import Path


class Terminal:
    def __init__(self, argv, env, cwd, size=(80, 24)):
        self._folder = tempfile.TemporaryDirectory()
        self.writes = []  # (when, bytes)
        fifo = f"{self._folder.name}/out"
        os.mkfifo(fifo)
        env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "TERM": "xterm-256color"} | env
        command = shlex.join(["env", "-i", *(f"{k}={v}" for k, v in env.items()), *map(str, argv)])
        self.tmux(
            *("start-server", ";", "set", "-g", "history-limit", "200000", ";"),
            *("set", "-g", "remain-on-exit", "on", ";", "set", "-g", "set-clipboard", "on", ";"),
            *("set", "-g", "status", "off", ";"),
            *("new-session", "-d", "-x", str(size[0]), "-y", str(size[1]), "-c", str(cwd)),
            *("sh", "-c", f"read go; exec {command}"),
        )
        self.pid = int(self.ask("pane_pid"))
        self.tmux("pipe-pane", f"cat > {fifo}")
        listening = threading.Event()
        threading.Thread(target=self._record, args=(fifo, listening), daemon=True).start()
        listening.wait(10)
        self.started = time.monotonic()
        self.key("Enter")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.tmux("kill-server")
        self._folder.cleanup()

    def _record(self, fifo, listening):
        with Path(fifo).open("rb", buffering=0) as stream:
            listening.set()
            while data := stream.read(1 << 16):
                self.writes.append((time.monotonic(), data))

    def tmux(self, *arguments, input=None):
        base = ["tmux", "-u", "-f", "/dev/null", "-S", f"{self._folder.name}/socket"]
        done = subprocess.run(
            [*base, *arguments], capture_output=True, encoding="utf-8", input=input, timeout=30
        )
        return done.stdout

    def ask(self, variable):
        return self.tmux("display", "-p", f"#{{{variable}}}").strip()

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def key(self, *names):
        self.tmux("send-keys", *names)

    def say(self, text):
        self.type(text)
        self.key("Enter")

    def paste(self, text):
        self.tmux("load-buffer", "-", input=text)
        self.tmux("paste-buffer", "-p", "-d")

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", str(columns), "-y", str(lines))

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def history(self):
        """Scrollback and screen, with the lines that the terminal wrapped joined again."""
        return "\n".join(line.rstrip() for line in self.screen("-J", "-S", "-").split("\n"))

    def output(self):
        return b"".join(data for _, data in self.writes)

    def cursor(self):
        return int(self.ask("cursor_x")), int(self.ask("cursor_y"))

    def until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, f"gave up waiting; the screen:\n{self.screen()}"
            time.sleep(0.03)
        return found

    def wait(self, text, times=1, seconds=30):
        """Until `text` is in the scrollback or on the screen that many times."""
        self.until(lambda: self.history().count(text) >= times, seconds)

    def wait_gone(self, text):
        self.until(lambda: text not in self.screen())

    def exit_status(self):
        def status():
            # tmux can miss a child's end until another child ends. It can miss this one's too,
            # so without -b the call may never return.
            self.tmux("run-shell", "-b", "true")
            return self.ask("pane_dead_status")

        return int(self.until(status))
