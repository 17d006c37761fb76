from pathlib import Path

from tools.sandbox.boundary import Boundary
from tools.sandbox.seatbelt import Seatbelt


def test_paths_stay_out_of_the_profile_and_denials_come_last():
    folder = Path('/work/a") (allow default)')
    boundary = Boundary(folder, {}, Path("/scratch"), hidden=[folder / ".env"])
    *values, _, profile, program = Seatbelt().wrap(boundary, ["ls"])
    assert program == "ls"
    assert "allow default" not in profile
    assert values[-1].endswith(f"={folder}/.env")
    assert profile.split("\n")[-1].startswith("(deny file-read-data")
    assert profile.count("(allow file-write*") == 1  # the scratch folder alone
