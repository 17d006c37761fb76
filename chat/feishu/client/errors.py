"""What each of Feishu's error codes means for us, and how to tell the user."""

from typing import Literal

from chat.core.events import Notice
from chat.text.catalogue import Problem, Worded

ErrorKind = Literal[
    "transient",  # the same call may work later
    "token",  # it may work with a new token
    "audit",  # it may work without e-mail addresses and phone numbers
    "content",  # it may work as plain text
    "unconfirmed",  # it may have worked, and a retry would post a second message
    "permanent",  # somebody must fix something
]

TOO_MANY_CONNECTIONS = 1000040350
_KNOWN_CODES: tuple[tuple[tuple[int, ...], ErrorKind, str], ...] = (
    ((99991400, 230020, 11232), "transient", "feishu.rate_limit"),
    ((1, 1000040343), "transient", "feishu.unavailable"),
    ((99991661, 99991663, 99991665), "token", "feishu.bad_token"),
    ((230028,), "audit", "feishu.audit"),
    ((230022,), "content", "feishu.audit"),
    ((230099, 230025, 9499, 19002, 19036, 11246), "content", "feishu.bad_card"),
    ((10003, 10014, 10015, 514, 1000040344), "permanent", "feishu.bad_secret"),
    ((1000040351,), "permanent", "feishu.wrong_host"),
    ((TOO_MANY_CONNECTIONS,), "permanent", "feishu.too_many_connections"),
    ((99991403,), "permanent", "feishu.quota"),
    ((99991672,), "permanent", "feishu.no_scope"),
    ((230006,), "permanent", "feishu.no_bot"),
    ((230001, 99992402, 230034), "permanent", "feishu.bad_chat"),
    ((230002,), "permanent", "feishu.not_in_chat"),
    ((230013,), "permanent", "feishu.out_of_range"),
    ((230018, 230035, 230053), "permanent", "feishu.muted"),
    ((232009,), "permanent", "feishu.chat_dissolved"),
    ((230011, 230110, 230031), "permanent", "feishu.card_gone"),
    ((19001,), "permanent", "feishu.bad_hook"),
    ((19021,), "permanent", "feishu.bad_signature"),
    ((19022,), "permanent", "feishu.bad_ip"),
    ((19024,), "permanent", "feishu.no_keyword"),
)


class FeishuError(Problem):
    retry_after = 0.0  # seconds, if Feishu asked us to wait
    may_have_arrived = False  # Feishu may have carried the call out all the same

    def __init__(self, kind: ErrorKind, key: str, /, **values: object) -> None:
        super().__init__(key, **values)
        self.kind = kind


class ContentRejected(FeishuError):
    """Feishu objects to this card or text. Other messages may still get through."""


def error_for_code(code: int, message: str, status: int = 200) -> FeishuError:
    """Any code can come with any HTTP status, so the status counts only for an unknown code."""
    if code == 230099 and "card action is lock" in message:  # someone is clicking on the card
        return FeishuError("transient", "feishu.rate_limit", code=code)
    for codes, kind, key in _KNOWN_CODES:
        if code in codes:
            error_type = ContentRejected if kind in ("audit", "content") else FeishuError
            return error_type(kind, key, code=code, message=message)
    if status == 429:
        return FeishuError("transient", "feishu.rate_limit", code=code)
    if status >= 500:
        return FeishuError("transient", "feishu.unavailable", code=code)
    return FeishuError("permanent", "feishu.refused", code=code, message=message)


def as_warning(problem: Worded) -> Notice:
    return Notice(problem.key, problem.values, "warning")
