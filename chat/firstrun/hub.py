"""Imports a model from Hugging Face into Ollama."""

import asyncio
import re
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from chat.backends import model_manager
from chat.backends.base import Json
from chat.backends.errors import brief
from chat.backends.ollama import Ollama
from chat.input.dialogue import Dialogue
from chat.text.catalogue import Problem, tr
from tools.process.jobs import JobError, run_job
from tools.util.text import format_size

GGUF_PREFERENCE = ("q4_k_m", "q4_0", "q5_k_m", "q8_0")
MIN_BYTES_TO_QUANTIZE = 10**9  # bytes of weights; quantizing would harm a smaller model
TEMPLATES = Path(__file__).with_name("templates")
TOOL_CALLING_REPOSITORY = "huggingfacetb/smollm2-1.7b-instruct"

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


async def list_files(source: Source) -> dict[str, int]:
    """The files to download, and their sizes. Only weights and JSON: never code or pickles."""
    listed: dict[str, int] = await _job("list_repository", source)
    files = {name: size for name, size in listed.items() if _PLAIN_FILE.fullmatch(name)}
    ggufs = [name for name in files if re.fullmatch(r"(?!.*(mmproj|\d-of-\d)).*\.gguf", name)]
    for variant in (source.variant,) if source.variant else (*GGUF_PREFERENCE, ""):
        pattern = rf"(?<![a-z0-9]){re.escape(variant)}" if variant else ""
        if matches := [name for name in ggufs if re.search(pattern, name.lower())]:
            smallest = min(matches, key=files.__getitem__)
            return {smallest: files[smallest]}
    weights = [name for name in files if re.fullmatch(r"model.*\.safetensors", name)]
    if source.variant or not weights or "config.json" not in files:
        raise Problem(
            "firstrun.no_weights", name=source.repository, variant=source.variant or "GGUF"
        )
    companions = (".json", "tokenizer.model", "chat_template.jinja")
    return {
        name: size for name, size in files.items() if name in weights or name.endswith(companions)
    }


async def import_model(
    backend: Ollama, source: Source, files: dict[str, int], staging: Path, dialogue: Dialogue
) -> None:
    """The model appears in Ollama ggufs or not at all, and `staging` is emptied either way."""
    name, total = source.repository, sum(files.values())
    await asyncio.to_thread(shutil.rmtree, staging, ignore_errors=True)
    # A local server also needs room for its template_text copy and for the converted model.
    needed = total * (3.5 if backend.is_local else 1)
    if (free := (await asyncio.to_thread(shutil.disk_usage, staging.parent)).free) < needed:
        sizes = {"needed": format_size(needed), "free": format_size(free)}
        raise Problem("firstrun.no_space", folder=staging.parent, **sizes)
    try:
        label = tr("firstrun.downloading", name=name)
        dialogue.progress(label, 0, total)
        on_progress = partial(dialogue.progress, label)
        digests = await _job("download_files", source, staging, files, on_progress=on_progress)
        arguments = await asyncio.to_thread(_create_arguments, source, staging, digests, total)
        await _upload(backend, staging, digests, total, dialogue)
    finally:
        await asyncio.to_thread(shutil.rmtree, staging, ignore_errors=True)
    dialogue.progress(tr("firstrun.converting", name=name), 0, 0)
    await model_manager.create(backend.http, source.model, arguments)
    shown = await backend.http.ask("/api/show", {"model": source.model})
    if shown.get("template", "").strip() == "{{ .Prompt }}":
        dialogue.notify(tr("firstrun.no_template", name=name))


async def _upload(
    backend: Ollama, staging: Path, digests: dict[str, str], total: int, dialogue: Dialogue
) -> None:
    label, done = tr("firstrun.uploading"), 0

    def sent(size: int) -> None:
        nonlocal done
        done += size
        dialogue.progress(label, done, total)

    for name, digest in digests.items():
        await model_manager.upload(backend.http, staging / name, digest, sent)


def _create_arguments(source: Source, staging: Path, digests: dict[str, str], size: int) -> Json:
    arguments: Json = {"files": digests}
    if "config.json" in digests and size >= MIN_BYTES_TO_QUANTIZE:
        arguments["quantize"] = "q8_0"
    # Ollama recognises many chat templates, but few of the variants of ChatML.
    template_files = [staging / name for name in ("tokenizer_config.json", "chat_template.jinja")]
    template_text = b"".join(path.read_bytes() for path in template_files if path.exists())
    if re.search(rb"\{[{%][^\n]*<\|im_start\|>", template_text):
        with_tools = source.repository.lower() == TOOL_CALLING_REPOSITORY
        template = TEMPLATES / ("smollm2-tools.gotmpl" if with_tools else "chatml.gotmpl")
        arguments["template"] = template.read_text("utf-8")
        arguments["parameters"] = {"stop": ["<|im_start|>", "<|im_end|>"]}
        if "smollm2" in source.repository.lower():  # as its makers advise
            arguments["parameters"] |= {"temperature": 0.2, "top_p": 0.9}
    return arguments


async def _job(job: str, source: Source, *arguments: object, **options: Any) -> Any:
    function, keep = f"chat.firstrun.downloads:{job}", ("HF_TOKEN", "HF_TOKEN_PATH")
    try:
        return await run_job(function, source.repository, *arguments, keep=keep, **options)
    except JobError as error:
        key = {
            "RepositoryNotFoundError": "firstrun.no_repository",
            "GatedRepoError": "firstrun.gated",
        }.get(error.type_name, "firstrun.hub_failed")
        raise Problem(key, name=source.repository, detail=brief(error.detail)) from None
