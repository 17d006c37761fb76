"""Getting a model: from Ollama's registry, or else from Hugging Face."""

import asyncio
from difflib import get_close_matches
from functools import partial

import psutil

from chat.backends import model_manager
from chat.backends.base import Backend, UnknownModel, Unreachable
from chat.backends.errors import brief
from chat.backends.ollama import NO_CONVERTER, Ollama
from chat.config.folders import Folders
from chat.firstrun import hub
from chat.firstrun.locks import locked
from chat.firstrun.recommended_models import (
    GB,
    HUGGING_FACE,
    HUGGING_FACE_GGUF,
    REGISTRY,
    RecommendedModel,
    models_that_fit,
)
from chat.input.dialogue import Dialogue
from chat.text.catalogue import Problem, tr
from tools.util.text import format_size

REMOTE_MEMORY = 16 * GB  # a guess: Ollama does not tell how much it has


async def offer_model(backend: Backend, folders: Folders, dialogue: Dialogue) -> str:
    """For a server with no chat model. Returns the name of the one that the user got."""
    if not isinstance(backend, Ollama):
        raise Problem("firstrun.none_served", url=backend.url)
    memory = psutil.virtual_memory().total if backend.is_local else REMOTE_MEMORY
    name = await _choose_model(tr("firstrun.which_model"), REGISTRY, memory, dialogue)
    try:
        return await obtain(backend, name, folders, dialogue, ask=False)
    except Unreachable:
        raise
    except Problem as problem:
        unreachable = isinstance(problem, model_manager.RegistryUnreachable)
        dialogue.notify(tr("firstrun.no_registry") if unreachable else str(problem))
    models = HUGGING_FACE if await backend.release() < NO_CONVERTER else HUGGING_FACE_GGUF
    name = await _choose_model(tr("firstrun.which_from_hub"), models, memory, dialogue)
    return await obtain(backend, name, folders, dialogue, ask=False)


async def obtain(
    backend: Backend, name: str, folders: Folders, dialogue: Dialogue, *, ask: bool
) -> str:
    """Pulls or updates `name`, or imports `hf:OWNER/NAME` once. Returns its name in Ollama."""
    if not isinstance(backend, Ollama):
        raise Problem("firstrun.cannot_pull", url=backend.url)
    source = hub.Source.parse(name) if name.lower().startswith("hf:") else None
    model = source.model if source else name
    if (source or ask) and await _is_installed(backend, model):
        return model
    try:
        if source:
            await _import(backend, source, folders, dialogue, ask=ask)
        else:
            await _pull(backend, model, dialogue, ask=ask)
    except asyncio.CancelledError:
        dialogue.notify(tr("firstrun.stopped", name=brief(name)))
        raise
    dialogue.notify(tr("firstrun.ready", name=model))
    return model


async def _choose_model(
    question: str, models: tuple[RecommendedModel, ...], memory: float, dialogue: Dialogue
) -> str:
    offers = models_that_fit(models, memory)
    options = [
        tr(
            "firstrun.offer" if offer.tools else "firstrun.offer_tiny",
            name=offer.name.rpartition("/")[2],  # without its owner, so the menu fits the size
            size=format_size(offer.size),
        )
        for offer in offers
    ]
    chosen = await dialogue.choose(question, options)
    if chosen is None:
        raise Problem("firstrun.no_model", name=offers[0].name)
    return offers[chosen].name


async def _is_installed(backend: Ollama, model: str) -> bool:
    try:
        await backend.describe(model)
    except UnknownModel:
        return False
    return True


async def _pull(backend: Ollama, model: str, dialogue: Dialogue, *, ask: bool) -> None:
    name = brief(model)
    if ask and not await dialogue.confirm(tr("firstrun.pull", name=name), download=True):
        installed = await backend.models()
        family = [other for other in installed if other.startswith(f"{model}:")]
        if near := family or get_close_matches(model, installed, 1, 0.5):
            raise UnknownModel("firstrun.declined_near", name=name, nearest=brief(near[0]))
        raise UnknownModel("firstrun.declined", name=name)
    progress = partial(dialogue.progress, tr("firstrun.downloading", name=name))
    progress(0, 0)
    await model_manager.pull(backend.http, model, progress)


async def _import(
    backend: Ollama, source: hub.Source, folders: Folders, dialogue: Dialogue, *, ask: bool
) -> None:
    name = source.repository
    dialogue.progress(tr("firstrun.looking_up", name=name), 0, 0)
    repository, files = await hub.find_files(source, await backend.release())
    question = tr("firstrun.import", name=repository, size=format_size(sum(files.values())))
    if ask and not await dialogue.confirm(question, download=True):
        raise UnknownModel("firstrun.declined", name=name)
    downloads = folders.data / "downloads"
    waiting = partial(dialogue.progress, tr("firstrun.waiting"), 0, 0)
    try:
        async with locked(downloads / "lock", waiting):
            if not await _is_installed(backend, source.model):  # another chat may have got it
                staging = downloads / "model"
                await hub.import_model(backend, source.model, repository, files, staging, dialogue)
    except OSError as error:
        raise Problem("firstrun.disk", detail=brief(str(error))) from None
