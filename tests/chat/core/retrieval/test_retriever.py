import asyncio
import shutil
from dataclasses import replace

import pytest

from chat.core.events import Notice
from chat.core.retrieval.small_talk import is_small_talk
from sessions.messages import Attachment, Message
from tests.support.running import call, in_order

pytestmark = pytest.mark.anyio

BACKUPS, HOLIDAYS = "Backups are kept for 30 days.", "员工每年有十五天年假。"
TOPICS = ["train 火车", "soup 鱼汤", "bank 银行", "computer 电脑", "doctor 医生", "snow 大雪"]


@pytest.fixture
def docs(tmp_path, model):
    """Too much for the window."""
    model.context = 4096
    (folder := tmp_path / "docs").mkdir()
    for number in range(40):
        (folder / f"{number}.md").write_text(f"Item{number} is filler. " * 40)
    (folder / "ops.md").write_text(f"\n\n{BACKUPS}\n")
    (folder / "hr.md").write_text(HOLIDAYS)
    return folder


async def ask(agent, text, folder=None):
    details = {"folders": [["docs/", str(folder), ""]]} if folder else {}
    message = text if isinstance(text, Message) else Message("user", text, details=details)
    events = [event async for event in agent.run(message)]
    agent.notices = [event.key for event in events if isinstance(event, Notice)]
    return events[-1]


def cited(end):
    return [source.attachment.name for source in end.sources]


def sent(model):
    return "\n".join(message["content"] for message in model.requests[-1]["messages"])


async def test_a_folder_needs_no_tools_and_stays_in_play(new_agent, model, docs):
    agent = new_agent(tools=False)
    agent.retriever.add(docs)
    assert cited(await ask(agent, "How long are backups kept?")) == ["docs/ops.md:3-3"]
    assert cited(await ask(agent, "年假有几天？")) == ["docs/hr.md:1-1"]
    assert cited(await ask(agent, "Are backups kept a month?")) == ["docs/ops.md:3-3"]
    assert sent(model).count(BACKUPS) == sent(model).count("best match") == 1
    assert "filler" not in sent(model)
    assert "search_files" not in sent(model)
    for earlier, later in zip(model.requests, model.requests[1:], strict=False):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert not later.get("options")
    for text in ("thanks", "Write a poem on autumn"):
        assert not (await ask(agent, text)).sources
        assert model.requests[-1]["messages"][-1]["content"] == text
    agent.retriever.drop(agent.retriever.scopes[0])
    assert not (await ask(agent, "How long are backups kept?")).sources


@pytest.mark.parametrize(
    "text", ["Thanks!", "ok, make it shorter", "好的，谢谢你", "翻译成英文", "繼續"]
)
def test_small_talk(text):
    assert is_small_talk(text)
    assert not is_small_talk(f"{text} backups")
    assert not is_small_talk(f"{text}，备份呢")


async def test_what_fits_goes_whole_and_again_only_once_changed(new_agent, model, docs):
    for file in docs.glob("[0-9]*"):
        file.unlink()
    agent = new_agent()
    assert cited(await ask(agent, "Summarise @docs/", docs)) == ["docs/hr.md", "docs/ops.md"]
    for text in ("Backups go weekly.", f"\n\n{BACKUPS}\n"):
        (docs / "ops.md").write_text(text)
        await ask(agent, "And backups?")
        assert text in model.requests[-1]["messages"][-1]["content"]
    assert sent(model).count(HOLIDAYS) == 1


async def test_a_passage_of_an_attached_file_is_not_sent_again(new_agent, model, docs):
    agent = new_agent()
    file = Attachment("docs/ops.md", "text", (docs / "ops.md").read_text())
    await ask(agent, Message("user", "Read this", attachments=(file,)))
    assert cited(await ask(agent, "Are backups kept?", docs)) == ["docs/ops.md:3-3"]
    assert sent(model).count(BACKUPS) == 1


async def test_a_retry_and_a_later_question_see_the_files_as_they_are(new_agent, model, docs):
    agent = new_agent()
    await ask(agent, "How long are backups kept? @docs/", docs)
    asked = agent.session.messages[0]
    await agent.conversation.rewind(asked)
    (docs / "ops.md").write_text("Backups are kept for 90 days.")
    await ask(agent, replace(asked, details=asked.details.copy(), id=None))
    assert "90 days" in sent(model)
    assert "30 days" not in sent(model)
    shutil.rmtree(docs)
    end = await ask(agent, "How long are backups kept?")
    assert (end.outcome, end.sources, agent.notices) == ("complete", (), ["folders.gone"])


async def test_cited_passages_are_in_the_prompt_through_summaries(new_agent, model, docs):
    agent, notices = new_agent(), []
    agent.retriever.add(docs)
    for number in range(10, 24):
        end = await ask(agent, f"What of 10 and {number}?")
        notices += agent.notices
        assert "docs/10.md:1-1" in cited(end)
        assert all(source.text in sent(model) for source in end.sources)
    assert "context.summarised" in notices


