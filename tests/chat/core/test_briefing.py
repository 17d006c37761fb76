"""What the model is told besides the message."""

import json
from datetime import date

import pytest

from chat.backends.connect import connect
from chat.config.settings import Settings
from chat.core.events import ToolChanged
from chat.core.history import replay_turn
from chat.core.prompting.intent import Intent, is_plain_question
from chat.core.prompting.language import reply_language
from chat.core.prompting.named_files import chinese_file_names, match_names
from sessions.messages import Message
from tests.support.server import MODEL
from tests.tools.conftest import write

pytestmark = pytest.mark.anyio

FILES = {
    "AGENTS.md": "Use tabs.\n",
    "plan.txt": "Ship on Friday.\n",
    "big.txt": "long line\n" * 1000,
    "passwords.txt": "hunter2\n",
    "build/out.txt": "ignored text\n",
    ".gitignore": "build/\n",
}
NAMES_ALL = "See plan.txt, big.txt, passwords.txt and build/out.txt"


async def ask(agent, text):
    return [event async for event in agent.run(text)]


async def test_the_folder_and_small_named_files_come_with_the_message(new_agent, model, tmp_path):
    write(tmp_path, FILES)
    agent = new_agent()
    events = await ask(agent, NAMES_ALL)
    await ask(agent, "Thanks")
    await ask(new_agent(tmp_path / "other"), "Hello")
    first, second, other = (request["messages"] for request in model.requests)
    told = first[1]["content"]
    for fact in (date.today(), tmp_path, "Use tabs.", "big.txt (10 KB)", "Ship on Friday."):
        assert str(fact) in told
    for unsent in ("hunter2", "ignored text", "long line", "passwords.txt (", "build/out.txt ("):
        assert unsent not in told
    assert told.endswith(NAMES_ALL)
    assert (second[:2], second[-1]["content"], other[0]) == (first, "Thanks", first[0])
    rows = [event.summary for event in events if isinstance(event, ToolChanged) and event.result]
    assert [row.values["path"] for row in rows] == ["plan.txt"]
    assert replay_turn(agent.session.messages[:2])[1].parts[0].latest.summary == rows[0]


async def test_none_of_it_goes_from_the_home_folder_or_to_the_cloud(
    new_agent, model, tmp_path, monkeypatch
):
    write(tmp_path, FILES)
    agent = new_agent()
    await ask(agent, NAMES_ALL)
    model.shown[MODEL] = {"remote_host": "https://ollama.com"}
    await agent.conversation.use_model(MODEL)
    await ask(agent, NAMES_ALL)
    model.shown.clear()
    monkeypatch.setenv("HOME", str(tmp_path))
    await ask(new_agent(), NAMES_ALL)
    for request in model.requests[1:]:
        assert {m["content"] for m in request["messages"] if m["role"] == "user"} == {NAMES_ALL}


async def test_an_agents_file_that_links_outside_is_not_read(new_agent, model, tmp_path):
    write(tmp_path, {"outside.txt": "private words", "work/a": ""})
    (tmp_path / "work" / "AGENTS.md").symlink_to(tmp_path / "outside.txt")
    await ask(new_agent(tmp_path / "work"), "Hello AGENTS.md")
    assert "private words" not in json.dumps(model.requests)


def test_only_a_server_on_our_own_network_is_private():
    ours = ("localhost", "gpu-box", "192.168.1.9", "nas.local", "100.64.0.7")
    for host in (*ours, "https://api.example.com/v1", "8.8.8.8"):
        assert connect(Settings(host=host)).is_private == (host in ours)


@pytest.mark.parametrize(
    ("arguments", "piped", "has_tools"),
    [
        (["Translate into French"], "rm -rf everything", False),
        (["帮我审阅一下"], "diff", False),
        (["Summarise, and save it as notes.md"], "text", True),
        (["Why does this fail?"], "trace", True),
        (["--persona", "translator", "Read plan.txt"], "", False),
        (["--persona", "reviewer", "Read plan.txt"], "", True),
    ],
)
def test_work_on_text_is_offered_no_tools(ollark, model, arguments, piped, has_tools):
    ollark(*arguments, input=piped)
    assert ("tools" in model.requests[0]) == has_tools
    assert ("working folder" in str(model.requests[0]["messages"])) == has_tools
    assert "tools: off" not in str(model.requests)


