import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.tools.conftest import worded
from tests.tools.documents.files import docx
from tools.documents import worker
from tools.documents.reader import read_document
from tools.files.text_files import Unreadable

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs signals")


def read(text):
    return read_document(docx(text), "a.docx").text


@pytest.fixture
def child(monkeypatch):
    """The worker that will get the next file."""
    monkeypatch.setattr(worker, "_KEEP_AFTER_SECONDS", 100)
    worker.convert.cache_clear()
    read("first")
    return worker._idle[-1]


def test_one_child_reads_many_files(child):
    assert (read("second"), worker._idle[-1]) == ("second", child)


def test_a_child_that_died_while_idle_is_replaced(child):
    child.kill()
    child.wait()
    assert read("next") == "next"


def test_a_hang_costs_only_that_file(child, monkeypatch):
    child.send_signal(signal.SIGSTOP)
    with monkeypatch.context() as patch, pytest.raises(Unreadable) as raised:
        patch.setattr(worker, "MAX_SECONDS", 0.2)
        read("hangs")
    assert "a.docx takes more than" in worded(raised.value)
    assert read("next") == "next"


def test_a_crash_costs_only_that_file(child, monkeypatch):
    child.send_signal(signal.SIGSTOP)
    with monkeypatch.context() as patch, pytest.raises(Unreadable) as raised:
        patch.setattr(worker, "_take_child", worker._idle.pop)
        threading.Timer(0.05, child.kill).start()
        read("crashes")
    assert "a.docx is damaged, or too complex" in worded(raised.value)
    assert read("next") == "next"


def test_threads_get_their_own_answers():
    texts = [f"file {n}" for n in range(12)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(read, texts)) == texts
