"""Keeps our own secrets out of results and out of child processes."""

import os
from collections.abc import Iterable

MASK = "[secret hidden]"

SECRET_VARIABLES = (
    *("FEISHU_APP_SECRET", "FEISHU_WEBHOOK_URL", "FEISHU_WEBHOOK_SECRET"),
    *("OLLAMA_API_KEY", "OLLARK_API_KEY"),
)
# Servers that check no key are given a dummy. Hiding that, or "x", would garble ordinary text.
_DUMMIES = ("ollama", "lm-studio")
_SHORTEST = 6


class Mask:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets: list[str] = []
        self.add([*secrets, *(os.environ.get(name, "") for name in SECRET_VARIABLES)])
        self._ours = tuple(self._secrets)

    def add(self, secrets: Iterable[str]) -> None:
        """Hides more values from results. They stay in the environment, not being ours."""
        real = {s for s in map(str.strip, secrets) if len(s) >= _SHORTEST and s not in _DUMMIES}
        self._secrets = sorted(real.union(self._secrets), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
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
        """Ours, less each variable that holds a secret, whatever its name."""
        return {
            name: value
            for name, value in os.environ.items()
            if name not in SECRET_VARIABLES and not any(secret in value for secret in self._ours)
        }
