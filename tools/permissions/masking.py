"""Keeps our own secrets out of results and out of child processes."""

import base64
import json
import os
import re
from collections.abc import Callable, Collection, Iterable
from urllib.parse import quote

MASK = "[secret hidden]"

SECRET_VARIABLES = (
    *("FEISHU_APP_SECRET", "FEISHU_WEBHOOK_URL", "FEISHU_WEBHOOK_SECRET"),
    *("OLLAMA_API_KEY", "OLLARK_API_KEY"),
)
# OLLAMA_HOST can hold a password.
_SECRET_NAME = re.compile(
    r"^(FEISHU|OLLARK)_|^OLLAMA_HOST$|KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.I
)
# Servers that check no key are given a placeholder. Hiding that would garble ordinary text.
_PLACEHOLDERS = ("", "ollama", "lm-studio", "empty", "none", "null", "true", "false")
MIN_DISTINCT_LENGTH = 6  # a shorter value is hidden only after a word such as "key"
_MIN_WRAPPED_WIDTH = 32
_LABEL = r"((?i:key|token|secret|passw|bearer)[\w-]{0,20}[\"' :=]{1,5}|://[^/:@\s]{0,64}:)"


class Mask:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets: list[str] = []
        self._encoded: list[str] = []
        self._short: list[re.Pattern[str]] = []
        self.add([*secrets, *(os.environ.get(name, "") for name in SECRET_VARIABLES)])
        self._ours = tuple(self._secrets)

    def add(self, secrets: Iterable[str]) -> None:
        """Hides more values from results. They stay in the environment, not being ours."""
        real = {s for s in map(str.strip, secrets) if s.lower() not in _PLACEHOLDERS}
        distinct = {s for s in real if len(s) >= MIN_DISTINCT_LENGTH}
        self._secrets = sorted(distinct.union(self._secrets), key=len, reverse=True)
        self._encoded += [form for secret in distinct for form in _encoded_forms(secret)]
        self._short += [re.compile(rf"{_LABEL}{re.escape(s)}(?![\w-])") for s in real - distinct]

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        for form in self._encoded:
            text = _without_form(text, form)
        for labelled in self._short:
            text = labelled.sub(rf"\1{MASK}", text)
        return text

    def split(self, data: bytes) -> tuple[bytes, bytes]:
        """A stream's chunk, masked, and its end held back if a secret may begin there."""
        secrets = [os.fsencode(secret) for secret in self._secrets]
        for secret in secrets:
            data = data.replace(secret, MASK.encode())
        held = max(
            (n for secret in secrets for n in range(1, len(secret)) if data.endswith(secret[:n])),
            default=0,
        )
        return data[: len(data) - held], data[len(data) - held :]

    def environment(self) -> dict[str, str]:
        """For the user's commands, which keep every secret that is not ours."""
        return _without_variables(lambda name: name in SECRET_VARIABLES, self._ours)


def without_logins(text: str) -> str:
    """The address of a mirror or a proxy may hold a password."""
    return re.sub(r"://[^/\s]*@", "://", text)


def helper_environment(*, keep: Collection[str] = ()) -> dict[str, str]:
    """For programs that we run for ourselves, which need nobody's secrets."""
    return _without_variables(lambda name: name not in keep and _SECRET_NAME.search(name), ())


def _without_variables(
    is_secret: Callable[[str], object], secrets: Collection[str]
) -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not is_secret(name) and not any(secret in value for secret in secrets)
    }


def _without_form(text: str, form: str) -> str:
    """Also where it is wrapped, as by `base64` or `xxd -p`. The text keeps its number of lines."""
    size = min(len(form) // 2, _MIN_WRAPPED_WIDTH // 2)
    if form[:size] not in text and form[size : 2 * size] not in text:  # a wrap cuts one at most
        return text
    wrapped = r"(?:\r?\n[ \t]*+)?".join(map(re.escape, form))
    return re.sub(wrapped, lambda found: MASK + "\n" * found[0].count("\n"), text)


def _encoded_forms(secret: str) -> set[str]:
    """In a URL, JSON, hex and base64, where it may start at any byte of a group of three."""
    data = os.fsencode(secret)
    forms = {quote(data, safe=""), json.dumps(secret)[1:-1], data.hex(), data.hex().upper()}
    for rest in (data, data[1:], data[2:]):
        forms.add(base64.b64encode(rest[: len(rest) // 3 * 3]).decode())
    return {form for form in forms if len(form) >= MIN_DISTINCT_LENGTH and form != secret}
