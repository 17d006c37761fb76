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
from chat.backends.ollama import LLAMA_SERVER, NO_CONVERTER, Ollama
from chat.firstrun.hub_files import gguf_files, safetensors_files
from chat.input.dialogue import Dialogue
from chat.text.catalogue import Problem, tr
from tools.process.jobs import JobError, run_job
from tools.util.text import format_size

MIN_BYTES_TO_QUANTIZE = 10**9  # bytes of weights; quantizing would harm a smaller model
TEMPLATES = Path(__file__).with_name("templates")
TOOL_CALLING_REPOSITORY = "huggingfacetb/smollm2-1.7b-instruct"

_NAME = re.compile(r"hf:(\w[\w.-]{0,79}/\w[\w.-]{0,79})(?::(\w[\w.-]{0,40}))?", re.ASCII | re.I)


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


async def find_files(source: Source, release: tuple[int, ...]) -> tuple[str, dict[str, int]]:
    """The repository to download from, and the files that this Ollama can use, with their sizes."""
    name, variant, projects = source.repository, source.variant, release >= LLAMA_SERVER
    listed = await _job("list_repository", name)
    if files := gguf_files(listed, variant, with_projector=projects):
        return name, files
    if not (files := safetensors_files(listed)):
        raise Problem("firstrun.no_weights", name=name, variant=variant or "GGUF")
    if release < NO_CONVERTER and not variant:
        return name, files
    twin = f"{name}-GGUF"  # where makers publish their own conversion
    try:
        listed = await _job("list_repository", twin)
    except Problem as problem:
        if problem.key != "firstrun.no_repository":
            raise
        listed = {}
    if files := gguf_files(listed, variant, with_projector=projects):
        return twin, files
    if variant:
        raise Problem("firstrun.no_weights", name=name, variant=variant)
    raise Problem("firstrun.needs_gguf", name=name, short=name.partition("/")[2])


async def import_model(
    backend: Ollama, model: str, name: str, files: dict[str, int], staging: Path, dialogue: Dialogue
) -> None:
    """From the repository `name`. The model appears whole or not at all; `staging` is emptied."""
    total = sum(files.values())
    await asyncio.to_thread(shutil.rmtree, staging, ignore_errors=True)
    # A local server also needs room for its own copy and for the converted model.
    needed = total * (3.5 if backend.is_local else 1)
    if (free := (await asyncio.to_thread(shutil.disk_usage, staging.parent)).free) < needed:
        sizes = {"needed": format_size(needed), "free": format_size(free)}
        raise Problem("firstrun.no_space", folder=staging.parent, **sizes)
    try:
        label = tr("firstrun.downloading", name=name)
        dialogue.progress(label, 0, total)
        on_progress = partial(dialogue.progress, label)
        digests = await _job("download_files", name, staging, files, on_progress=on_progress)
        arguments = await asyncio.to_thread(_create_arguments, name, staging, digests, total)
        await _upload(backend, staging, digests, total, dialogue)
    finally:
        await asyncio.to_thread(shutil.rmtree, staging, ignore_errors=True)
    dialogue.progress(tr("firstrun.converting", name=name), 0, 0)
    await model_manager.create(backend.http, model, arguments)
    shown = await backend.http.ask("/api/show", {"model": model})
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


def _create_arguments(repository: str, staging: Path, digests: dict[str, str], size: int) -> Json:
    arguments: Json = {"files": digests}
    if "config.json" in digests and size >= MIN_BYTES_TO_QUANTIZE:
        arguments["quantize"] = "q8_0"
    # Ollama recognises many chat templates, but few of the variants of ChatML.
    template_files = [staging / name for name in ("tokenizer_config.json", "chat_template.jinja")]
    repository = repository.lower().removesuffix("-gguf")
    is_smol = bool(re.fullmatch(r"huggingfacetb/smollm2-.*-instruct", repository))
    template_text = b"".join(path.read_bytes() for path in template_files if path.exists())
    if is_smol or re.search(rb"\{[{%][^\n]*<\|im_start\|>", template_text):
        with_tools = repository == TOOL_CALLING_REPOSITORY
        template = TEMPLATES / ("smollm2-tools.gotmpl" if with_tools else "chatml.gotmpl")
        arguments["template"] = template.read_text("utf-8")
        arguments["parameters"] = {"stop": ["<|im_start|>", "<|im_end|>"]}
        if "smollm2" in repository:  # as its makers advise
            arguments["parameters"] |= {"temperature": 0.2, "top_p": 0.9}
    return arguments


async def _job(job: str, repository: str, *arguments: object, **options: Any) -> Any:
    function, keep = f"chat.firstrun.downloads:{job}", ("HF_TOKEN", "HF_TOKEN_PATH")
    try:
        return await run_job(function, repository, *arguments, keep=keep, **options)
    except JobError as error:
        key = {
            "RepositoryNotFoundError": "firstrun.no_repository",
            "GatedRepoError": "firstrun.gated",
        }.get(error.type_name, "firstrun.hub_failed")
        raise Problem(key, name=repository, detail=brief(error.detail)) from None
