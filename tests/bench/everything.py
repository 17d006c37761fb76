"""The race with all of Ollark's features on at once. It takes under two minutes. Linux only.

python -m tests.bench.everything ollark llm
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench import race
from tests.bench.setups import add_mcp, fill, remember
from tests.bench.workloads import reply
from tests.support.feishu import APPROVER, Feishu

SETTINGS = """
keep_alive = "10m"
[options]
temperature = 0.7
[typos]
fixes = {{ olama = "Ollama" }}
[feishu]
enabled = {mirror}
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clients", nargs="+")
    parser.add_argument("--no-mirror", action="store_true")
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--tokens", type=int, default=3000)
    parser.add_argument("--runs", type=int, default=8, help="the first is not counted")
    arguments = parser.parse_args()
    with TemporaryDirectory() as root, Feishu() as feishu:
        home, folder = Path(root, "home"), Path(root, "work")
        home.mkdir()
        mirror = str(not arguments.no_mirror).lower()
        (home / "config.toml").write_text(SETTINGS.format(mirror=mirror))
        remember(home, 500)
        add_mcp(home, "mcp_example.py")
        fill(folder, arguments.files, "A line of text.")
        place = race.Place(folder, feishu.environment(APPROVER) | {"OLLARK_HOME": str(home)})
        pieces = reply("mixed", arguments.tokens, 191)
        for client in arguments.clients:
            race.show(client, "one-shot", race.one_shot(client, place, arguments.runs))
            race.show(client, "start", race.start_up(client, place, arguments.runs))
            race.show(client, "mixed", race.stream(client, pieces, 200, place))
        print(f"cards on the emulator: {len(feishu.messages)}")


if __name__ == "__main__":
    main()
