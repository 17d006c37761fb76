"""Real installers, on a wheel that the test builds: no index is asked."""

import zipfile

import pytest

from tests.tools.conftest import Box, write
from tools.user.packages import _installer

pytestmark = [pytest.mark.anyio, pytest.mark.skipif(not _installer(), reason="needs pip or uv")]

TOOL = """# /// script
# dependencies = [
#   {}
# ]
# ///
import {} as module

def answer():
    "Answer."
    return module.__name__
"""


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    for name in ("PIP_NO_INDEX", "UV_OFFLINE"):
        monkeypatch.setenv(name, "1")
    path = tmp_path / "tiny-1-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("tiny.py", "")
        archive.writestr(
            "tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1"
        )
        archive.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        archive.writestr("tiny-1.dist-info/RECORD", "")
    return path


async def test_declared_packages_are_installed_once(box, home, work, wheel):
    write(home, {"tools/a.py": TOOL.format(f'"tiny @ {wheel.as_uri()}"', "tiny")})
    assert (await box.call("answer")).content == "tiny"
    assert [warning[:31] for warning in box.warnings] == ["Installing the packages of a.py"]
    wheel.unlink()
    later = Box(work, home)
    assert ((await later.call("answer")).content, later.warnings) == ("tiny", [])
    await later.close()


async def test_packages_that_cannot_be_had(box, home, wheel):
    gone = f'"tiny @ {wheel.as_uri()}"'
    wheel.unlink()
    files = {"a": (gone, "tiny"), "b": ('"--index-url=x"', "tiny"), "c": (gone, "json")}
    write(home, {f"tools/{name}.py": TOOL.format(*parts) for name, parts in files.items()})
    assert (await box.call("answer")).content == "json"  # it loads without them
    skipped = sorted(warning for warning in box.warnings if warning.startswith("Skipped"))
    assert "a.py: its packages could not be installed" in skipped[0]
    assert "b.py: its script header" in skipped[1]
    assert (len(skipped), list(home.glob("packages/*"))) == (2, [])


@pytest.mark.parametrize(
    "lines", ["# /// script\n" * 50_000, "# a = " + "[" * 5000 + "\n# ///\n"], ids=len
)
async def test_a_header_with_no_end_or_bottom(box, home, lines):
    write(home, {"tools/a.py": f"# /// script\n{lines}import tiny"})
    await box.settled()
    assert "a.py: its script header" in box.warnings[0]
