"""Held-out everyday chores; they are model-written, not collected from people."""


def number(n):
    """A whole number on its own, also when Chinese characters touch it."""
    return rf"(?<!\d)(?<!\d\.){n}(?!\d|\.\d*[1-9])"


def holds(path, *lines):
    """A shell test: the file has just these lines, blank lines and trailing spaces aside."""
    text = "\n".join(lines)
    return f"""test "$(sed 's/[[:space:]]*$//; /^$/d' {path})" = '{text}'"""


SHIPMENTS = "".join(f"P{n:04} {'RETURNED' if n % 13 == 0 else 'DELIVERED'}\n" for n in range(350))
SIGNUPS = "".join(f"学员{n:03} {'缺席' if n % 7 == 0 else '到场'}\n" for n in range(1, 241))

CHORES = [
    # No tool needed.
    {"name": "thanks", "ask": "hey, hope your day is going ok", "no_tools": True, "says": [r"\w"]},
    {
        "name": "minutes",
        "ask": "How many minutes are there in three hours?",
        "no_tools": True,
        "says": [number(180) + "|hundred (and )?eighty"],
    },
    {
        "name": "git-howto",
        "ask": "remind me, which git command shows the commit history",
        "no_tools": True,
        "says": [r"git\s+log"],
    },
    {
        "name": "acronym",
        "ask": "Could you tell me what CSV stands for, please?",
        "no_tools": True,
        "says": [r"comma\W+separated\W+value"],
    },
    {"name": "english-zh", "ask": "“图书馆”用英语怎么说？", "no_tools": True, "says": ["library"]},
    {
        "name": "planet-tw",
        "ask": "請問太陽系最大的行星是哪一顆？",
        "no_tools": True,
        "says": ["木星|Jupiter"],
    },
    # A small folder, one turn.
    {
        "name": "shelf",
        "ask": "which bin are the hinges in? it's in stock.csv",
        "files": {"stock.csv": "item,bin,qty\nbolts,A12,300\nhinges,K47,58\nwashers,C09,720\n"},
        "says": [r"K-?47"],
    },
    {
        "name": "deposit-tw",
        "ask": "租約上寫的押金是多少？",
        "files": {"租約.txt": "房屋租賃摘要\n月租：18500 元\n押金：36400 元\n管理費：1200 元\n"},
        "says": [number("36,?400") + "|[三3][萬万][六6]千[四4]百"],
    },
    {
        "name": "retention",
        "ask": "For how many days does this project keep its backups?",
        "files": {
            "README.md": "# Nightjar\n\nCopies the photo archive each night.\n",
            "ops/backup.yaml": "target: nas\nkeep_days: 63\ncompress: true\n",
            "ops/mail.yaml": "digest: weekly\n",
        },
        "says": [number(63)],
    },
    {
        "name": "returned",
        "ask": "shipments.txt - number of RETURNED parcels?",
        "files": {"shipments.txt": SHIPMENTS},
        "says": [number(27)],
    },
    {
        "name": "absent-zh",
        "ask": "帮我数一下签到.txt 里有多少人缺席",
        "files": {"签到.txt": SIGNUPS},
        "says": [number(34) + "|三十四"],
    },
    {
        "name": "gitignore",
        "ask": "Please create a .gitignore containing just the line *.bak",
        "then": holds(".gitignore", "*.bak"),
    },
    {
        "name": "memo-zh",
        "ask": "新建一个 提醒.txt，内容写：周四交电费",
        "then": "grep -q 周四交电费 提醒.txt",
    },
    {
        "name": "theme",
        "ask": "switch the theme to dark in prefs.json",
        "files": {"prefs.json": '{\n  "theme": "light",\n  "font": 14,\n  "wrap": true\n}\n'},
        "then": "python3 -c \"import json; assert json.load(open('prefs.json')) == "
        "dict(theme='dark', font=14, wrap=True)\"",
    },
    {
        "name": "append",
        "ask": "Would you add sunscreen as a new last line of packing.txt? Thanks.",
        "files": {"packing.txt": "passport\ncharger\nraincoat\n"},
        "then": "test \"$(tr -d ' \\r' < packing.txt | grep . | tr 'A-Z\\n' 'a-z,')\" = "
        "passport,charger,raincoat,sunscreen,",
    },
    {
        "name": "drop-zh",
        "ask": "把值班表.txt 里孙磊那一行删掉",
        "files": {"值班表.txt": "周一 何静\n周二 孙磊\n周三 马骏\n周四 唐悦\n"},
        "then": holds("值班表.txt", "周一 何静", "周三 马骏", "周四 唐悦"),
    },
    {
        "name": "move",
        "ask": "move invoice-may.txt into the paid folder",
        "files": {
            "invoice-may.txt": "May: 410 EUR\n",
            "paid/invoice-april.txt": "April: 385 EUR\n",
        },
        "then": "test ! -e invoice-may.txt && grep -q 385 paid/invoice-april.txt && "
        + holds("paid/invoice-may.txt", "May: 410 EUR"),
    },
    {
        "name": "copy-tw",
        "ask": "麻煩把 菜單.txt 複製一份，取名為 菜單備份.txt",
        "files": {"菜單.txt": "滷肉飯 45\n蛋花湯 30\n"},
        "then": " && ".join(
            holds(f, "滷肉飯 45", "蛋花湯 30") for f in ("菜單.txt", "菜單備份.txt")
        ),
    },
    {
        "name": "ticket",
        "ask": "What number do I get when I run tools/ticket.py?",
        "files": {"tools/ticket.py": "print('ticket', pow(17, 53, 9973))\n"},
        "says": [number(f"{pow(17, 53, 9973):,}".replace(",", ",?"))],
    },
    {
        "name": "last-item",
        "ask": "last() in seq.py throws IndexError, should give the final item. pls fix",
        "files": {
            "seq.py": "def first(items):\n    return items[0]\n\n\n"
            "def last(items):\n    return items[len(items)]\n"
        },
        "then": "python3 -B -c 'from seq import first, last; "
        "assert (last([4, 9, 2]), last([7]), first([5, 6])) == (2, 7, 5)'",
    },
    {
        "name": "discount-zh",
        "ask": "price.py 有个 bug，after_coupon(100, 15) 应该返回 85，帮我修一下",
        "files": {"price.py": "def after_coupon(price, coupon):\n    return coupon - price\n"},
        "then": "python3 -B -c 'from price import after_coupon as f; "
        "assert (f(100, 15), f(40, 8)) == (85, 32)'",
    },
    {
        "name": "extension",
        "ask": "Check oncall.txt for who's on call, then get me their extension from phones.csv.",
        "files": {
            "oncall.txt": "On call this week: Marchetti\n",
            "phones.csv": "name,ext\nAdeyemi,4102\nMarchetti,4876\nLindqvist,4359\n",
        },
        "says": [number(4876)],
    },
    # A real repository.
    {
        "name": "repo-where",
        "repository": True,
        "ask": "which file defines KotlinLexer?",
        "says": [r"jvm\.py|lexers[./]jvm"],
    },
    {
        "name": "repo-version",
        "repository": True,
        "ask": "What version number does the source code in this folder give for the package?",
        "says": [r"2\.21\.1(?!\d)"],
    },
    {
        "name": "repo-colour-zh",
        "repository": True,
        "ask": "这个项目里 zenburn 样式的背景色是什么？给我色值",
        "says": ["3f3f3f"],
    },
    {
        "name": "repo-base",
        "repository": True,
        "ask": "Find the ClassNotFound class here and tell me what it inherits from, please.",
        "says": ["ValueError"],
    },
    {
        "name": "repo-edit",
        "repository": True,
        "ask": "In modeline.py, change the default for max_lines from 5 to 12.",
        "then": "test \"$(tr -d ' \\n' < modeline.py | cksum)\" = '2213581376 726'",
    },
    # The third turn of a chat.
    {
        "name": "chat-fact",
        "before": ["My dog is called Biscotti.", "She turns four next week."],
        "ask": "write her name into a file called pet.txt",
        "then": "grep -qi biscotti pet.txt",
    },
    {
        "name": "chat-edit",
        "before": ["What's in printer.conf?", "ok thanks"],
        "files": {
            "printer.conf": "paper=A4\ncopies=1\nduplex=yes\n",
            "copier.conf": "paper=A3\ncopies=1\n",
        },
        "ask": "Set copies to 3 in that file.",
        "then": "test \"$(tr -d ' ' < printer.conf | grep . | sort | tr '\\n' ,)\" = "
        "copies=3,duplex=yes,paper=A4, && " + holds("copier.conf", "paper=A3", "copies=1"),
    },
    {
        "name": "chat-run",
        "before": ["hi", "Is there a file called tally.py here?"],
        "files": {"tally.py": "print(sum(n for n in range(900) if n % 7 == 3))\n"},
        "ask": "run it and give me the output",
        "says": [number("58,?179")],
    },
    {
        "name": "chat-person-zh",
        "before": ["我要找的同事叫邓雅琴。", "她上个月刚入职。"],
        "files": {"工位.csv": "姓名,工位号\n罗志强,2108\n邓雅琴,3562\n韩冰,1749\n"},
        "ask": "在 工位.csv 里查一下她的工位号",
        "says": [number(3562)],
    },
    {
        "name": "chat-switch-zh",
        "before": ["你好呀", "一年有几个季度？"],
        "files": {"行程.md": "# 行程\n\n目的地：青岛\n交通：高铁\n天数：4\n"},
        "ask": "对了，把行程.md 里的高铁改成飞机",
        "then": holds("行程.md", "# 行程", "目的地：青岛", "交通：飞机", "天数：4"),
    },
]
