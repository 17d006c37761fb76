import logging

from chat.log import start_logging
from tests.support.running import in_order

KEY = "sk-0123456789abcdef"


def test_debug_logs_each_request_and_reply_without_secrets(ollark, model, home):
    model.script = in_order(["It is ", KEY[:8], KEY[8:], "."])
    ollark("A quiet run")
    assert not (home / "logs" / "debug.log").exists()
    ollark.env |= {"OLLARK_DEBUG": "1", "FEISHU_APP_SECRET": KEY}
    ollark("Which key?")
    log = home / "logs" / "debug.log"
    text = log.read_text()
    assert "Which key?" in text and "It is [secret hidden]." in text and KEY not in text
    assert log.stat().st_mode & 0o077 == 0


def test_every_error_is_logged_by_type_and_place_but_not_in_its_own_words(home):
    start_logging()
    for number in range(2):
        try:
            raise KeyError(KEY * number)
        except KeyError:
            logging.getLogger("chat.anything").exception("It failed")
    text = (home / "logs" / "errors.log").read_text()
    assert text.count("KeyError\n") == 2 and "test_log.py" in text and KEY not in text
