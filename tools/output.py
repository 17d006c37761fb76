"""What a process prints, kept in bounded memory however much there is."""

import codecs
import re

from tools.cutting import brief, byte_count
from tools.encodings import NotText, UnknownEncoding, encoding_of
from tools.masking import Mask

_KEPT = 256 * 1024  # of each end
_LIVE = 8 * 1024
_ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|\([0-B])")


class Output:
    def __init__(self, mask: Mask) -> None:
        self._mask = mask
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
        self._unseen = (self._unseen + chunk[-_LIVE:])[-_LIVE:]
        room = _KEPT - len(self._start)
        self._start += chunk[:room]
        self._end += chunk[room:]
        del self._end[:-_KEPT]

    def take_new(self) -> str:
        """The latest of what came since the last call."""
        text, self._unseen = self._decoder.decode(self._unseen), b""
        return _ESCAPES.sub("", text).replace("\r\n", "\n").replace("\r", "\n")

    def text(self) -> str:
        if lost := self._size - len(self._start) - len(self._end):
            start, end = self._shown(self._start), self._shown(self._end)
            return f"{start}\n… {byte_count(lost)} …\n{end}"
        return self._shown(self._start + self._end)

    def last_line(self) -> str:
        latest = (self._start[-_LIVE:] + self._end[-_LIVE:])[-_LIVE:]
        return brief(self._shown(latest).rpartition("\n")[2], 200)

    def _shown(self, data: bytearray) -> str:
        """As a terminal would leave it: no colours, and a progress bar in its last state."""
        try:
            encoding = encoding_of(bytes(data))
        except (NotText, UnknownEncoding):
            encoding = "utf-8"  # a NUL or two, as from `find -print0`, is no reason to show nothing
        text = _ESCAPES.sub("", data.decode(encoding, "replace"))
        # A progress bar ends its line at last; a file with CR line ends never does.
        lines = text.split("\n" if "\n" in text else "\r")
        text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
        return self._mask(text.rstrip())
