"""Notices a reply that has fallen into a loop.

A loop is an exact repeat that has gone on for longer than people ask for: `ASKED_REPEATS` rounds,
kept between `MIN_LENGTH` and `MAX_LENGTH` characters, and never under `MIN_REPEATS` rounds. Lines
that differ, if only by a number, are not a loop.
"""

CHECK_EVERY = 256
MIN_LENGTH = 2_000
MAX_LENGTH = 8_000
MIN_REPEATS = 6
ASKED_REPEATS = 200  # "write it 100 times", with room for a model that cannot count
MAX_UNIT = 2_000
_WINDOW = MAX_UNIT * MIN_REPEATS
_PROBE = MAX_UNIT // 2


class RepetitionDetector:
    def __init__(self) -> None:
        self._window = ""
        self._fresh = ""
        self._looping = False

    def feed(self, text: str) -> bool:
        """Whether the stream is in a loop. Once true, it stays true."""
        self._fresh += text
        if len(self._fresh) >= CHECK_EVERY:
            # Checks fall at fixed offsets, so the verdict does not depend on the chunks.
            whole = len(self._fresh) - len(self._fresh) % CHECK_EVERY
            for start in range(0, whole, CHECK_EVERY):
                self._window = (self._window + self._fresh[start : start + CHECK_EVERY])[-_WINDOW:]
                self._looping = self._looping or _ends_in_loop(self._window)
            self._fresh = self._fresh[whole:]
        return self._looping


def _ends_in_loop(text: str) -> bool:
    if len(text) < MIN_LENGTH:
        return False
    previous = text.rfind(text[-_PROBE:], -_PROBE - MAX_UNIT, -1)
    if previous < 0:
        return False
    period = len(text) - _PROBE - previous
    if any(map(str.isalpha, text[-period:])):
        needed = max(MIN_LENGTH, period * MIN_REPEATS, min(period * ASKED_REPEATS, MAX_LENGTH))
    else:  # rules, grids and rows of zeros are long by nature
        needed = max(MAX_LENGTH, period * MIN_REPEATS)
    return len(text) >= needed and text[-needed:-period] == text[period - needed :]
