"""Downloads from conda-forge and Hugging Face. Each function runs as a child job.

The libraries are imported inside the functions, because each job needs only one of them.
"""

import asyncio
import hashlib
import os
import re
from pathlib import Path

from tools.process.jobs import report_progress

# The builds for GPUs bring gigabytes of CUDA with them.
OLLAMA_SPEC = "ollama * cpu*"


def install_conda(prefix: str, cache: str, spec: str = OLLAMA_SPEC) -> None:
    _normalize_proxy_variables()
    import rattler
    from rattler.install import InstallerReporter

    class Reporter(InstallerReporter):
        def __init__(self, total: int) -> None:
            self._total = total
            self._done: dict[int, int] = {}

        def on_populate_cache_start(self, operation: int, package_name: str) -> int:
            return operation

        def on_download_start(self, cache_entry: int) -> int:
            return cache_entry

        def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
            self._done[download_idx] = progress
            report_progress(sum(list(self._done.values())), self._total)

    async def install() -> None:
        mirror = os.getenv("CONDA_CHANNEL_ALIAS")
        config = rattler.ChannelConfig(mirror.rstrip("/") + "/") if mirror else None
        records = await rattler.solve(
            [rattler.Channel("conda-forge", config)],
            [spec],
            gateway=rattler.Gateway(Path(cache, "index")),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        size = sum(record.size or 0 for record in records)
        reporter = Reporter(size)  # type: ignore[abstract]  # the other callbacks do nothing
        packages = Path(cache, "packages")
        await rattler.install(records, prefix, packages, show_progress=False, reporter=reporter)

    asyncio.run(install())


def list_repository(repository: str) -> dict[str, int]:
    """The size of each file at the top of a repository on Hugging Face."""
    _normalize_proxy_variables()
    from huggingface_hub import list_repo_tree

    entries = list_repo_tree(repository)
    return {entry.path: entry.size for entry in entries if hasattr(entry, "size")}


def download_files(repository: str, folder: str, sizes: dict[str, int]) -> dict[str, str]:
    """Returns the digest of each file, by which Ollama will know it."""
    _normalize_proxy_variables()
    if os.getenv("HF_ENDPOINT"):  # Xet would fetch the weights from Hugging Face's own servers
        os.environ.setdefault("HF_HUB_DISABLE_XET", "1")
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    finished = 0

    class Progress(tqdm):
        received = 0.0

        def update(self, n: float | None = 1) -> None:
            self.received += n or 0
            report_progress(finished + int(self.received), sum(sizes.values()))

    digests = {}
    for name in sizes:
        path = Path(hf_hub_download(repository, name, local_dir=folder, tqdm_class=Progress))
        finished += path.stat().st_size
        with path.open("rb") as file:
            digests[name] = f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
    return digests


def _normalize_proxy_variables() -> None:
    """Rewrites the common spellings that the HTTP libraries reject."""
    for name, value in os.environ.items():
        if name.lower() == "no_proxy":
            entries = value.replace(",", " ").split()
            os.environ[name] = ",".join(e for e in entries if not re.search(r"\[|:.*/", e))
        elif name.lower().endswith("_proxy"):
            os.environ[name] = value.replace("socks://", "socks5://", 1)
