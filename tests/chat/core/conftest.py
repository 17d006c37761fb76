from contextlib import AsyncExitStack

import pytest

from chat.app import make_workspace
from chat.backends.connect import connect
from chat.config.folders import Folders
from chat.config.settings import Settings
from chat.core.agent import Agent
from chat.core.approvals import Approver
from tests.support.server import MODEL


@pytest.fixture
async def new_agent(model, store, tmp_path):
    """Makes an agent in this process, on the scripted server. `agent.between` has stray events."""
    async with AsyncExitStack() as closing:

        def make(folder=tmp_path, *, approver=None, session=None, **chosen):
            folder.mkdir(exist_ok=True)
            settings, between = Settings(model=MODEL, host=model.url, **chosen), []
            workspace = make_workspace(
                folder, settings, Folders.find(), between.append, keeps_logs=False
            )
            backend = connect(settings)
            agent = Agent(
                session or store.new(str(folder)),
                workspace,
                backend,
                approver or Approver(approve_all=True),
                settings,
                notify=between.append,
            )
            agent.between = between
            for close in (backend.close, workspace.close, agent.close):
                closing.push_async_callback(close)
            return agent

        yield make
