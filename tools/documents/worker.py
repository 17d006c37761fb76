"""Converts documents in a child process, where a library's crash or hang costs only that file.

A child is kept for the next file, since it takes longer to start than most files take to read.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import lru_cache
from importlib import import_module

from tools.documents.document import Document, damaged, too_big
from tools.files.text_files import Unreadable
from tools.permissions.masking import helper_environment

MAX_SECONDS = 60
MAX_CHARACTERS = 16_000_000
_MAX_MEMORY = 2 * 2**30
_KEEP_AFTER_SECONDS = 2  # a child that worked longer is ended, which frees its memory

Child = subprocess.Popen[bytes]

_idle: list[Child] = []


@lru_cache(maxsize=1)  # a long document is read in many parts
def convert(module: str, data: bytes, name: str, *options: object) -> Document:
    """Calls `read(data, name, *options)` of that module in `formats`."""
    child = _take_child()
    assert child.stdin and child.stdout
    started = time.monotonic()
    timer = threading.Timer(MAX_SECONDS, child.kill)
    timer.daemon = True
    timer.start()
    answer = None
    try:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.dump((module, data, name, options), child.stdin)
            child.stdin.flush()
            while (line := child.stdout.readline()) and not line.endswith(b"answer\n"):
                pass  # a start-up hook of this Python may print something first
            answer = pickle.load(child.stdout)
    finally:
        timer.cancel()
        seconds = time.monotonic() - started
        if answer and seconds < _KEEP_AFTER_SECONDS:
            _idle.append(child)
        else:
            _end(child)
    match answer:
        case Document():
            return answer
        case (key, cause, values):
            raise Unreadable(key, cause, **values)
    if seconds >= MAX_SECONDS:
        cause = f"{name} takes too long to read."
        raise Unreadable("documents.slow", cause, path=name, seconds=MAX_SECONDS)
    raise Unreadable("documents.crashed", f"{name} is damaged or too complex.", path=name)


def _take_child() -> Child:
    with suppress(IndexError):
        while (child := _idle.pop()).poll() is not None:
            _end(child)
        return child
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"import {__name__} as worker; worker.serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=helper_environment(),
        start_new_session=True,
    )


def _end(child: Child) -> None:
    with suppress(OSError), child:
        child.kill()


@atexit.register
def _end_idle() -> None:
    while _idle:
        _end(_idle.pop())


def serve() -> None:
    """The child. It ends when its stdin closes."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # discards what libraries print
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):  # only Linux enforces it
            resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY, _MAX_MEMORY))
    alarm = getattr(signal, "alarm", lambda seconds: 0)  # ends a hang that outlives the parent
    while sys.stdin.buffer.peek(1):  # type: ignore[attr-defined, union-attr, unused-ignore]
        module, data, name, options = pickle.load(sys.stdin.buffer)
        alarm(MAX_SECONDS + 1)
        answer: object
        try:
            answer = _read(module, data, name, options)
        except Unreadable as error:
            answer = (error.key, str(error), error.values)
        answers.write(b"answer\n" + pickle.dumps(answer))
        answers.flush()
        alarm(0)


def _read(module: str, data: bytes, name: str, options: tuple[object, ...]) -> Document:
    try:
        reader = import_module(f"tools.documents.formats.{module}")
        document: Document = reader.read(data, name, *options)
    except Unreadable:
        raise
    except ImportError as error:
        cause = f"Cannot read {name}: {error}."
        raise Unreadable("tools.cannot_read", cause, path=name, cause=str(error)) from None
    except MemoryError:
        raise too_big(name) from None
    except Exception:  # parsers let KeyError, ValueError and others out of a damaged file
        raise damaged(name) from None
    if sum(len(section.text) for section in document.sections) > MAX_CHARACTERS:
        raise too_big(name)
    return document
