"""The Feishu emulator, by hand: `python -m tests.support.feishu_console [FILE]`.

It writes the bot's environment to FILE (feishu.env), prints each card when it settles, and reads:

    TEXT                       a direct message from the approver
    :user TEXT                 from the user, who has no tools; :stranger is on neither list
    :group TEXT                a mention in a group
    :quote CARD TEXT           a reply to a card, such as om_0; :thread CARD TEXT opens a thread
    :file PATH                 a file; :image PATH [TEXT] a picture
    :click CARD CHOICE         once, always, deny or stop
    :drop                      cuts the long connections

:user, :stranger and :group can stand before the others.
"""

import sys
import threading
from pathlib import Path

from tests.support.feishu import APPROVER, CHAT, USER, Feishu


def watch(feishu):
    shown = {}
    while not feishu.closing.wait(0.1):
        for message in list(feishu.messages):
            is_card = isinstance(message.content, dict)
            state = (message.title, tuple(message.buttons())) if is_card else ("text", ())
            if shown.get(message.id) != state:
                shown[message.id] = state
                buttons = "".join(f" [{choice}]" for choice in state[1])
                print(f"── {message.id} → {message.reply_to or CHAT}{buttons}", flush=True)
                print(message.text, flush=True)


def enter(feishu, line, **options):
    word, _, rest = line.partition(" ")
    first, _, text = rest.partition(" ")
    match word:
        case ":user" | ":stranger":
            return enter(feishu, rest, **options, who=USER if word == ":user" else "ou_stranger")
        case ":group":
            return enter(feishu, rest, **options, group=CHAT)
        case ":quote" | ":thread":
            return feishu.say(text, **options | {word[1:]: first})
        case ":file":
            content = {"file_key": "file_1", "file_name": Path(rest).name}
            return feishu.say(content, "file", files={"file_1": Path(rest).read_bytes()}, **options)
        case ":image":
            post = {
                "content": [[{"tag": "text", "text": text}, {"tag": "img", "image_key": "img_1"}]]
            }
            return feishu.say(post, "post", files={"img_1": Path(first).read_bytes()}, **options)
        case ":click":
            [card] = (each for each in feishu.messages if each.id == first)
            return feishu.click(card, text, options.get("who", APPROVER))["content"]
        case ":drop":
            return feishu.sockets.drop()
    return feishu.say(line, **options)


def main():
    file = Path(sys.argv[1] if sys.argv[1:] else "feishu.env")
    with Feishu() as feishu:
        variables = feishu.environment(APPROVER) | {"FEISHU_USERS": USER}
        file.write_text("".join(f"export {name}={value}\n" for name, value in variables.items()))
        print(f"{__doc__}\nIn another terminal: . {file} && ollark feishu serve", flush=True)
        threading.Thread(target=watch, args=(feishu,), daemon=True).start()
        for line in filter(None, map(str.strip, sys.stdin)):
            try:
                print(f"· {enter(feishu, line)}", flush=True)
            except (AssertionError, OSError, LookupError, ValueError) as error:
                print(f"· {error!r:.200}", flush=True)


if __name__ == "__main__":
    main()
