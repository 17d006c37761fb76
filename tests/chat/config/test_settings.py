import pytest

from chat.config.environment import load_settings
from chat.config.folders import Folders
from chat.config.options import read_option
from chat.text.catalogue import Problem
from chat.text.language import locale_language
from tests.support.running import said
from tests.support.server import Replay

CLEAN = 'system = "請用繁體中文回答，並且保持簡短。"\nthink = "high"\n\n[options]\ntop_k = 5\n'


def load(home, content):
    (home / "config.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings(Folders.find())


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("big5"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("think", "Think").replace("high", "HIGH").replace("top_k", "Top-K"),
    ],
)
def test_a_file_as_people_save_it(home, saved):
    assert load(home, saved) == load(home, CLEAN)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('modle = "x"', ("modle", "Did you mean model?")),
        ('[feishu]\nap_id = "x"', ("feishu.ap_id", "feishu.app_id")),
        ('app_id = "x"', ("app_id", "feishu.app_id")),
        ("[options]\ntemprature = 1", ("temprature", "temperature")),
        ('[options]\ntemperature = "hot"', ("temperature", "number")),
        ("num_ctx = -1", ("num_ctx", "too small")),
        ('warm = "often"', ("warm", "always")),
        ('lang = "fr"', ("lang", "zh-Hant")),
        ('model = "a"\nModel = "b"', ("model", "twice")),
        ('\nmodel = "x', ("Unterminated",)),
        ("temperature = 1", ("Did you mean options.temperature?",)),
        ('[typos.fixes]\n在見 = "再見"', ("line 2", "key in Chinese")),
        ('[typos.fixes]\nmodel = "x"', ("model", "[typos.fixes]", "Move it")),
        ('[options]\nmodel = "x"', ("model", "[options]", "Move it")),
        ('[feishu]\ntemplate_path = "C:\\temp"', ("template_path", "single quotes")),
        ('keep_alive = "10 min"', ("keep_alive", '"10m"')),
        ("keep_alive = true", ("keep_alive", '"10m"')),
        pytest.param("num_ctx = " + "9" * 5000, ("digits",), id="a huge number"),
    ],
)
def test_a_mistake_names_file_key_and_the_nearest_right_one(home, content, words):
    with pytest.raises(Problem) as raised:
        load(home, content)
    assert all(word in str(raised.value) for word in (str(home / "config.toml"), *words))


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ('[keys]\napi.example.com = "k"', '[keys]\n"api.example.com" = "k"'),
        ('[typos.fixes]\nnode.js = "Node.js"', '[typos.fixes]\n"node.js" = "Node.js"'),
        ('[typos]\nkeep = "現在，teh tarik"', '[typos]\nkeep = ["現在", "teh tarik"]'),
        ('[feishu]\napprovers = "ou_1, ou_2"', '[feishu]\napprovers = ["ou_1", "ou_2"]'),
        ('[feishu]\napp_secret = " x "', '[feishu]\napp_secret = "x"'),
        ("feishu = true", "[feishu]\nenabled = true"),
        ('keep_alive = "1H30M"', 'keep_alive = "1h30m"'),
    ],
)
def test_a_value_as_people_type_it(home, typed, clean):
    assert load(home, typed) == load(home, clean)


def test_a_file_reads_the_same_whether_or_not_a_value_needs_converting(home):
    rest = """
        think = true
        warm = "never"
        keep_alive = -1
        keys = { box = "k" }
        options = { stop = ["a"] }
        typos.keep = ["x"]
        feishu.approval_wait = 5
    """
    assert repr(load(home, f"tools = false{rest}")) == repr(load(home, f'tools = "no"{rest}'))


def test_a_mistake_does_not_quote_a_secret(home):
    with pytest.raises(Problem) as raised:
        load(home, '[feishu]\napp_secret = ["hush-hush"]')
    assert "hush" not in str(raised.value)


def test_a_broken_file_stops_a_chat_but_not_help(ollark, home):
    (home / "config.toml").write_text("modle = 1")
    assert (ollark("hi").returncode, ollark("--help").returncode) == (1, 0)


def test_the_typo_map_is_extended_or_switched_off(ollark, model, home):
    load(home, '[typos]\nkeep = ["teh"]\n[typos.fixes]\nolama = "Ollama"')
    ollark("teh olama 目統")
    load(home, "typos = false")
    ollark("teh olama 目統")
    assert [said(r)[0][1] for r in model.requests] == ["teh Ollama 系統", "teh olama 目統"]


def test_nothing_is_loaded_from_the_working_folder(ollark, model, tmp_path):
    (tmp_path / "config.toml").write_text("broken = ")
    for package in ("tools", "chat"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text("raise SystemExit(9)")
    assert ollark("hi").stdout == "Hello.\n"


def test_a_key_from_the_environment_does_not_follow_the_host_flag(ollark, model):
    ollark.env["OLLARK_API_KEY"] = "the-key"
    with Replay() as other:
        ollark("hi")
        ollark("--host", other.url, "hi")
    assert {headers["Authorization"] for _, headers in model.visits} == {"Bearer the-key"}
    assert {headers["Authorization"] for _, headers in other.visits} == {None}


def test_feishu_credentials_alone_do_not_mirror(ollark):
    with Replay() as feishu:
        ollark.env["FEISHU_WEBHOOK_URL"] = f"{feishu.url}/open-apis/bot/v2/hook/abc"
        assert ollark("hi").returncode == 0
    assert not feishu.visits


@pytest.mark.parametrize(
    ("locale", "language"),
    [("zh_CN.UTF-8", "zh-Hans"), ("zh_TW.Big5", "zh-Hant"), ("zh_HK", "zh-Hant"), ("de_DE", "en")],
)
def test_the_language_follows_the_locale(monkeypatch, locale, language):
    monkeypatch.setenv("LC_ALL", locale)
    assert locale_language() == language


@pytest.mark.parametrize("value", ["nan", "inf", "", "1,5"])
def test_an_option_that_json_cannot_carry_is_refused(value):
    with pytest.raises(Problem):
        read_option("temperature", value)


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ('theme = "dark"', "The choices are: model, host"),
        ('modle = "x"', "Did you mean model?"),
        ("[feishu]\ncolour = 1", "The choices are: enabled, app_id"),
    ],
)
def test_an_unknown_setting_gets_a_guess_only_if_one_is_close(ollark, home, line, hint):
    (home / "config.toml").write_text(line)
    assert hint in ollark("hi").stderr
