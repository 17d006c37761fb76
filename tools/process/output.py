"""What a process prints, kept in bounded memory however much there is."""

import codecs
import re
from contextlib import suppress

from tools.files.text_files import Unreadable, detect_encoding
from tools.permissions.masking import Mask
from tools.util.text import brief, format_size

_KEPT_BYTES = 256 * 1024  # of each end
_LIVE_BYTES = 8 * 1024
_UTF8_CONTINUATIONS = bytes(range(0x80, 0xC0))
_ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|\([0-B])")


class ProcessOutput:
    def __init__(self, mask: Mask) -> None:
        self._mask = mask
        self.guessed_encoding = ""
        self._size = 0
        self._start = bytearray()
        self._end = bytearray()
        self._held = b""
        self._unseen = b""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def add(self, chunk: bytes) -> None:
        chunk, self._held = self._mask.split(self._held + chunk)
        self._keep(chunk)

    def finish(self) -> None:
        self._keep(self._held)
        self._held = b""

    def _keep(self, chunk: bytes) -> None:
        self._size += len(chunk)
        self._unseen = (self._unseen + chunk[-_LIVE_BYTES:])[-_LIVE_BYTES:]
        room = _KEPT_BYTES - len(self._start)
        self._start += chunk[:room]
        self._end += chunk[room:]
        del self._end[:-_KEPT_BYTES]

    def take_new(self) -> str:
        """The latest of what came since the last call."""
        text, self._unseen = self._decoder.decode(self._unseen), b""
        return _ESCAPES.sub("", text).replace("\r\n", "\n").replace("\r", "\n")

    def text(self) -> str:
        if lost := self._size - len(self._start) - len(self._end):
            start, end = self._decode(self._start), self._decode(_after_cut(self._end))
            return f"{start}\n… {format_size(lost)} …\n{end}"
        return self._decode(self._start + self._end)

    def last_line(self) -> str:
        latest = (self._start[-_LIVE_BYTES:] + self._end[-_LIVE_BYTES:])[-_LIVE_BYTES:]
        latest = _after_cut(latest) if self._size > _LIVE_BYTES else latest
        return brief(self._decode(latest).rpartition("\n")[2], 200)

    def _decode(self, data: bytearray) -> str:
        """As a terminal would leave it: no colours, and a progress bar in its last state."""
        encoding = "utf-8"  # also if it looks binary, as the output of `find -print0` does
        with suppress(Unreadable):
            encoding = detect_encoding(bytes(data))
        if not encoding.startswith("utf"):
            self.guessed_encoding = encoding
        text = _ESCAPES.sub("", data.decode(encoding, "replace"))
        # A progress bar ends its line at last; a file with CR line ends never does.
        lines = text.split("\n" if "\n" in text else "\r")
        text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
        return self._mask(text.rstrip())


def _after_cut(data: bytearray) -> bytearray:
    """Drops the part of a character that a cut may have left at the start."""
    return data.partition(b"\n")[2] if b"\n" in data[:1024] else data.lstrip(_UTF8_CONTINUATIONS)
