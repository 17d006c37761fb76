"""The sandbox on macOS: a profile for `sandbox-exec`, in which the last matching rule holds."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from tools.sandbox.boundary import Boundary

PROGRAM = "/usr/bin/sandbox-exec"
_SYSTEM = (
    "/usr /bin /sbin /System/Library /System/Volumes/Preboot/Cryptexes /Library/Apple "
    "/Library/Developer /Library/Frameworks /Applications/Xcode.app /private/var/db/timezone "
    "/private/var/db/dyld /private/var/select /private/etc/localtime"
)
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/" "/dev/random" "/dev/urandom" "/dev/zero"))
(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))"""


class Seatbelt:
    name, can_replace = "sandbox-exec", False
    system: Sequence[Path] = tuple(map(Path, _SYSTEM.split()))

    def wrap(self, boundary: Boundary, program: Sequence[str]) -> list[str]:
        rules, values = [_BASE], list[str]()

        def add(rule: str, paths: Iterable[Path], match: str = "subpath") -> None:
            for path in paths:  # as parameters, so that no name can be read as a rule
                rules.append(f'({rule} ({match} (param "P{len(values)}")))')
                values.append(f"-DP{len(values)}={path}")

        folder, scratch = boundary.folder, boundary.scratch
        hidden = (*boundary.hidden, *boundary.replaced)
        protected = (*hidden, *boundary.locked)
        add("allow file-read*", (*self.system, *boundary.readable, folder, scratch))
        add("allow file-write*", (scratch, folder) if boundary.writable else (scratch,))
        add("deny file-write* file-link", protected)
        add(
            "deny file-write-unlink",
            sorted({p for path in protected for p in path.parents}),
            "literal",
        )
        add("deny file-read-data", hidden)
        return [PROGRAM, *values, "-p", "\n".join(rules), *program]
