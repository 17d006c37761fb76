"""Folders, globs and addresses through the real command."""

import json
from pathlib import Path

import pytest

from chat.core.events import TurnEnded
from chat.core.sources import Source
from chat.feishu.cards.factory import CardFactory
from chat.feishu.cards.reply_layout import CardStart, ReplyLayout, ReplySnapshot
from chat.feishu.cards.templates import Templates
from chat.terminal.completion import nearest_paths
from tests.support.feishu_cards import check_card
from tests.support.running import said
from tools.documents.document import Place

BACKUPS = "Backups are kept for 30 days."


@pytest.fixture(autouse=True)
def docs(tmp_path, model):
    model.context = 4096
    (folder := tmp_path / "docs" / "deep").mkdir(parents=True)
    for number in range(40):
        (folder / f"{number}.txt").write_text(f"Item{number} is filler. " * 40)
    (folder / "ops.md").write_text(f"\n{BACKUPS}\n")
    (folder / "hr.md").write_text("员工每年有十五天年假。")


def test_sources_go_to_stderr_and_the_folder_outlives_a_resume(ollark, model):
    done = ollark("-s", "one", "How long are backups kept? @docs/")
    assert (done.stdout, done.stderr.split("\n")[-2]) == ("Hello.\n", "Sources: docs/deep/ops.md:2")
    assert ollark.events("-r", "one", "年假有几天？")[-1]["sources"] == [
        {
            "path": "docs/deep/hr.md",
            "text": "员工每年有十五天年假。",
            "place": None,
            "lines": [1, 1],
        }
    ]
    first, second = model.requests
    assert second["messages"][:2] == first["messages"]


def test_a_glob_that_fits_goes_whole_and_no_save_keeps_nothing(ollark, home):
    done = ollark("--no-save", "Compare @docs/**/*.md")
    assert "Sources: docs/deep/hr.md · docs/deep/ops.md\n" in done.stderr
    assert not any(file.is_file() for file in home.rglob("*"))


def test_the_index_and_the_embedder_are_loaded_only_when_needed(ollark):
    ollark.env["PYTHONPROFILEIMPORTTIME"] = "1"
    assert "tools.index.store" not in ollark("Hi").stderr
    assert " httpx\n" not in ollark("Backups? @docs/").stderr


def test_only_a_typed_address_is_fetched(ollark, model):
    html = {"Content-Type": "text/html"}
    model.routes["/page"] = lambda handler: handler.reply(b"<p>Open at <b>9</b></p>", **html)
    url = f"{model.url}/page"
    ollark(input=f"See @{url} and @docs/")
    ollark(f"What is `@{url}` or {url}?", input=f"@{url} @docs/")
    assert "/page" not in [path for path, _ in model.visits]
    assert '<file name="docs' not in json.dumps(model.requests).replace("\\", "")
    ollark("--no-tools", f"When? @{url}.")
    assert said(model.requests[-1])[0][1].endswith(f'<file name="{url}">\nOpen at **9**\n</file>')


def test_a_failed_fetch_or_a_move_to_another_host_sends_nothing(ollark, model):
    other = f"http://localhost:{model.server_port}/other"
    model.routes["/moved"] = lambda handler: handler.reply(b"", 302, Location=other)
    for path in ("/moved", "/missing"):
        done = ollark(f"Read @{model.url}{path}")
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert not model.requests
    assert "/other" not in [path for path, _ in model.visits]


def test_in_a_chat_sources_open_and_the_folder_is_dropped(chat, model):
    terminal = chat()
    terminal.say("How long are backups kept? @docs/")
    terminal.wait("§ Sources: docs/deep/ops.md:2 ▸")
    assert BACKUPS not in terminal.screen()
    terminal.key("C-o")
    terminal.key("a")
    terminal.until(lambda: BACKUPS in terminal.screen())
    terminal.key("q")
    terminal.say("/folders drop docs")
    terminal.wait("no longer draw on docs/")
    terminal.type("@ops")
    terminal.until(lambda: "docs/deep/ops.md\n" in terminal.screen().replace(" ", ""))
    terminal.key("Tab")
    terminal.until(lambda: "❯ @docs/deep/ops.md" in terminal.screen())


def test_completion_prefers_the_name_and_letters_in_one_run():
    paths = ["lib/old/ops.py", "loops/a.py", "tests/test_loop.py", "chat/turn/loop.py", "x.py"]
    assert nearest_paths("Loop", paths) == paths[3::-1]


def test_the_card_names_the_sources_and_shows_no_passage():
    sources = (
        Source("a_b.pdf", BACKUPS, Place("page", "3")),
        Source("c.md", BACKUPS, None, (4, 9)),
    )
    end = TurnEnded("complete", "A month.", sources=sources)
    cards = CardFactory(Templates(), "en", Path(), 20_000)
    reply = ReplySnapshot("m", "complete", end.answer, end=end)
    page = ReplyLayout(cards, reply, CardStart()).render()
    assert check_card(page.card) == []
    assert "Sources: a_b.pdf, page 3 · c.md:4" in page.plain_text
    assert "page 3" in json.dumps(page.card)
    assert BACKUPS not in json.dumps(page.card)
