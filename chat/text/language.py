"""Choosing the interface's language."""

import os
import re
import sys

from chat.text.catalogue import Language, Problem


def read_language(tag: str) -> Language:
    """The language of a tag as people write it: `en`, `zh-TW`, `zh_CN.UTF-8`, `zh-Hant`."""
    first, *rest = re.split(r"[-_.@:]", tag.lower())
    if first == "en":
        return "en"
    if first != "zh":
        raise Problem("settings.one_of", value=tag, choices="en, zh-Hans, zh-Hant")
    traditional = "hans" not in rest and {"hant", "tw", "hk", "mo"}.intersection(rest)
    return "zh-Hant" if traditional else "zh-Hans"


def locale_language() -> Language:
    tags = [os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG")]
    if sys.platform == "win32":
        import ctypes
        import locale

        tags.append(locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage()))
    tag = next(filter(None, tags), "en")
    return read_language(tag) if re.match(r"zh(?![a-z])", tag) else "en"
