import pytest

from tests.support.bot import RunningBot, bot_environment
from tests.support.feishu import APP_SECRET, Feishu


@pytest.fixture
def feishu(ollark):
    """At Feishu's real rate limits."""
    with Feishu() as emulator:
        ollark.env |= bot_environment(emulator)
        yield emulator
        assert not [call for call in emulator.calls if call.code in (230020, 99991400)]


@pytest.fixture
def serve(feishu, ollark, home):
    bots = []

    def start(*flags):
        bots.append(RunningBot(ollark, feishu, *flags))
        return bots[-1].wait("Connected to Feishu")

    yield start
    for bot in bots:
        bot.kill()
        assert not bot.count("Traceback") and not bot.count(APP_SECRET), bot.lines
    log = home / "logs" / "errors.log"
    assert not log.exists(), log.read_text()
