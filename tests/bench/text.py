"""CPU time of the typo map, reply parser and token estimates: python -m tests.bench.text"""

import time
from functools import partial

from chat.backends.tokens import Estimator
from chat.core.parsing.reply_parser import ReplyParser
from prompts.sanitizer import Sanitizer

ENGLISH = 'It\'s in `src/a.py`, and teh log says "no space left" after about 40 minutes.\n'
CHINESE = "請檢察目統狀態，並把項目統計寫進 notes.md，然後告訴我還有哪些工作沒有完成。\n"


def report(what, job):
    started = time.process_time()
    job()
    print(f"{(time.process_time() - started) * 1000:9.2f} ms  {what}")


def parse(reply):
    parser = ReplyParser(["write_file"])
    for start in range(0, len(reply), 4):
        parser.feed(reply[start : start + 4])
    parser.finish()


def main():
    large = {chr(0x4E00 + n % 3000) + chr(0x5E00 + n // 7): "對" for n in range(10_000)}
    for name, fixes in (("built-in map", {}), ("10,000 entries", large)):
        report(f"build, {name}", partial(Sanitizer, fixes))
        sanitizer = Sanitizer(fixes)
        report(f"fix one line, {name}", partial(sanitizer.fix, CHINESE))
        for language, line in (("English", ENGLISH), ("Chinese", CHINESE)):
            megabyte = line * (2**20 // len(line.encode()))
            report(f"fix 1 MB of {language}, {name}", partial(sanitizer.fix, megabyte))
    report("estimate 1 MB", partial(Estimator().count, megabyte))
    report("parse an answer of 30,000 tokens", partial(parse, (ENGLISH * 2000)[:120_000]))
    call = '{"name": "write_file", "arguments": {"content": "' + "word" * 30_000 + '"}}'
    report("parse a call of 30,000 tokens", partial(parse, call))


if __name__ == "__main__":
    main()
