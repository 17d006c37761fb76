"""Fails when the SDK's private parts change, or when it makes one of our patches needless."""

import json
import subprocess
import sys

# In a child, because importing the SDK takes over the event loop.
INSPECT = """
import inspect, json
from lark_channel.ws import client as sdk
print(json.dumps({
    "types": sorted(kind.value for kind in sdk.MessageType),
    "callbacks": sorted(name for name in vars(sdk.Client("id", "secret")) if name[:3] == "on_"),
    **{name: " ".join(inspect.getsource(getattr(sdk.Client, name)).split())
       for name in ("start", "_connect", "_handle_data_frame", "_schedule_handle_message",
                    "_ping_loop")},
}))
"""


def test_the_sdk_is_as_the_patches_expect():
    sdk = json.loads(subprocess.check_output([sys.executable, "-P", "-c", INSPECT]))
    assert sdk["types"] == ["card", "event", "ping", "pong"]
    assert "message_type == MessageType.CARD: return" in sdk["_handle_data_frame"]
    assert sdk["callbacks"] == ["on_reconnected", "on_reconnecting"]
    assert sdk["_connect"].startswith("async def _connect(self) -> None:")
    assert "self._handle_message(msg)" in sdk["_schedule_handle_message"]
    assert "sleep(self._ping_interval)" in sdk["_ping_loop"]
    assert "run_until_complete(self._connect())" in sdk["start"]