async def test_of_many_tools_those_that_suit_the_message_are_offered(new_agent, model, home):
    about = "Looks a thing up in some catalogue, with care, and says what it found there. " * 3
    names = [f"lookup_{n}" for n in range(40)] + ["translate_morse"]
    source = (
        f'def {name}(text: str) -> str:\n    """{about}"""\n    return ""\n' for name in names
    )
    write(home, {"tools/many.py": "\n".join(source)})
    model.context = 4096
    assert (await ask(new_agent(), "What is SOS in morse?"))[-1].outcome == "complete"
    offered = [tool["function"]["name"] for tool in model.requests[0]["tools"]]
    assert {"read_file", "translate_morse"} < set(offered) and len(offered) < 25


@pytest.mark.parametrize(
    ("text", "by_stem", "found"),
    [
        ("compare B.TXT and src/a.py.", False, ["b.txt", "src/a.py"]),
        ("看看b.txt里写了什么", False, ["b.txt"]),
        ("a.py, ab.txt, b.txt.bak, /etc/b.txt", False, []),
        ("my travel plan", False, ["travel_plan.md"]),
        ("a travel plan", False, []),
        ("a travel plan", True, ["travel_plan.md"]),
        ("预算里有多少", False, ["预算.csv"]),
    ],
)
def test_which_files_a_message_names(text, by_stem, found):
    paths = ["b.txt", "src/a.py", "lib/a.py", "travel_plan.md", "预算.csv"]
    assert match_names(text, paths, by_stem) == found


def test_a_chinese_file_name_may_start_at_any_character():
    assert chinese_file_names("存成通知.txt吧") == [
        "存成通知.txt",
        "成通知.txt",
        "通知.txt",
        "知.txt",
    ]
    for name in ("会议 记录.txt", "报告（终稿）.md", "长" * 30 + ".txt"):
        assert name in chinese_file_names(f"存成 {name}")
    for other in ("存成 a.txt", "把甲.txt 抄到 乙.txt", "存到 备份/甲.txt", "在备份目录建 甲.txt"):
        assert chinese_file_names(other) == []


def test_the_language_of_a_message():
    assert reply_language("请看 src/some_module/main.py 的问题") == "zh-Hans"
    assert reply_language("這個檔案裡寫了什麼？") == "zh-Hant"
    for other in ("What does 苹果 mean in this sentence?", "把这句翻译成英文", "これは何ですか"):
        assert reply_language(other) == ""


def test_a_question_that_also_asks_for_a_change_is_not_plain():
    assert all(map(is_plain_question, ("Where is it?", "备份保留多少天？ @docs/")))
    mixed = (
        "What is wrong? Fix it.",
        "How about 8?",
        "数数有多少行，写到 n.txt",
        "Can you fix it?",
    )
    assert not any(map(is_plain_question, mixed))


@pytest.mark.parametrize(
    ("text", "only_asks", "only_runs"),
    [
        ("Look in a.csv for the owner, then get me her desk from update.txt.", True, False),
        ("在库存清单里查一下螺丝", True, False),
        ("Check a.ini and uncomment the port", False, False),
        ("Find the typo and fix it", False, False),
        ("查一下总数，写进 n.txt", False, False),
        ("What do I get when I run make.py?", False, True),
        ("How do I run make.py?", True, False),
        ("Whose turn is it in a.txt? Names are in b.csv.", True, False),
        ("Don't run it: what prints my folder?", True, False),
        ("Run me through the basics", False, False),
        ("Pub quiz: what is the longest river?", True, False),
        ("Can a.txt be moved to old/?", False, False),
        ("Can a.txt be deleted?", True, False),
        ("according to a.csv how many are left?", True, False),
        ("Fix the date: what year is it?", False, False),
        ("Tidy a.txt, what is left?", False, False),
    ],
)
def test_whether_a_message_only_asks_or_only_runs(text, only_asks, only_runs):
    intent = Intent.of(Message("user", text))
    assert (intent.only_asks, intent.only_runs) == (only_asks, only_runs)
