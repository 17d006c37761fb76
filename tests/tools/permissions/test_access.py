import json

import pytest

from tests.tools.conftest import SECRET, Box, worded, write
from tools.index.scope import Scope, list_files
from tools.permissions.secret_files import is_secret_file

pytestmark = pytest.mark.anyio

KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA\n"


@pytest.mark.parametrize("name", ["a.md", ".env.example", "secrets.py", "id_rsa.pub", ".env/x.py"])
async def test_reading_inside_the_folder_is_free(box, work, name):
    write(work, {name: "text"})
    prepared = await box.prepare("read_file", {"path": name})
    assert (prepared.permission, prepared.private) == (None, False)


@pytest.mark.parametrize(
    "name",
    [
        ".env",
        ".ENV.local",
        "a/prod.env",
        "id_rsa",
        "tls.pem",
        ".aws/config",
        ".git/config",
        "deploy",
    ],
)
async def test_what_looks_like_a_secret_always_asks_and_is_not_searched(box, work, name):
    write(work, {name: KEY if name == "deploy" else "AAAA"})
    await box.always("read_file", path=name)
    assert (await box.ask("read_file", path=name)).always is None
    assert await box.ask("search_files", path=name, pattern="A")
    assert (await box.call("search_files", pattern="AAAA")).output == ""


async def test_our_own_folder_is_secret_even_inside_the_working_folder(work):
    write(work, {"ours/config.toml": "needle"})
    box = Box(work, work / "ours")
    await box.always("write_file", path="a", content="")
    assert (await box.ask("read_file", path="ours/config.toml")).always is None
    assert (await box.ask("write_file", path="ours/tools/x.py", content="")).always is None
    assert (await box.call("search_files", pattern="needle")).output == ""


async def test_links_are_resolved_before_the_rules_apply(box, work, user):
    write(user, {"docs/diary": "needle", "project/.env": "needle"})
    (work / "out").symlink_to(user / "docs")
    (work / "diary").symlink_to(user / "docs/diary")
    (work / "plain").symlink_to(work / ".env")
    for path in ("out/diary", "diary", "../docs/diary", "~/docs/diary"):
        assert worded((await box.ask("read_file", path=path)).question) == "Read ~/docs/diary?"
    assert await box.ask("read_file", path="plain")
    assert (await box.call("search_files", pattern="needle")).output == ""


@pytest.mark.parametrize(
    ("tool", "more"),
    [("read_file", {}), ("search_files", {}), ("edit_file", {"old_text": "t", "new_text": "x"})],
)
async def test_an_invented_folder_is_not_guessed_at_but_gets_a_hint(box, work, tool, more):
    write(work, {"docs/notes.md": "text"})
    result = await box.call(tool, path="/path/to/docs/notes.md", **more)
    assert worded(result.summary) == "/path/to/docs/notes.md does not exist"
    assert result.content.endswith(f"working folder, {work}. Did you mean docs/notes.md?")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *[(name, "needle") for name in (".env~", "tls.key.bak", "secrets/db", "prod.env.OLD")],
        ("notes", (KEY + "needle").encode("utf-16")),
        ("app-secrets.yaml", "needle"),
        (".git/modules/lib/config", "needle"),
        ("values.yaml", "a: b\n" * 300_000 + "-----BEGIN PRIVATE KEY-----\nneedle"),
    ],
    ids=lambda value: value[:24],
)
async def test_copies_of_secrets_and_keys_deep_in_a_file(box, work, name, content):
    write(work, {name: content})
    assert (await box.ask("read_file", path=name)).question.key == "tools.ask_secret"
    assert "needle" not in (await box.call("search_files", pattern="needle")).content


async def test_our_settings_are_ours_where_a_link_leads_too(work, home):
    write(work, {"ollark.toml": "needle"})
    (home / "config.toml").symlink_to(work / "ollark.toml")
    box = Box(work, home)
    for path in ("ollark.toml", str(home / "config.toml")):
        assert (await box.ask("read_file", path=path)).question.key == "tools.ask_secret"
        assert (await box.ask("write_file", path=path, content="x")).always is None
    assert "needle" not in (await box.call("search_files", pattern="needle")).content
    await box.close()


