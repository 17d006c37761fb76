"""With --yes nobody is asked, so a write over unseen text is refused."""

import pytest

from tests.support.running import call, in_order

READ, WRITE = call("read_file", path="a"), call("write_file", path="a", content="new")


@pytest.mark.parametrize(
    ("replies", "left"),
    [([[WRITE]], "mine"), ([[READ, WRITE]], "mine"), ([[READ], [WRITE]], "new")],
)
def test_only_what_was_read_in_an_earlier_reply_is_replaced(ollark, model, tmp_path, replies, left):
    (tmp_path / "a").write_text("mine")
    model.script = in_order(*replies, "Done.")
    ollark("--yes", "go")
    assert (tmp_path / "a").read_text() == left
