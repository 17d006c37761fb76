"""The catalogue is whole in every language, and matches the code both ways."""

import re
import tomllib
from pathlib import Path
from string import Formatter

ROOT = Path(__file__).parents[3]
CATALOGUE = {
    f"{path.stem}.{name}": entry
    for path in (ROOT / "chat" / "text" / "catalogue").glob("*.toml")
    for name, entry in tomllib.loads(path.read_text("utf-8")).items()
}
AREAS = "|".join({key.partition(".")[0] for key in CATALOGUE})
SOURCE = "\n".join(
    path.read_text("utf-8")
    for package in ("chat", "prompts", "sessions", "tools")
    for pattern in ("*.py", "*.json")
    for path in (ROOT / package).rglob(pattern)
)
LITERALS = set(re.findall(rf"""["']((?:{AREAS})\.\w+)["']""", SOURCE))


def placeholders(texts):
    texts = texts if isinstance(texts, list) else [texts]
    return {name for text in texts for _, name, _, _ in Formatter().parse(text) if name}


def test_every_entry_has_each_language_with_the_same_placeholders():
    for key, entry in CATALOGUE.items():
        assert entry.keys() == {"en", "zh-Hans", "zh-Hant"}, key
        assert len({frozenset(placeholders(text)) for text in entry.values()}) == 1, key


def test_every_key_in_the_code_is_in_the_catalogue():
    def names_a_file(literal):
        module = ROOT / literal.replace(".", "/")
        is_module = module.is_dir() or module.with_suffix(".py").exists()
        return is_module or literal.endswith((".md", ".db", ".json", ".toml", ".log"))

    assert {key for key in LITERALS - CATALOGUE.keys() if not names_a_file(key)} == set()


def test_every_entry_is_used():
    assert CATALOGUE.keys() - LITERALS == set()
