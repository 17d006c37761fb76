"""The real `ollark feishu serve`, as a process whose lines are collected."""

import subprocess
import threading

from tests.support.feishu import APPROVER, USER


def bot_environment(feishu):
    return feishu.environment(APPROVER) | {"FEISHU_USERS": f"{USER},ou_dave"}


class RunningBot:
    def __init__(self, ollark, feishu, *flags):
        self.lines, self._feishu = [], feishu
        self.process = ollark.start("feishu", "serve", *flags, stdout=subprocess.DEVNULL)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def wait(self, text, count=1):
        def seen():
            assert self._reader.is_alive() or self.count(text) >= count, self.lines
            return self.count(text) >= count

        self._feishu.wait_for(seen, 90)
        return self

    def count(self, text):
        return sum(text in line for line in self.lines)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _read(self):
        with self.process.stderr as lines:
            for line in lines:
                self.lines.append(line)
