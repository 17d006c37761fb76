"""Typed answers to questions, read the same way by every front end."""

import re
import unicodedata

from chat.core.approvals import Decision
from chat.text.catalogue import tr
from tools.results import Permission

YES = ("y", "yes", "是", "好")
NO = ("n", "no", "否", "不", "不要", "不行", "不用")


def read_yes_or_no(text: str) -> bool | None:
    word = _plain(text)
    return word in YES if word in YES + NO else None


def read_decision(text: str, permission: Permission) -> Decision | None:
    """None for all that is not a clear answer, so a stray sentence approves nothing."""
    if _plain(text) in YES:
        return Decision("once", "terminal")
    if _plain(text) in ("a", "always") and permission.always:
        return Decision("always", "terminal")
    if _plain(text) in ("s", "save") and permission.can_save:
        return Decision("always", "terminal", saved="exact")
    if _plain(text) in ("p", "prefix") and permission.prefix:
        return Decision("always", "terminal", saved="prefix")
    word, *reason = re.split(r"[\s,，:：]+", text.strip(), maxsplit=1)
    return Decision("deny", "terminal", reason="".join(reason)) if _plain(word) in NO else None


def decision_hint(permission: Permission) -> str:
    answers = [tr("screen.answer_once")]
    if permission.always:
        answers.append(tr("screen.answer_always", scope=tr(permission.always)))
        if permission.can_save:
            answers.append(tr("sandbox.answer_save"))
        if permission.can_save and permission.prefix:
            answers.append(tr("sandbox.answer_prefix", prefix=permission.prefix))
    return " · ".join([*answers, tr("screen.answer_no")])


def _plain(text: str) -> str:
    # An input method may send full-width letters.
    return unicodedata.normalize("NFKC", text).strip().lower()
