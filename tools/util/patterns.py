"""Regular expressions that cost nothing until they are used."""

import re
from typing import Any, cast


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> Any:
        value = vars(self)[name] = getattr(re.compile(*self._source), name)
        return value


def lazy_compile(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """For a module that every run imports: a long pattern takes up to 1 ms to compile.

    Call its methods; the functions of `re` do not accept it.
    """
    return cast(re.Pattern[str], _LazyPattern(pattern, flags))
