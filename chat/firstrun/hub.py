"""Imports a model from Hugging Face into Ollama."""

import asyncio
import re
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from chat.backends import manager
from chat.backends.base import Json
from chat.backends.faults import brief
from chat.backends.ollama import Ollama
from chat.firstrun.children import JobFailed, run_job
from chat.firstrun.dialogue import Dialogue, size_text
from chat.words import Problem, say

GGUF_PREFERENCE = ("q4_k_m", "q4_0", "q5_k_m", "q8_0")
QUANTIZE_FROM = 10**9  # bytes of weights; a smaller model has no precision to spare
TEMPLATES = Path(__file__).with_name("templates")
WITH_TOOLS = "huggingfacetb/smollm2-1.7b-instruct"

_NAME = re.compile(r"hf:(\w[\w.-]{0,79}/\w[\w.-]{0,79})(?::(\w[\w.-]{0,40}))?", re.ASCII | re.I)
_PLAIN_FILE = re.compile(r"\w[\w.+-]*")


@dataclass(frozen=True, slots=True)
class Source:
    repository: str
    variant: str = ""  # part of a GGUF file's name, such as Q8_0

    @classmethod
    def parse(cls, name: str) -> Self:
        if not (match := _NAME.fullmatch(name)):
            raise Problem("firstrun.bad_source", name=brief(name))
        return cls(match[1], (match[2] or "").lower())

    @property
    def model(self) -> str:
        """Its name in Ollama, which allows no dot in the first part."""
        owner, _, name = self.repository.partition("/")
        tag = f"hf-{self.variant}" if self.variant else "hf"
        return f"{owner.replace('.', '-')}/{name}:{tag}"


async def look_up(source: Source) -> dict[str, int]:
    """The files to download, and their sizes. Only weights and JSON: never code or pickles."""
    listed: dict[str, int] = await _job("list_repository", source)
    files = {name: size for name, size in listed.items() if _PLAIN_FILE.fullmatch(name)}
    whole = [name for name in files if re.fullmatch(r"(?!.*(mmproj|\d-of-\d)).*\.gguf", name)]
    for variant in (source.variant,) if source.variant else (*GGUF_PREFERENCE, ""):
        pattern = rf"(?<![a-z0-9]){re.escape(variant)}" if variant else ""
        if matches := [name for name in whole if re.search(pattern, name.lower())]:
            smallest = min(matches, key=files.__getitem__)
            return {smallest: files[smallest]}
    weights = [name for name in files if re.fullmatch(r"model.*\.safetensors", name)]
    if source.variant or not weights or "config.json" not in files:
        raise Problem(
            "firstrun.no_weights", name=source.repository, variant=source.variant or "GGUF"
        )
    beside = (".json", "tokenizer.model", "chat_template.jinja")
    return {name: size for name, size in files.items() if name in weights or name.endswith(beside)}


async def import_model(
    backend: Ollama, source: Source, files: dict[str, int], staging: Path, dialogue: Dialogue
) -> None:
    """The model appears in Ollama whole or not at all, and `staging` is emptied either way."""
    name, total = source.repository, sum(files.values())
    await asyncio.to_thread(shutil.rmtree, staging, ignore_errors=True)
    # Ours, the server's copy, and what it converts that to.
    needed = total * (3.5 if backend.is_local else 1)
    if (free := shutil.disk_usage(staging.parent).free) < needed:
        sizes = {"needed": size_text(needed), "free": size_text(free)}
        raise Problem("firstrun.no_space", folder=staging.parent, **sizes)
    try:
        downloading = partial(dialogue.progress, say("firstrun.downloading", name=name))
        downloading(0, total)
        digests: dict[str, str] = await _job(
            "download_files",
            source,
            staging,
            *files,
            progress=lambda done, _: downloading(done, total),
        )
        recipe = _recipe(source, staging, digests, total)
        await _upload(backend, staging, digests, total, dialogue)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    dialogue.progress(say("firstrun.converting", name=name), 0, 0)
    await manager.create(backend.link, source.model, recipe)
    shown = await backend.link.ask("/api/show", {"model": source.model})
    if shown.get("template", "").strip() == "{{ .Prompt }}":
        dialogue.tell(say("firstrun.no_template", name=name))


async def _upload(
    backend: Ollama, staging: Path, digests: dict[str, str], total: int, dialogue: Dialogue
) -> None:
    label, done = say("firstrun.uploading"), 0

    def sent(size: int) -> None:
        nonlocal done
        done += size
        dialogue.progress(label, done, total)

    for name, digest in digests.items():
        await manager.upload(backend.link, staging / name, digest, sent)


def _recipe(source: Source, staging: Path, digests: dict[str, str], size: int) -> Json:
    recipe: Json = {"files": digests}
    if "config.json" in digests and size >= QUANTIZE_FROM:
        recipe["quantize"] = "q8_0"
    # Ollama knows many chat templates by sight, but few of the variations on ChatML.
    described = [staging / name for name in ("tokenizer_config.json", "chat_template.jinja")]
    own = b"".join(path.read_bytes() for path in described if path.exists())
    if re.search(rb"\{[{%][^\n]*<\|im_start\|>", own):
        with_tools = source.repository.lower() == WITH_TOOLS
        template = TEMPLATES / ("smollm2-tools.gotmpl" if with_tools else "chatml.gotmpl")
        recipe["template"] = template.read_text("utf-8")
        recipe["parameters"] = {"stop": ["<|im_start|>", "<|im_end|>"]}
        if "smollm2" in source.repository.lower():  # as its makers advise
            recipe["parameters"] |= {"temperature": 0.2, "top_p": 0.9}
    return recipe


async def _job(job: str, source: Source, *arguments: object, **options: Any) -> Any:
    keep = ("HF_TOKEN", "HF_TOKEN_PATH")
    try:
        return await run_job(job, source.repository, *arguments, keep=keep, **options)
    except JobFailed as failure:
        key = {
            "RepositoryNotFoundError": "firstrun.no_repository",
            "GatedRepoError": "firstrun.gated",
        }.get(failure.kind, "firstrun.hub_failed")
        raise Problem(key, name=source.repository, detail=failure.detail) from None
