"""The downloads, each run as a child process that reports in JSON Lines on its stdout."""

import asyncio
import json
import os
import re
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

# The builds for GPUs bring gigabytes of CUDA with them.
OLLAMA_SPEC = "ollama * cpu*"

_channel = sys.stdout
_speaking = threading.Lock()


def report(*message: object) -> None:
    with _speaking:
        print(json.dumps(message), file=_channel, flush=True)


def install_conda(prefix: str, cache: str, spec: str = OLLAMA_SPEC) -> None:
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
            report("progress", sum(list(self._done.values())), self._total)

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
    from huggingface_hub import list_repo_tree

    entries = list_repo_tree(repository)
    return {entry.path: entry.size for entry in entries if hasattr(entry, "size")}


def download_files(repository: str, folder: str, *names: str) -> dict[str, str]:
    """Returns the digest of each file, by which Ollama will know it."""
    import hashlib

    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    finished = 0

    class Progress(tqdm):
        received = 0.0

        def update(self, n: float | None = 1) -> None:
            self.received += n or 0
            report("progress", finished + int(self.received), 0)

    digests = {}
    for name in names:
        path = Path(hf_hub_download(repository, name, local_dir=folder, tqdm_class=Progress))
        finished += path.stat().st_size
        with path.open("rb") as file:
            digests[name] = f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
    return digests


def _mend_proxy_variables() -> None:
    """Common spellings on which the HTTP libraries would fail."""
    for name, value in os.environ.items():
        if name.lower() == "no_proxy":
            entries = value.replace(",", " ").split()
            os.environ[name] = ",".join(e for e in entries if not re.search(r"\[|:.*/", e))
        elif name.lower().endswith("_proxy"):
            os.environ[name] = value.replace("socks://", "socks5://", 1)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl+C means
    threading.Thread(target=_end_with_parent, daemon=True).start()
    sys.stdout = sys.stderr
    _mend_proxy_variables()
    jobs: list[Callable[..., Any]] = [install_conda, list_repository, download_files]
    job = next(job for job in jobs if job.__name__ == sys.argv[1])
    try:
        report("result", job(*sys.argv[2:]))
    except Exception as error:
        detail = re.sub(r"://[^/\s]*@", "://", str(error))  # a mirror's or proxy's password
        report("error", type(error).__name__, detail or type(error).__name__)


if __name__ == "__main__":
    main()
