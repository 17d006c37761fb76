"""The flags and subcommands."""

from importlib import import_module
from typing import Any

from chat import __version__
from chat.cli.usage import Parser, checked
from chat.config.options import read_option, read_think
from chat.text.catalogue import Problem, tr
from chat.text.language import read_language

SUBCOMMANDS = {
    "sessions": "cli.about_sessions",
    "models": "config.about_models",
    "config": "config.about",
    "mcp": "mcp.about",
    "feishu": "cli.about_feishu",
    "doctor": "cli.about_doctor",
}


def shared_flags() -> Parser:
    """Those that may stand anywhere, before or after a subcommand."""
    parser = Parser("ollark", add_help=False, allow_abbrev=False)
    parser.add_argument("-m", "--model", metavar="NAME", help=tr("cli.flag_model"))
    parser.add_argument("--host", metavar="URL", help=tr("cli.flag_host"))
    parser.add_argument("--lang", type=checked(read_language), help=tr("cli.flag_lang"))
    return parser


def chat_parser() -> Parser:
    parser = _chat_flags()
    parser.add_argument("question", nargs="*", help=tr("cli.flag_question"))
    return parser


def subcommand_parser(*names: str) -> Parser:
    """Only the subcommands in `names` are imported for their arguments."""
    parser = _chat_flags()
    subparsers = parser.add_subparsers(dest="subcommand", prog="ollark")
    for name, about in SUBCOMMANDS.items():
        subparser = subparsers.add_parser(name, help=tr(about), description=tr(about))
        if name in names and name not in ("doctor", "models"):
            import_module(f"chat.cli.{name}").add_arguments(subparser)
    return parser


def _chat_flags() -> Parser:
    """Their help is all in `cli.toml`, since each catalogue file read adds 1 ms to the launch."""
    parser = Parser(
        "ollark",
        usage=tr("cli.usage"),
        description=tr("cli.description"),
        epilog=tr("cli.examples"),
        parents=[shared_flags()],
        allow_abbrev=False,
        add_help=False,
    )

    def switch(*names: str, about: str, group: Any = parser, **more: Any) -> None:
        group.add_argument(*names, action="store_true", help=tr(about), **more)

    def value(*names: str, shown: str, about: str, group: Any = parser, **more: Any) -> None:
        group.add_argument(*names, metavar=shown, help=tr(about), **more)

    session = parser.add_mutually_exclusive_group()
    value("-s", "--session", shown="ID", about="cli.flag_session", group=session)
    value("-r", "--resume", shown="ID", about="cli.flag_resume", group=session)
    switch("-c", "--continue", dest="latest", about="cli.flag_continue", group=session)
    switch("--last", about="cli.flag_last", group=session)
    switch("--no-save", about="cli.flag_no_save")
    prompt = parser.add_mutually_exclusive_group()
    value("--system", shown="TEXT", about="cli.flag_system", group=prompt)
    value("--persona", shown="NAME", about="cli.flag_persona", group=prompt)
    value("--think", shown="LEVEL", about="cli.flag_think", type=checked(read_think))
    window = checked(lambda text: read_option("num_ctx", text))
    value("--num-ctx", shown="N", about="cli.flag_num_ctx", type=window)
    option = {"action": "append", "type": checked(_option), "default": []}
    value("-o", "--option", shown="NAME=VALUE", about="cli.flag_option", **option)
    value("--format", shown="json|SCHEMA", about="cli.flag_format")
    switch("--code", about="cli.flag_code")
    switch("--in-parts", about="cli.flag_in_parts")
    switch("--no-tools", about="cli.flag_no_tools")
    switch("--no-copy", about="cli.flag_no_copy")
    unasked = parser.add_mutually_exclusive_group()
    switch("--yes", about="cli.flag_yes", group=unasked)
    switch("--auto", about="cli.flag_auto", group=unasked)
    switch("--shell", about="cli.flag_shell", group=unasked)
    switch("--download", about="cli.flag_download")
    switch("--feishu", about="cli.flag_feishu")
    switch("--json", about="cli.flag_json")
    switch("--plain", about="cli.flag_plain")
    shells = ("bash", "zsh", "fish")
    value("--completion", shown="SHELL", about="cli.flag_completion", choices=shells)
    version = f"ollark {__version__}"
    parser.add_argument("--version", action="version", version=version, help=tr("cli.flag_version"))
    parser.add_argument("-h", "--help", action="help", help=tr("cli.flag_help"))
    return parser


def _option(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise Problem("cli.bad_option")
    name = name.strip().lower().replace("-", "_")
    return name, read_option(name, value)
