import gzip
import time
from contextlib import closing
from pathlib import Path

import pytest

from sessions.inbox import Inbox, Place, SentCard
from sessions.store import Store
from tests.sessions.samples import chat, contents


@pytest.fixture
def inbox(path):
    with closing(Inbox(path, "app")) as opened:
        yield opened


@pytest.mark.parametrize("number", [1, 2])
def test_an_older_store_gains_an_inbox_and_keeps_its_sessions(path, number):
    packed = Path(__file__).with_name(f"format-{number}.db.gz").read_bytes()
    path.write_bytes(gzip.decompress(packed))
    assert path.read_bytes()[63] == number
    with closing(Inbox(path, "app")) as inbox, closing(Store(path)) as store:
        inbox.put("m", 1, "event")
        assert [entry.event for entry in inbox.unanswered()] == ["event"]
        first = store.open("first")
        assert contents(first.messages) == ["kept", "second try"]
        assert first.changes.content_before(first.changes.pending()[0]) == b"old\x00\xff"


def test_messages_come_once_in_the_order_they_were_written(inbox, path):
    for name, sent in (("second", 2), ("first", 1), ("second", 2)):
        inbox.put(name, sent, name)
    assert [entry.id for entry in inbox.unanswered()] == ["first", "second"]
    inbox.finish("first")
    inbox.put("first", 1, "again")
    assert [entry.id for entry in inbox.unanswered()] == ["second"]
    assert inbox.progress("first") is None and inbox.assign("first", Place("chat", "")) == ""
    with closing(Inbox(path, "another app")) as other:
        assert other.unanswered() == []


def test_a_card_leads_to_its_session_only_for_its_own_people(inbox):
    def assign(*place, **options):
        inbox.put(message := str(time.time_ns()), 0, "event")
        session = inbox.assign(message, Place(*place), **options)
        assert not session or inbox.assign(message, Place("elsewhere", ""), renew=True) == session
        return session

    inbox.add_card("card", SentCard("job", "", time.time(), "", "1"))
    own = assign("chat", "")
    assert assign("chat", "", "card") == "job" and assign("chat", "") == own
    assert assign("chat", "carol", "card") not in ("job", own)
    assert assign("thread", "", "card", True) == assign("thread", "", "", True) == "job"
    renewed = assign("thread", "", "card", True, renew=True)
    assert assign("thread", "", "card", True) == renewed != "job"
    assert assign("new chat", "", only="job") == assign("chat", "", only="job") == ""


def test_deleting_a_session_leaves_no_way_to_it_and_no_text(inbox, store, path):
    inbox.put("m", 0, "a private remark")
    session = inbox.assign("m", Place("chat", ""))
    chat(store.open_or_new(session, "/"), "a private remark").close()
    inbox.add_card("card", SentCard(session, "", time.time(), "m", "1"))
    inbox.finish("m")
    inbox.put("waiting", 0, "one more private remark")
    inbox.assign("waiting", Place("chat", ""))
    store.delete(session)
    inbox.put("waiting", 0, "one more private remark")  # Feishu repeats it
    assert inbox.unanswered() == []
    inbox.put("n", 0, "event")
    assert inbox.assign("n", Place("chat", "", "card")) != session
    assert not any(b"private remark" in file.read_bytes() for file in path.parent.glob("*.db*"))


def test_a_user_who_is_turned_away_leaves_the_approvers_their_cards(inbox):
    for name, user in (("carol's", "carol"), ("mirrored", "")):
        inbox.add_card(name, SentCard("job", user, time.time(), "", "1"))
    for message in "mn":
        inbox.put(message, 0, "event")
    assert inbox.assign("m", Place("chat", "carol", "carol's", True)) == "job"
    inbox.detach("job", "carol", "m")
    assert inbox.assign("m", Place("chat", "carol", "carol's", True)) != "job"
    assert inbox.assign("n", Place("chat", "", "mirrored")) == "job"
