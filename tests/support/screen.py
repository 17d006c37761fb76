from tests.support.running import said


def ask(terminal, text):
    """Sends a message or a command, and waits until the chat is idle again."""
    before = terminal.history().count("❯")
    terminal.say(text)
    terminal.until(lambda: terminal.history().count("❯") > before and is_idle(terminal))


def is_idle(terminal):
    return "Esc stops" not in terminal.screen()


def draft(terminal):
    """The last line that starts with the prompt's mark, without the mark."""
    return terminal.screen().rpartition("❯")[2].partition("\n")[0].strip()


def questions(model):
    return [said(request)[-1][1] for request in model.requests]