async def test_a_named_folder_with_no_match_or_no_text_says_so(new_agent, docs):
    (docs / "README.md").write_text("Our handbook.")
    (docs / "bad.pdf").write_bytes(b"%PDF-1.4 junk")
    (empty := docs / "empty").mkdir()
    agent = new_agent()
    assert (await ask(agent, "Anything?", empty)).error.key == "folders.empty"
    assert agent.retriever.scopes == []
    assert cited(await ask(agent, "总结一下 @docs/", docs))[0] == "docs/README.md:1-1"
    assert agent.notices == ["documents.damaged", "folders.no_match"]
    assert "Not read: docs/bad.pdf" in agent.session.messages[-2].prompt


async def test_the_model_searches_again_with_the_tools_it_had(new_agent, model, docs, tmp_path):
    agent = new_agent(tmp_path / "elsewhere")
    await ask(agent, "Hello")
    search = call("search_files", path=f"{docs}/", pattern="how long backups last")
    model.script = in_order([search], ["30 days."])
    end = await ask(agent, "年假有几天？ @docs/", docs)
    assert cited(end) == [f"{docs}/hr.md:1-1", f"{docs}/ops.md:3-3"]
    assert BACKUPS in model.requests[-1]["messages"][-1]["content"]
    assert model.requests[-1]["tools"] == model.requests[0]["tools"]


async def test_the_models_search_mends_a_damaged_index(new_agent, model, docs):
    agent = new_agent()
    await ask(agent, "年假有几天？ @docs/", docs)
    (index,) = agent.retriever._library._indexes.values()
    index.store._db.execute("DROP TABLE vocabulary")
    search = call("search_files", path="docs/", pattern="how long backups last")
    model.script = in_order([search], ["30 days."])
    end = await ask(agent, "Go on")
    assert (end.outcome, cited(end)) == ("complete", ["docs/ops.md:3-3"])


def embedder(model, topics):
    """A dimension for each topic, and one for texts with none."""
    texts = []

    def vector(text):
        held = [float(any(word in text.lower() for word in each.split())) for each in topics]
        return [*held, float(not any(held)) * ("filler" not in text), float("filler" in text)]

    def serve(handler):
        texts.extend(handler.body["input"])
        handler.reply({"embeddings": list(map(vector, handler.body["input"]))})

    model.routes["/api/embed"] = serve
    return texts


async def test_vectors_find_an_english_page_for_a_chinese_question(new_agent, model, docs):
    texts = embedder(model, [*TOPICS, "backup 备份"])
    agent = new_agent(embedding_model="embed")
    assert cited(await ask(agent, "备份保留多久？ @docs/", docs)) == ["docs/ops.md:3-3"]
    (docs / "ops.md").write_text("Backups go weekly.")
    assert [each.text for each in (await ask(agent, "备份保留多久？")).sources] == [
        "Backups go weekly."
    ]
    assert texts.count(HOLIDAYS) == 1


async def test_vectors_are_added_after_a_turn_that_words_can_answer(new_agent, model, docs):
    texts = embedder(model, TOPICS)
    model.script = lambda request: [f"{HOLIDAYS in texts}"]
    assert (await ask(new_agent(embedding_model="e"), "Backups kept?", docs)).answer == "False"
    while HOLIDAYS not in texts:
        await asyncio.sleep(0.01)


async def test_no_folder_goes_whole_to_a_public_server(new_agent, model, docs, monkeypatch):
    texts, agent = embedder(model, TOPICS), new_agent(embedding_model="embed")
    monkeypatch.setattr("chat.backends.http_backend.HttpBackend.is_private", False)
    agent.conversation.info = replace(await agent.conversation.prepare(), server="cloud")
    assert cited(await ask(agent, "Are backups kept?", docs)) == ["docs/ops.md:3-3"]
    assert (texts, agent.notices) == ([], ["folders.no_vectors"])


async def test_an_english_embedder_leaves_chinese_alone(new_agent, model, docs):
    (docs / "other.md").write_text("食堂中午开门。")
    embedder(model, [topic.split()[0] for topic in TOPICS])
    agent = new_agent(embedding_model="embed")
    assert cited(await ask(agent, "年假有几天？", docs)) == ["docs/hr.md:1-1"]
    assert not {"docs/hr.md:1-1", "docs/other.md:1-1"} & set(cited(await ask(agent, "Zebras?")))


@pytest.mark.parametrize("page", [None, {"embeddings": [[1]]}, b"junk"])
async def test_a_failing_embedder_warns_once_and_words_answer(new_agent, model, docs, page):
    model.routes["/api/embed"] = page
    agent = new_agent(embedding_model="embed")
    for notices in (["folders.no_vectors"], []):
        assert cited(await ask(agent, "Are backups kept?", docs)) == ["docs/ops.md:3-3"]
        assert agent.notices == notices
