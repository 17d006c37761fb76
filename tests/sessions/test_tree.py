"""Undo, compaction and forks, which move pointers and destroy nothing."""

from hypothesis import given
from hypothesis import strategies as st

from sessions.store import Store
from tests.sessions.samples import chat, contents


def reopened(store, session):
    session.close()
    return store.open(session.id)


def test_compaction_shortens_the_context_and_not_the_transcript(store):
    session = chat(store.new("/"), *map(str, range(300)))
    session.compact("So far.", session.messages[-2])
    session = reopened(store, chat(session, "next"))
    assert (session.summary, contents(session.messages)) == ("So far.", ["298", "299", "next"])
    transcript = session.transcript()
    assert contents(transcript.messages) == [*map(str, range(300)), "So far.", "next"]
    assert transcript.info.message_count == 301
    assert contents(session.last_turns(101)) == [*map(str, range(100, 300)), "next"]
    assert len(session.last_turns(999)) == 301
    assert session.last_turns(0) == []


def test_rewinding_behind_a_compaction_brings_the_old_turns_back(store):
    session = chat(store.new("/"), *map(str, range(200)))
    session.compact("", None)
    session = reopened(store, session)
    assert (session.summary, session.messages) == ("", [])
    session.rewind(session.last_turns(1)[0])
    assert (session.summary, contents(session.messages)) == (None, list(map(str, range(198))))


def test_undoing_a_kept_turn_does_not_cost_the_summary(store):
    session = chat(store.new("/"), *"abcdef")
    session.compact("Of a and b.", session.messages[2])
    session.rewind(session.last_turns(1)[0])
    for each in (session, reopened(store, session)):
        assert (each.summary, contents(each.messages)) == ("Of a and b.", ["c", "d"])


def test_an_abandoned_branch_can_still_be_found(store):
    session = chat(store.new("/"), "question", "first try")
    session.rewind(session.messages[0])
    session = reopened(store, session)
    assert session.messages == []
    chat(session, "question", "second try")
    assert store.search("first try", 5)[0].session.id == session.id
    assert len(store.transcript(session.id).parents) == 4


def test_a_fork_goes_its_own_way(store):
    session = store.new("/")
    session.settings = {"options": {"seed": 1}}
    twin = chat(session, "one", "two").fork("twin")
    twin.settings["options"]["seed"] = 2
    chat(twin, "left")
    chat(session, "right")
    assert contents(store.transcript("twin").messages) == ["one", "two", "left"]
    assert contents(store.transcript(session.id).parents) == ["one", "two", "right"]
    assert store.transcript(session.id).settings == {"options": {"seed": 1}}


STEPS = st.sampled_from(["turn", "turn", "long", "compact", "rewind", "reopen", "fork", "leave"])


@given(st.lists(st.tuples(STEPS, st.integers(0, 40)), max_size=14))
def test_any_steps_agree_with_a_plain_list(steps):
    store = Store(None)
    session = chat(store.new("/"), "0", "1")
    branch, said, others = ["0", "1"], ["0", "1"], []
    compactions = []  # summary, where the kept messages start, the branch's length when made
    for step, number in steps:
        if step in ("turn", "long"):
            texts = [str(len(said) + n) for n in range(2 if step == "turn" else 2 * number)]
            chat(session, *texts)
            branch, said = branch + texts, said + texts
        elif step == "compact":
            kept = min(number // 4 * 2, len(session.messages))
            session.compact(f"summary {number}", session.messages[-kept] if kept else None)
            compactions.append((f"summary {number}", len(branch) - kept, len(branch)))
        elif step == "rewind" and branch:
            session.rewind(session.last_turns(number + 1)[0])
            branch = branch[: -2 * (number + 1)]
            latest = compactions[-1:]
            compactions = [each for each in compactions if each[2] <= len(branch)]
            compactions += [
                (summary, start, len(branch))
                for summary, start, made in latest
                if start <= len(branch) < made
            ]
        elif step == "reopen":
            session = reopened(store, session)
        elif step == "fork":
            others.append(session)
            session, said = session.fork(), list(branch)
        elif step == "leave" and others:
            other = others.pop(number % len(others))
            other.close()
            store.delete(other.id)
        summary, start, _ = compactions[-1] if compactions else (None, 0, 0)
        assert (session.summary, contents(session.messages)) == (summary, branch[start:])
        for transcript in (session.transcript(), store.transcript(session.id)):
            assert contents(m for m in transcript.messages if m.role != "system") == branch
            assert contents(m for m in transcript.parents if m.role != "system") == said
            assert transcript.info.message_count == len(branch)
    store.close()
