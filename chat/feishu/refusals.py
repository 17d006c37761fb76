"""What each of Feishu's error codes means for us, and how to tell the user."""

from typing import Literal

from chat.events import Notice
from chat.words import Problem, Worded

Kind = Literal[
    "passing",  # the same call may work later
    "token",  # it may work with a new token
    "audit",  # it may work without e-mail addresses and phone numbers
    "content",  # it may work as plain text
    "unconfirmed",  # it may have worked, and a repeat would be a second message
    "lasting",  # somebody must fix something
]

_MEANINGS: tuple[tuple[tuple[int, ...], Kind, str], ...] = (
    ((99991400, 230020, 11232), "passing", "feishu.rate_limit"),
    ((1, 1000040343), "passing", "feishu.unavailable"),
    ((99991661, 99991663, 99991665), "token", "feishu.bad_token"),
    ((230028,), "audit", "feishu.audit"),
    ((230022,), "content", "feishu.audit"),
    ((230099, 230025, 9499, 19002, 19036, 11246), "content", "feishu.bad_card"),
    ((10003, 10014, 10015, 514, 1000040344), "lasting", "feishu.bad_secret"),
    ((1000040351,), "lasting", "feishu.wrong_host"),
    ((1000040350,), "lasting", "feishu.too_many_connections"),
    ((99991403,), "lasting", "feishu.quota"),
    ((99991672,), "lasting", "feishu.no_scope"),
    ((230006,), "lasting", "feishu.no_bot"),
    ((230001, 99992402, 230034), "lasting", "feishu.bad_chat"),
    ((230002,), "lasting", "feishu.not_in_chat"),
    ((230013,), "lasting", "feishu.out_of_range"),
    ((230018, 230035, 230053), "lasting", "feishu.muted"),
    ((232009,), "lasting", "feishu.chat_dissolved"),
    ((230011, 230110, 230031), "lasting", "feishu.card_gone"),
    ((19001,), "lasting", "feishu.bad_hook"),
    ((19021,), "lasting", "feishu.bad_signature"),
    ((19022,), "lasting", "feishu.bad_ip"),
    ((19024,), "lasting", "feishu.no_keyword"),
)


class Refusal(Problem):
    """A call that did not succeed."""

    wait = 0.0  # the seconds that Feishu asked us to stay away
    unsure = False  # it may have been carried out all the same

    def __init__(self, kind: Kind, key: str, /, **values: object) -> None:
        super().__init__(key, **values)
        self.kind = kind

    @property
    def of_content(self) -> bool:
        return self.kind in ("audit", "content")


def explain(code: int, message: str, status: int = 200) -> Refusal:
    """Codes come under any HTTP status, so the status counts only for a code that is new to us."""
    if code == 230099 and "card action is lock" in message:  # someone is clicking on the card
        return Refusal("passing", "feishu.rate_limit", code=code)
    for codes, kind, key in _MEANINGS:
        if code in codes:
            return Refusal(kind, key, code=code, message=message)
    if status == 429:
        return Refusal("passing", "feishu.rate_limit", code=code)
    if status >= 500:
        return Refusal("passing", "feishu.unavailable", code=code)
    return Refusal("lasting", "feishu.refused", code=code, message=message)


def as_notice(problem: Worded) -> Notice:
    return Notice(problem.key, problem.values, "warning")
