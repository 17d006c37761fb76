import asyncio
import hashlib
import json
import subprocess
import sys
import threading

import pytest

from chat.backends.base import UnknownModel
from chat.backends.connect import connect
from chat.config.settings import Settings
from chat.firstrun.models import obtain, offer_model
from chat.firstrun.recommended_models import REGISTRY, models_that_fit
from chat.text.catalogue import Problem
from tests.chat.firstrun.conftest import User, until
from tests.support.server import MODEL, Replay, pulling

pytestmark = pytest.mark.anyio

SMOL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
CHATML = json.dumps({"chat_template": "{% for m in messages %}{{'<|im_start|>' + m.role}}"})
SAFETENSORS = {
    "config.json": b"{}",
    "tokenizer_config.json": CHATML.encode(),
    "model.safetensors": b"weights" * 1000,
    "pytorch_model.bin": b"a pickle",
    "modeling.py": b"code",
}
NO_ROUTE = {"error": 'pull model manifest: Get "https://...": dial tcp: no such host'}


class Hub(Replay):
    """The part of Hugging Face's API that a download uses."""

    def __init__(self):
        super().__init__()
        self.repositories, self.fetched = {SMOL: SAFETENSORS}, []
        self.go_on = threading.Event()
        self.go_on.set()
        self.routes["*"] = self.answer

    def answer(self, handler):
        path = handler.path.partition("?")[0].removeprefix("/api/models").split("/")
        files = self.repositories.get("/".join(path[1:3]))
        if files is None:
            return handler.reply({"error": "no"}, 404, **{"X-Error-Code": "RepoNotFound"})
        if path[3] == "tree":
            entries = [{"path": name, "size": len(data)} for name, data in files.items()]
            return handler.reply([entry | {"type": "file", "oid": "0"} for entry in entries])
        data = files[path[-1]]
        if handler.command == "GET":
            self.fetched.append(path[-1])
            handler.wait_for(self.go_on)
        marks = {"ETag": hashlib.sha256(data).hexdigest(), "X-Repo-Commit": "0" * 40}
        return handler.reply(data, **marks)


@pytest.fixture
def hub(monkeypatch, bare_machine):
    with Hub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        yield hub


@pytest.fixture
def created(server):
    """The recipes that the server was given, each file's digest replaced by what it received."""
    recipes, blobs = [], {}

    def answer(handler):
        if handler.path.startswith("/api/blobs/"):
            blobs[f"sha256:{hashlib.sha256(handler.data).hexdigest()}"] = handler.data
            return handler.reply(b"", 201)
        recipe = handler.body
        recipes.append(recipe | {"files": {n: blobs[d] for n, d in recipe["files"].items()}})
        server.models.append(recipe["model"])
        server.shown[recipe["model"]] = {"template": recipe.get("template", "{{ .Prompt }}")}
        return handler.reply({"status": "success"})

    server.routes["/api/create"] = answer
    for data in (*SAFETENSORS.values(), b"four", b"eight"):
        server.routes[f"/api/blobs/sha256:{hashlib.sha256(data).hexdigest()}"] = answer
    return recipes


@pytest.fixture
def memory(monkeypatch):
    eight_gigabytes = type("Memory", (), {"total": 8 * 2**30})
    monkeypatch.setattr("psutil.virtual_memory", eight_gigabytes)


async def test_a_pull_shows_progress_over_all_layers(server, backend, folders):
    server.registry["tiny"] = pulling()
    user = User(True)
    assert await obtain(backend, "tiny", folders, user, ask=True) == "tiny"
    figures = [(done, total) for _, done, total in user.bars]
    assert figures == [(0, 0), (0, 900), (450, 900), (900, 900), (1000, 1000)]
    assert await obtain(backend, "tiny", folders, User(), ask=True) == "tiny"
    assert server.pulls == ["tiny"]


async def test_asking_for_an_installed_model_updates_it(server, backend, folders):
    server.registry[MODEL] = pulling()
    await obtain(backend, MODEL, folders, User(), ask=False)
    assert server.pulls == [MODEL]


