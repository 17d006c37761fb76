import os
import subprocess
import sys

REVERT = """
import sys
from tools.files.revert import revert
from tools.files.saving import digest
from tools.results import FileChange

changes = [("new", None, b"x"), ("edited", b"old", b"x"), ("a/gone", b"old", None)]
for name, before, after in changes:
    print(revert(FileChange(f"{sys.argv[1]}/{name}", before, after and digest(after)), name)[1])
"""


def test_files_in_a_read_only_folder_are_taken_back(tmp_path):
    for name in ("new", "edited"):
        (tmp_path / name).write_text("x")
    tmp_path.chmod(0o555)
    as_user = ["setpriv", "--bounding-set=-dac_override"] * (os.getuid() == 0)
    ran = subprocess.run([*as_user, sys.executable, "-c", REVERT, tmp_path], capture_output=True)
    mode = tmp_path.stat().st_mode & 0o777
    tmp_path.chmod(0o755)
    assert (ran.stdout.split(), mode) == ([b"done"] * 3, 0o555), ran.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "edited"]
    assert {(tmp_path / name).read_text() for name in ("edited", "a/gone")} == {"old"}
