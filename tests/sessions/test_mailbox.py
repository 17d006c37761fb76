from concurrent.futures import ThreadPoolExecutor

import pytest

from sessions.mailbox import Mailbox


@pytest.fixture
def mailbox(path):
    opened = Mailbox(path)
    yield opened
    opened.close()


def test_only_the_first_claim_of_an_open_offer_counts(mailbox):
    assert not mailbox.claim("a", "early")
    mailbox.offer("a", 60)
    assert mailbox.collect("a") is None
    assert mailbox.claim("a", "first")
    assert not mailbox.claim("a", "second")
    assert mailbox.collect("a") == "first"
    assert not mailbox.claim("a", "late")


def test_an_expired_offer_takes_no_claim(mailbox):
    mailbox.offer("expired", -1)
    assert not mailbox.claim("expired", "x")


def test_an_offer_dies_with_its_owner(mailbox, spawn):
    owner = spawn("""
        mailbox = Mailbox(path)
        mailbox.offer("a", 60); mailbox.offer("b", 60)
        print("offered"); input()
        print(mailbox.collect("a")); input()
    """)
    owner.stdout.readline()
    assert mailbox.claim("a", "允許")
    print(file=owner.stdin, flush=True)
    assert owner.stdout.readline() == "允許\n"
    owner.kill()
    owner.wait()
    assert not mailbox.claim("b", "x")


def test_in_a_race_all_agree_who_won(mailbox, spawn):
    ids = [str(number) for number in range(60)]
    for approval in ids:
        mailbox.offer(approval, 60)
    code = """
        mailbox = Mailbox(path)
        print("ready"); input()
        print(*(n for n in range(60) if mailbox.claim(str(n), sys.argv[2])))
    """
    rivals = {name: spawn(code, name) for name in "xyz"}
    for rival in rivals.values():
        rival.stdout.readline()
    for rival in rivals.values():
        print(file=rival.stdin, flush=True)
    with ThreadPoolExecutor(3) as threads:
        mine = [threads.submit(mailbox.claim, approval, "me") for approval in ids[::3]]
    won = [(approval, name) for name, r in rivals.items() for approval in r.stdout.read().split()]
    won += [(each, "me") for each, claim in zip(ids[::3], mine, strict=True) if claim.result()]
    assert sorted(won) == sorted((each, mailbox.collect(each)) for each in ids)
