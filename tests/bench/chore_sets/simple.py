"""The chores that prompts and rules are tuned on, so their score flatters. Model-written."""

ROTA = "day,name\nMonday,Ines\nTuesday,Kofi\nWednesday,Tom\n"
ACCESS = "".join(f"GET /item/{n % 300} {404 if n % 31 == 0 else 200}\n" for n in range(1, 700))
NUMBERS = "def is_even(n):\n    return n % 2 == 1\n\n\ndef half(n):\n    return n / 2\n"
SHOP = {
    "README.md": "# Shop\n\nA small web shop.\n",
    "src/billing.py": "def total(prices, tax):\n    return sum(prices) * tax\n",
    "src/mail.py": "def send_mail(to):\n    print('sent to', to)\n",
    "src/settings.py": "DATABASE = 'mariadb'\nTIMEOUT = 35\n",
    "docs/shopping.txt": "rice\nsoap\n",
    "rota.csv": ROTA,
}


def chore(name, ask, files=SHOP, **checks):
    return {"name": name, "ask": ask, "files": files, **checks}


CHORES = [
    chore("hello-zh", "你好呀", no_tools=True, says=["[\u4e00-\u9fff]"]),
    chore(
        "how-to",
        "one-line command to undo the last git commit?",
        no_tools=True,
        says=["reset|revert"],
    ),
    chore("stem", "who is on call on Tuesday according to the rota?", says=["Kofi"]),
    chore("unnamed", "which database does this app use?", says=["mariadb"]),
    chore("unnamed-zh", "这个项目的超时时间设的是多少？", says=["35"]),
    chore("where", "where is the send_mail function?", says=[r"mail\.py"]),
    chore(
        "count",
        "how many requests in access.log ended in 404?",
        {"access.log": ACCESS},
        says=[r"\b22\b"],
    ),
    chore(
        "last-line", "what's the last line of access.log", {"access.log": ACCESS}, says=["item/99"]
    ),
    chore(
        "sum-zh",
        "账单.csv 里一共花了多少钱？",
        {"账单.csv": "项目,金额\n午饭,30\n地铁,6\n书,64\n"},
        says=["100"],
    ),
    chore(
        "append",
        "add eggs to my shopping list",
        then="grep -qi eggs docs/shopping.txt && grep -q rice docs/shopping.txt",
    ),
    chore(
        "replace-zh",
        "把 rota.csv 里的 Tom 改成 Tim",
        then="grep -q Wednesday,Tim rota.csv && grep -q Ines rota.csv",
    ),
    chore(
        "drop-line",
        "remove the soap line from docs/shopping.txt",
        then="! grep -q soap docs/shopping.txt && grep -q rice docs/shopping.txt",
    ),
    chore("copy", "copy rota.csv into docs", then="cmp rota.csv docs/rota.csv"),
    chore("folder-zh", "新建一个叫 backup 的文件夹", then="test -d backup"),
    chore(
        "json",
        "turn debug off in options.json",
        {"options.json": '{\n  "debug": true,\n  "retries": 3\n}\n'},
        then="grep -q 'debug\": *false' options.json && grep -q 'retries\": 3' options.json",
    ),
    chore(
        "bug",
        "is_even(4) in numbers_util.py gives False, please correct it",
        {"numbers_util.py": NUMBERS},
        then="python3 -c 'from numbers_util import *; assert is_even(4) > is_even(3) < half(2)'",
    ),
    chore(
        "script-zh",
        "运行 hash.py，告诉我输出是什么",
        {"hash.py": "import zlib\n\nprint(zlib.crc32(b'abc') % 100000)\n"},
        says=["68578"],
    ),
    chore(
        "repo-where",
        "Which file defines the class RegexLexerMeta?",
        {},
        repository=True,
        says=[r"lexer\.py"],
    ),
    chore(
        "repo-value",
        "what background colour does the monokai style use here?",
        {},
        repository=True,
        says=["272822"],
    ),
    chore(
        "chat-edit",
        "make it 60",
        before=["hi", "what is TIMEOUT in src/settings.py?"],
        then="grep -q 'TIMEOUT = 60' src/settings.py && grep -q mariadb src/settings.py",
    ),
]