async def test_a_no_pulls_nothing_and_names_a_near_model(server, backend, folders):
    with pytest.raises(UnknownModel, match=f"but {MODEL} is"):
        await obtain(backend, "repaly", folders, User(False), ask=True)
    assert not server.pulls


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([{"error": "pull model manifest: file does not exist"}], "has no model named tiny"),
        ([NO_ROUTE], "cannot reach Ollama's registry"),
        ([{"error": "pull model manifest: 412: requires a newer version"}], "pull tiny.*newer"),
        (pulling({"error": "no space left on device"})[:3], "no space left"),
        (pulling()[:-1], "stopped before tiny was ready"),
    ],
)
async def test_a_pull_that_fails(server, backend, folders, lines, words):
    server.registry["tiny"] = lines
    with pytest.raises(Problem, match=words):
        await obtain(backend, "tiny", folders, User(), ask=False)


async def test_cancelling_a_pull_hangs_up(server, backend, folders):
    server.registry["tiny"] = pulling(threading.Event())
    user = User()
    pull = asyncio.create_task(obtain(backend, "tiny", folders, user, ask=False))
    await until(lambda: any(done for _, done, _ in user.bars))
    pull.cancel()
    await until(lambda: server.hangups)
    assert await backend.models() == [MODEL]


def test_pulling_survives_odd_proxy_settings_and_sends_no_cloud_key(server, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks://proxy.invalid:1")
    monkeypatch.setenv("NO_PROXY", "[::1],fe80::/10")
    monkeypatch.setenv("OLLAMA_HOST", "box:port")
    monkeypatch.setenv("OLLAMA_API_KEY", "hunter2")
    server.registry["tiny"] = pulling()
    program = f"""
import asyncio, os
from chat.backends import model_manager
from chat.backends.connect import connect
from chat.config.settings import Settings
before = dict(os.environ)
asyncio.run(model_manager.pull(connect(Settings(host="{server.url}")).http, "tiny", print))
assert os.environ == before
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert [headers["Authorization"] for _, headers in server.visits] == [None]


async def test_a_v1_server_cannot_pull(server, folders):
    backend = connect(Settings(host=f"{server.url}/v1"))
    with pytest.raises(Problem, match="leave /v1 off"):
        await obtain(backend, "tiny", folders, User(), ask=False)
    with pytest.raises(Problem, match="offers no chat model"):
        await offer_model(backend, folders, User())


@pytest.mark.parametrize("gigabytes", [2, 4, 6, 8, 16, 64])
def test_offers_fit_the_memory_with_room_to_spare(gigabytes):
    offers = models_that_fit(REGISTRY, gigabytes * 2**30)
    assert 1 <= len(offers) <= 4
    assert all(offer.tools and offer.size < gigabytes * 2**30 * 0.6 for offer in offers)


async def test_the_chosen_offer_is_pulled(server, backend, folders, memory):
    server.registry["qwen3.5:2b"] = pulling()
    user = User(1)
    assert await offer_model(backend, folders, user) == "qwen3.5:2b"
    assert user.options[0][:2] == [
        "qwen3.5:4b · about 3.4 GB · calls tools",
        "qwen3.5:2b · about 2.7 GB · calls tools",
    ]
    with pytest.raises(Problem, match="--download"):
        await offer_model(backend, folders, User(None))
    assert server.pulls == ["qwen3.5:2b"]


async def test_hugging_face_stands_in_for_the_registry(
    server, backend, folders, hub, created, memory, monkeypatch
):
    monkeypatch.setenv("NO_PROXY", "[::1],fe80::/10,127.0.0.1")
    monkeypatch.setenv("ALL_PROXY", "socks://127.0.0.1:1")
    server.registry["qwen3.5:4b"] = [NO_ROUTE]
    user = User(0, 0)
    assert await offer_model(backend, folders, user) == f"{SMOL}:hf"
    [recipe] = created
    assert recipe["files"] == dict(list(SAFETENSORS.items())[:3])  # neither pickles nor code
    assert "{{ .Tools }}" in recipe["template"]
    size = sum(map(len, recipe["files"].values()))
    assert (f"Downloading {SMOL}", size, size) in user.bars
    assert not (folders.data / "downloads" / "model").exists()

    hub.visits.clear()
    assert await obtain(backend, f"hf:{SMOL}", folders, User(), ask=True) == f"{SMOL}:hf"
    assert not hub.visits


async def test_a_no_downloads_no_file(backend, folders, hub):
    user = User(False)
    with pytest.raises(UnknownModel):
        await obtain(backend, f"hf:{SMOL}", folders, user, ask=True)
    assert "(7.1 KB)" in user.asked[0][0]
    assert not hub.fetched


async def test_an_interrupted_import_leaves_nothing(backend, folders, hub, created):
    hub.go_on.clear()
    attempt = asyncio.create_task(obtain(backend, f"hf:{SMOL}", folders, User(), ask=False))
    await until(lambda: hub.fetched)
    attempt.cancel()
    await until(lambda: attempt.cancelled() and hub.hangups)
    assert not created
    assert not (folders.data / "downloads" / "model").exists()


@pytest.mark.parametrize(("variant", "taken"), [("", "m-Q4_K_M.gguf"), (":Q8_0", "m-Q8_0.gguf")])
async def test_one_gguf_file_is_taken(backend, folders, hub, created, variant, taken):
    files = {"mmproj-Q8_0.gguf": b"", "m-Q4_K_M.gguf": b"four", "m-Q8_0.gguf": b"eight"}
    hub.repositories["a.b/m"] = files
    user = User()
    name = await obtain(backend, f"hf:a.b/m{variant}", folders, user, ask=False)
    assert name == ("a-b/m:hf-q8_0" if variant else "a-b/m:hf")
    assert created[0]["files"] == {taken: files[taken]}
    assert "does not know the chat template" in user.told[0]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("hf:no-owner", "Write hf:OWNER/NAME"),
        ("hf:../up", "Write hf:OWNER/NAME"),
        ("hf:some/typo", "no public model some/typo"),
        ("hf:only/pickle", "no weights to import"),
    ],
)
async def test_a_name_that_gives_no_model(backend, folders, hub, name, words):
    hub.repositories["only/pickle"] = {"config.json": b"{}", "pytorch_model.bin": b"a pickle"}
    with pytest.raises(Problem, match=words):
        await obtain(backend, name, folders, User(), ask=False)


@pytest.mark.parametrize("version", ["0.34.1", "0.40.0-rc1", "0.0.0"])
async def test_a_current_ollama_gets_the_makers_gguf(
    server, backend, folders, hub, created, memory, version
):
    server.routes["/api/version"] = {"version": version}
    server.registry["qwen3.5:4b"] = [NO_ROUTE]
    hub.repositories[f"{SMOL}-GGUF"] = {"smollm2-q4_k_m.gguf": b"four"}
    user = User(0, 0)
    assert await offer_model(backend, folders, user) == f"{SMOL}:hf"
    assert "1.1 GB" in user.options[1][0]
    assert hub.fetched == ["smollm2-q4_k_m.gguf"]
    assert "quantize" not in created[0]
    assert "{{ .Tools }}" in created[0]["template"]


async def test_safetensors_that_ollama_cannot_convert_stay_undownloaded(
    server, backend, folders, hub
):
    server.routes["/api/version"] = {"version": "0.34.1"}
    with pytest.raises(Problem, match="Nothing was downloaded"):
        await obtain(backend, f"hf:{SMOL}", folders, User(), ask=True)
    assert not hub.fetched


async def test_a_projector_goes_to_an_ollama_that_can_load_it(
    server, backend, folders, hub, created
):
    server.routes["/api/version"] = {"version": "0.30.0"}
    files = hub.repositories["a/m"] = {"m-Q4_K_M.gguf": b"four", "mmproj-F16.gguf": b"eight"}
    await obtain(backend, "hf:a/m", folders, User(), ask=False)
    assert created[0]["files"] == files


def test_a_mirror_is_not_bypassed_by_xet(hub, tmp_path, monkeypatch):
    monkeypatch.delenv("HF_HUB_DISABLE_XET", raising=False)
    program = f"""
from chat.firstrun.downloads import download_files
download_files("{SMOL}", {str(tmp_path)!r}, {{"config.json": 2}})
from huggingface_hub.constants import HF_HUB_DISABLE_XET
assert HF_HUB_DISABLE_XET
"""
    subprocess.run([sys.executable, "-c", program], check=True)
