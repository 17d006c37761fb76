"""Chooses a model's files from a repository's listing. Only weights and JSON: never code."""

import re

GGUF_PREFERENCE = ("q4_k_m", "q4_0", "q5_k_m", "q8_0")

_PLAIN_FILE = re.compile(r"\w[\w.+-]*")
_SPLIT = re.compile(r"\d-of-\d")
_PRECISION = re.compile(r"(?<![a-z0-9])(i?q\d|b?f16|f32|\w{0,2}fp\d)")
# Draft heads and importance matrices. Further in a name, these words may describe a whole model.
_HELPER = re.compile(r"(?<![a-z0-9])(mtp|eagle3|dflash|dspark|draft|imatrix)(?![a-z0-9])")


def gguf_files(listed: dict[str, int], variant: str, *, with_projector: bool) -> dict[str, int]:
    """One model file, and the projector that lets it see. Empty if there is no such model."""
    ggufs = {name: size for name, size in _plain(listed).items() if name.endswith(".gguf")}
    projectors = [name for name in ggufs if "mmproj" in name.lower()]
    models = [name for name in ggufs if name not in projectors and _may_be_model(name.lower())]
    if not _HELPER.search(variant):
        models = [name for name in models if not _HELPER.search(name.lower())] or models
    for wanted in (variant,) if variant else (*GGUF_PREFERENCE, ""):
        if matches := _having(wanted, models):
            chosen = [min(matches, key=ggufs.__getitem__)]
            if with_projector and projectors:
                chosen.append(min(_having("f16", projectors) or projectors, key=ggufs.__getitem__))
            return {name: ggufs[name] for name in chosen}
    return {}


def safetensors_files(listed: dict[str, int]) -> dict[str, int]:
    files = _plain(listed)
    weights = [name for name in files if re.fullmatch(r"model.*\.safetensors", name)]
    if not weights or "config.json" not in files:
        return {}
    companions = (".json", "tokenizer.model", "chat_template.jinja")
    return {
        name: size for name, size in files.items() if name in weights or name.endswith(companions)
    }


def _plain(listed: dict[str, int]) -> dict[str, int]:
    return {name: size for name, size in listed.items() if _PLAIN_FILE.fullmatch(name)}


def _may_be_model(name: str) -> bool:
    is_matrix = "imatrix" in name and not _PRECISION.search(name)
    return not (is_matrix or _HELPER.match(name) or _SPLIT.search(name))


def _having(word: str, names: list[str]) -> list[str]:
    return [name for name in names if re.search(rf"(?<![a-z0-9]){re.escape(word)}", name.lower())]
