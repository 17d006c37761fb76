import asyncio

import pytest

from chat.core.events import TurnEnded, TurnStarted, Waiting
from chat.repl import mirror_switch
from chat.repl.mirror_switch import DeferredMirror
from chat.text.catalogue import Problem
from tests.tools.conftest import until

pytestmark = pytest.mark.anyio

EVENTS = [
    TurnStarted("s", "m", ""),
    Waiting("loading"),
    Waiting("reading"),
    TurnEnded("complete", ""),
]


class Recorder(list):
    handle = list.append

    async def load(self):
        self.append("loaded")
        return self

    async def close(self):
        self.append("closed")


async def test_the_mirror_loads_once_the_request_goes_out_and_misses_nothing(monkeypatch):
    monkeypatch.setattr(mirror_switch, "LOAD_DELAY", 3600)
    seen = Recorder()
    mirror = DeferredMirror(seen.load, seen.append, takes_approvals=False)
    for event in EVENTS[:3]:
        await asyncio.sleep(0.01)
        assert seen == []
        mirror.handle(event)
    await until(lambda: seen)
    mirror.handle(EVENTS[3])
    await mirror.close()
    assert seen == ["loaded", *EVENTS, "closed"]


async def test_a_mirror_that_fails_to_load_is_one_warning():
    async def load():
        raise Problem("feishu.bad_base_url")

    notices = []
    mirror = DeferredMirror(load, notices.append, takes_approvals=True)
    await until(lambda: notices)
    mirror.handle(EVENTS[0])
    await mirror.unreachable()
    await mirror.close()
    assert [(each.key, each.level) for each in notices] == [("feishu.bad_base_url", "warning")]
