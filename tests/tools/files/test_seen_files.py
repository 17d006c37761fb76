import pytest

from tests.tools.conftest import SECRET, worded, write

pytestmark = pytest.mark.anyio

TEXT = f"one\ntwo {SECRET}\nthree\n"
REWRITE = {"path": "a", "content": "new\n"}


@pytest.fixture(autouse=True)
async def always(box, work):
    write(work, {"a": TEXT})
    await box.always("write_file", path="other", content="x")


async def asks(box):
    return await box.ask("write_file", **REWRITE) is not None


async def test_a_line_added_since_the_read_is_not_replaced_unasked(box, work):
    await box.call("read_file", path="a")
    assert not await asks(box)
    write(work, {"a": TEXT + "mine\n"})
    asked = await box.ask("write_file", **REWRITE)
    assert "has not read" in worded(asked.question)
    assert "-mine" in asked.detail
    assert (await box.call("write_file", **REWRITE)).outcome == "ok"  # the user agreed


async def test_where_nobody_is_asked_it_is_refused(box, work):
    prepared = await box.prepare("write_file", REWRITE, can_ask=False)
    result = await prepared.run(1000, print)
    assert (result.outcome, (work / "a").read_text()) == ("error", TEXT)
    assert "read_file" in result.content and "edit_file" in result.content
    assert "has not read" in worded(result.summary)


async def test_parts_count_only_once_they_add_up(box):
    for first in (1, 3, 2):
        assert await asks(box)
        await box.call("read_file", path="a", start_line=first, end_line=first)
    assert not await asks(box)


async def test_a_read_cut_to_fit_does_not_count(box, work):
    write(work, {"a": TEXT * 100})
    await box.call("read_file", path="a", budget=400)
    assert await asks(box)


@pytest.mark.parametrize("was_read", [False, True])
async def test_an_edit_shows_the_model_nothing_new(box, was_read):
    if was_read:
        await box.call("read_file", path="a")
    await box.call("edit_file", path="a", old_text="one", new_text="1")
    assert await asks(box) != was_read


async def test_what_the_model_wrote_or_was_given_is_seen_until_forgotten(box):
    box.mark_seen("a", TEXT[:4])
    assert await asks(box)
    box.mark_seen("a", TEXT)
    assert not await asks(box)
    await box.call("write_file", path="a", content="the model's\n")
    assert not await asks(box)
    box.forget_seen()
    assert await asks(box)


async def test_a_read_in_the_same_reply_comes_too_late(box):
    with box.one_reply():
        await box.call("read_file", path="a")
        assert await asks(box)
    assert not await asks(box)
