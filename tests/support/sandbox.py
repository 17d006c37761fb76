from functools import cache
from pathlib import Path

import pytest

from chat.text.catalogue import translate
from tools.permissions.masking import Mask
from tools.sandbox.boundary import CannotConfine
from tools.sandbox.sandbox import Sandbox


@cache
def _problem():
    sandbox = Sandbox(Path(__file__).parent, None, Mask([]))
    try:
        sandbox.launcher()
    except CannotConfine as error:
        return translate("en", error.reason.key, error.reason.values)
    finally:
        sandbox.close()
    return None


needs_sandbox = pytest.mark.skipif(bool(_problem()), reason=_problem() or "")
