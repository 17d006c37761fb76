"""One workspace's sandbox: finds the program that enforces it, and checks once that it holds."""

import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from tools.permissions.masking import Mask
from tools.sandbox.boundary import Boundary, CannotConfine, Launcher
from tools.sandbox.bubblewrap import Bubblewrap
from tools.sandbox.environment import clean_environment, outside_program
from tools.sandbox.seatbelt import Seatbelt
from tools.util.text import brief, cause_of

_PROBE_SECONDS = 10
_PROBE = 'cat open; cat hidden ../outside 2>/dev/null; (echo >new) 2>/dev/null; echo " done"'


def private_bubblewrap(data_folder: Path) -> Path:
    """The prefix of a downloaded copy."""
    return data_folder / "bubblewrap" / "program"


class Sandbox:
    """Everything here blocks."""

    def __init__(self, folder: Path, data_folder: Path | None, mask: Mask) -> None:
        self._folder, self._data_folder, self._mask = folder, data_folder, mask
        self._private: tempfile.TemporaryDirectory[str] | None = None
        self._probed: Launcher | CannotConfine | None = None
        self._lock = threading.Lock()

    def launcher(self, *, retry: bool = False) -> Launcher:
        """Raises `CannotConfine` where there is no sandbox that works."""
        with self._lock:
            if self._probed is None or (retry and isinstance(self._probed, CannotConfine)):
                try:
                    self._probed = self._probe()
                except CannotConfine as error:
                    self._probed = error
                except (OSError, subprocess.TimeoutExpired) as error:
                    self._probed = CannotConfine("sandbox.broken", cause=cause_of(error))
        if isinstance(self._probed, CannotConfine):
            raise self._probed.with_traceback(None)
        return self._probed

    @property
    def private(self) -> Path:
        """A folder of ours, of which commands see only `scratch`."""
        assert self._private
        return Path(self._private.name).resolve()

    @property
    def scratch(self) -> Path:
        return self.private / "tmp"

    def environment(self, *, builds: bool = False) -> dict[str, str]:
        return clean_environment(self._mask.environment(), self.scratch, builds=builds)

    def start(
        self, boundary: Boundary, program: Sequence[str], given: bytes = b""
    ) -> subprocess.Popen[bytes]:
        """For our own look at files that we do not trust."""
        with tempfile.TemporaryFile(dir=self.private) as stdin:
            stdin.write(given)
            stdin.seek(0)
            return subprocess.Popen(
                self.launcher().wrap(boundary, program),
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd=boundary.folder,
                env=boundary.environment,
                start_new_session=True,
            )

    def close(self) -> None:
        if self._private:
            self._private.cleanup()

    def _probe(self) -> Launcher:
        self.close()
        launcher = self._find()
        self.scratch.mkdir()
        (folder := self.private / "probe").mkdir()
        for file in (folder / "open", folder / "hidden", self.private / "outside"):
            file.write_text(file.name)
        boundary = Boundary(folder, self.environment(), self.scratch, hidden=[folder / "hidden"])
        ran = subprocess.run(
            launcher.wrap(boundary, ["/bin/sh", "-c", _PROBE]),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd=folder,
            env=boundary.environment,
            timeout=_PROBE_SECONDS,
            start_new_session=True,
        )
        if ran.stdout != b"open done\n" or (folder / "new").exists():
            cause = brief(ran.stderr.decode(errors="replace"), 200) or f"exit {ran.returncode}"
            is_refused = any(sign in cause for sign in ("namespace", "uid map", "RTM_NEWADDR"))
            raise CannotConfine("sandbox.refused" if is_refused else "sandbox.broken", cause=cause)
        return launcher

    def _find(self) -> Launcher:
        system: str = sys.platform
        if system not in ("linux", "darwin"):
            raise CannotConfine("sandbox.unsupported", system=system)
        program = outside_program("bwrap", self._folder) or self._downloaded()
        if system == "linux" and not program:
            raise CannotConfine("sandbox.not_installed")
        is_inside = Path(tempfile.gettempdir()).resolve().is_relative_to(self._folder)
        self._private = tempfile.TemporaryDirectory(
            prefix="ollark-", dir="/var/tmp" if is_inside else None, ignore_cleanup_errors=True
        )
        return Bubblewrap(str(program), self.private) if system == "linux" else Seatbelt()

    def _downloaded(self) -> str | None:
        prefix = self._data_folder and private_bubblewrap(self._data_folder)
        is_complete = prefix and (prefix / "complete").exists()
        return shutil.which(prefix / "bin" / "bwrap") if prefix and is_complete else None
