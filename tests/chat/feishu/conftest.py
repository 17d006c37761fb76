import pytest

from tests.chat.feishu.driver import INTERVAL, Driver
from tests.support.feishu import Feishu


@pytest.fixture
def feishu():
    with Feishu(second=2 * INTERVAL) as emulator:
        yield emulator


@pytest.fixture
async def drive(feishu, home):
    """Makes mirrors, by default for the emulator's app, and closes them afterwards."""
    drivers = []

    def make(settings=None, home=home, **options):
        drivers.append(Driver(settings or feishu.app(), home, **options))
        return drivers[-1]

    yield make
    feishu.recover()
    for driver in drivers:
        await driver.mirror.close()