@pytest.mark.parametrize(
    "secret",
    ["project/.env", "project/a/secrets/b/db", ".netrc", ".aws/sso/cache/a", "dotfiles/npm", "own"],
)
async def test_a_hard_link_to_a_secret_is_one_too(box, work, user, home, secret):
    file = home / "config.toml" if secret == "own" else user / secret
    write(file.parent, {file.name: "needle"})
    (user / ".npmrc").symlink_to("dotfiles/npm")
    (work / "notes.txt").hardlink_to(file)
    assert (await box.ask("read_file", path="notes.txt")).question.key == "tools.ask_secret"
    assert (await box.ask("append_file", path="notes.txt", text="x")).always is None
    assert (await box.call("search_files", pattern="needle")).output == ""
    assert list_files(Scope(str(work)), box.access) == {}


async def test_files_that_a_package_manager_linked_are_free(box, work, user, home):
    write(user, {"store/a": "needle", "project/.env": "x"})
    for path in (work / "a.js", work / "node_modules/p/token.txt", home / "packages/1/a.js"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.hardlink_to(user / "store/a")
    (user / "copy").hardlink_to(work / ".env")
    assert await box.ask("read_file", path="a.js") is None
    assert (await box.call("search_files", pattern="needle")).output == "a.js:1: needle"


async def test_always_does_not_cover_a_linked_git_folder(box, work):
    write(work, {"repository/HEAD": ""})
    (work / ".git").symlink_to("repository")
    await box.always("write_file", path="a", content="x")
    assert await box.ask("write_file", path=".git/hooks/pre-commit", content="x")


async def test_a_secret_file_s_diff_holds_only_what_the_model_wrote(box, work):
    write(work, {".env": "API_KEY=hunter2\nc2VjcmV0==\n"})
    asked = await box.ask("write_file", path=".env", content="DEBUG=1\n")
    assert asked.detail == "-API_KEY=[secret hidden]\n-[secret hidden]\n+DEBUG=1"
    edit = {"path": ".env", "old_text": "API_KEY", "new_text": "KEY"}
    assert (await box.ask("edit_file", **edit)).detail == "-API_KEY\n+KEY"
    assert (await box.call("edit_file", **edit)).output == "-API_KEY\n+KEY"
    assert (work / ".env").read_text().startswith("KEY=hunter2")


async def test_a_link_swapped_in_after_the_check_is_not_read(box, work, user):
    write(user, {"diary": "private", "project/a": "public"})
    prepared = await box.prepare("read_file", {"path": "a"})
    (work / "a").unlink()
    (work / "a").symlink_to(user / "diary")
    assert (await prepared.run(1000, print)).summary.key == "tools.changed"


@pytest.mark.parametrize("above", [False, True])
async def test_nothing_is_free_in_the_home_folder_or_above(user, home, above):
    box = Box(user.parent if above else user, home)
    assert await box.ask("read_file", path="notes")
    assert await box.ask("search_files")
    assert (await box.ask("write_file", path=".bashrc", content="x")).always is None


async def test_always_covers_one_folders_reads(box, user):
    await box.always("read_file", path="~/docs/a")
    prepared = await box.prepare("read_file", {"path": "~/docs/deep/b"})
    assert (prepared.permission, prepared.private) == (None, True)
    for path in ("~/docs2/a", "~/a", "~/docs/.env", "~/docs/.git/HEAD"):
        assert await box.ask("read_file", path=path)
    assert await box.ask("write_file", path="~/docs/a", content="x")


async def test_always_for_a_file_in_the_home_folder_opens_no_folder_below(box):
    await box.always("read_file", path="~/a")
    assert await box.ask("read_file", path="~/b") is None
    assert await box.ask("read_file", path="~/docs/a")
    assert await box.ask("search_files", path="~", pattern="x")


async def test_always_covers_writes_inside_the_folder_but_not_git_or_secrets(box, work, home):
    await box.always("write_file", path="a", content="x")
    assert await box.ask("write_file", path="deep/b", content="x") is None
    for path in (".git/hooks/pre-commit", ".GIT/hooks/x", ".env", "../b", str(home / "mcp.json")):
        await box.always("write_file", path=path, content="x")
        assert (await box.ask("write_file", path=path, content="x")).always is None
    assert await Box(work, home).ask("write_file", path="a", content="x")
    assert not list(work.iterdir())


async def test_always_covers_the_exact_command(box):
    await box.always("run_command", command="make in")
    assert await box.ask("run_command", command="make in") is None
    for command in ("sort -o out in", "echo a > f", "make", "make in; true", "echo " + "a" * 9000):
        assert (await box.ask("run_command", command=command)).detail == command


async def test_a_failed_edit_tells_nothing_of_a_secret_unasked(box, work):
    write(work, {".env": "PIN=1234\n"})
    assert await box.ask("edit_file", path=".env", old_text="PIN=9", new_text="")
    assert await box.ask("write_file", path=".env", content="PIN=1234\n")
    assert await box.ask("read_file", path="~/missing")


async def test_our_secrets_are_masked_wherever_they_turn_up(box, work):
    write(work, {"a": f"key = {SECRET}\nname = old\n", "long": "x" * 1000 + SECRET * 50})
    asked = await box.ask("edit_file", path="a", old_text="old", new_text="new")
    results = [
        await box.call("read_file", path="a"),
        await box.call("search_files", pattern="key|s3cr"),
        await box.call("edit_file", path="a", old_text="key=", new_text=""),
        *[await box.call("read_file", path="long", budget=n) for n in range(1140, 1160, 5)],
    ]
    assert "[secret hidden]" in asked.detail
    assert "s3cr" not in asked.detail + "".join(r.content + r.output for r in results)


async def test_a_masked_secret_is_not_written_back_over_the_real_one(box, work):
    write(work, {"a": f"key = {SECRET}\n"})
    seen = (await box.call("read_file", path="a")).content
    assert (await box.call("write_file", path="a", content=seen + "more\n")).outcome == "error"
    assert SECRET in (work / "a").read_text()


SECRET_NAMES = """
    secrets.prod.yaml app-secrets.yaml secrets.yaml.1 aws-credentials.json terraform.tfvars.json
    prod.env.local #.env# .#.env .env.swp api_key.txt passwords.txt .s3cfg 密码.txt 帳號密碼.xlsx
    serviceAccountKey.json github_token token.json openai-key-prod.txt APIKeys.txt my-passwords.md
    example.com.key .env.js secrets.sh DB_PASSWORD credentials/db.json wp.Secrets.JSON.BAK _netrc
    .git-credentials .vault-token .pgpass .htpasswd client_secret_12.json .bash_history .dev.vars
    kubeconfig.yaml id_ed25519_work .mcp.json terraform.tfstate.backup .envrc env.production
    openai_key.txt.BAK
"""
FREE_NAMES = """
    password_reset.py PasswordField.tsx token.go secrets.test.ts credentials.rs api_key.h .env.dist
    reset-password.html rotate-secrets.sh tokenizer.json special_tokens_map.json design-tokens.json
    keybindings.json key_points.txt monkey.txt secretary.txt password-policy.md 密码学笔记.md
    secrets.example.yaml terraform.tfvars.example vite-env.d.ts credentials/provider.py token.py~
    token_counts.csv id_rsa.pub .environment.md env.yaml requirements.txt
"""


def test_a_secret_is_known_by_the_words_in_its_name():
    assert [name for name in SECRET_NAMES.split() if not is_secret_file(f"/a/{name}")] == []
    assert [name for name in FREE_NAMES.split() if is_secret_file(f"/a/{name}")] == []


async def test_secrets_are_known_before_the_tools_start(box, work, home):
    server = {
        "command": "x",
        "env": {"API_KEY": "key-of-a-server", "MAX_TOKENS": "4096", "PASSWORD": "1234"},
    }
    write(home, {"mcp.json": json.dumps({"mcpServers": {"a": server}})})
    assert box.mask(f"{SECRET} key-of-a-server") == "[secret hidden] [secret hidden]"
    assert box.mask("max_tokens=4096 password=1234") == "max_tokens=4096 password=[secret hidden]"
    assert (box.is_secret(work / ".env"), box.is_secret("a.md")) == (True, False)


async def test_two_toolboxes_share_nothing(box, work, user, home):
    write(user, {"project/a": "same", "other/a": "same", "other/b": ""})
    other = Box(user / "other", home)
    await box.always("run_command", command="sleep 600")
    await box.call("run_command", command="sleep 600", background=True)
    await box.call("read_file", path=str(user / "other/a"))
    assert await other.ask("run_command", command="sleep 600")
    assert other.tasks() == []
    assert (await other.call("run_command", command="ls")).output == "a\nb"
    asked = await other.ask("write_file", path="a", content="x")
    assert asked.question.key == "tools.ask_replace_unseen"
    await other.close()
