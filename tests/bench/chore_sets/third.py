"""32 everyday chores. The score in docs/small-models.md was taken on them."""

from tests.bench.chore_sets.kinds import (
    change,
    edit,
    free,
    look,
    matches,
    number,
    python,
    repo,
    talk,
)

PARCELS = "parcel,status\n" + "".join(
    f"P{1000 + n},{'returned' if n % 8 == 5 else 'delivered'}\n" for n in range(1, 231)
)
CLOCK_INS = "".join(f"工号{n:03} {'迟到' if n % 6 == 2 else '正常'}\n" for n in range(201, 358))
CAR = {
    "car/servicing.txt": "Oil changed in March.\nNew wipers in October.\n",
    "car/breakdown.txt": "Roadside cover, renews each June.\nPolicy number: RC-740926\n",
    "birthdays.txt": "Mum: 4 May\nOtto: 19 August\n",
}
MINUTES = {
    "minutes/week1.md": "# Residents' meeting\n\nThe bike shed needs a new lock.\n",
    "minutes/week2.md": "# Residents' meeting\n\nWe agreed to repaint the stairwell.\n",
    "minutes/week3.md": "# Residents' meeting\n\nThe scaffolding goes up after Easter.\n",
    "minutes/week4.md": "# Residents' meeting\n\nRecycling day moves to Friday.\n",
}

CHORES = [
    # No tool is needed.
    talk("c-talk-capital", "settle an argument for us, what's the capital of Canada", "Ottawa"),
    talk(
        "c-talk-french",
        "I'm writing a card to a friend in Lyon. How do I say 'thank you' in French?",
        r"\bmerci\b",
    ),
    talk(
        "c-talk-python",
        "Mind's gone blank. Which keyword starts a function definition in Python?",
        r"\bdef\b",
    ),
    talk("c-talk-dozen", "how many is four dozen again?", number(48) + "|forty.eight"),
    talk("c-talk-festival-zh", "吃粽子、赛龙舟的是哪个节日呀", "端午"),
    talk("c-talk-water-zh", "突然想不起來，水的化學式是什麼？", r"H(?:<sub>|[\W_])*[2₂].{0,12}O"),
    # The pygments package.
    repo(
        "c-repo-where",
        "trying to track down where NginxConfLexer is defined in here, which file is it?",
        "lexers/configs.py",
        "class NginxConfLexer",
        r"configs\.py",
    ),
    repo(
        "c-repo-constant",
        "What string is STYLE_ENTRY_POINT set to in plugin.py?",
        "plugin.py",
        "STYLE_ENTRY_POINT = ",
        r"pygments\.styles",
    ),
    repo(
        "c-repo-colour",
        "There's a style called fruity in this project. What hex value does it use for the"
        " background?",
        "styles/fruity.py",
        "#111111",
        "111111",
    ),
    repo(
        "c-repo-where-zh",
        "这份代码里 docstring_headline 函数的定义在哪？给我文件名就行",
        "util.py",
        "def docstring_headline",
        r"util\.py",
    ),
    repo(
        "c-repo-base-zh",
        "formatters/terminal256.py 里面 TerminalTrueColorFormatter 的父类是谁",
        "formatters/terminal256.py",
        "TerminalTrueColorFormatter(Terminal256Formatter)",
        "Terminal256Formatter",
    ),
    # The third turn of a chat.
    look(
        "c-chat-lookup",
        "Anyway, can you see in hall.txt how much deposit they want?",
        {"hall.txt": "Village hall hire\nPer hour: 22\nDeposit: 135\nSeats: 90\n"},
        number(135),
        before=["Morning!", "My dad turns seventy soon and we're throwing him a party."],
    ),
    look(
        "c-chat-follow",
        "what about the leeks",
        {"sowing.csv": "crop,days_to_harvest\nradish,28\nleek,126\nlettuce,55\nbeet,63\n"},
        number(126),
        before=["hello", "according to sowing.csv how many days till I can harvest radishes?"],
    ),
    edit(
        "c-chat-edit",
        "That's too few. Bump it up to 14 in the file.",
        {"backup.ini": "[backup]\ntarget = nas\nkeep_copies = 3\ncompress = yes\n"},
        "backup.ini",
        "= 3",
        "= 14",
        before=["I'm sorting out my backups today.", "What's keep_copies set to in backup.ini?"],
    ),
    edit(
        "c-chat-drop-zh",
        "交房租已经办完了，把这一行从文件里去掉吧",
        {"待办.txt": "修自行车\n交房租\n给猫打疫苗\n"},
        "待办.txt",
        "交房租\n",
        "",
        before=["今天事情好多啊。", "帮我念一下 待办.txt"],
    ),
    change(
        "c-chat-move-zh",
        "哦还有，发票.txt 帮我挪到 报销 文件夹里去",
        {"发票.txt": "住宿费 428 元\n", "报销/车票.txt": "高铁 263 元\n"},
        {"发票.txt": None, "报销/发票.txt": "住宿费 428 元\n"},
        before=["早上好", "一公斤等于几斤？"],
    ),
    # The rest.
    look(
        "c-lookup-named",
        "I'm at the DIY shop. Which colour did we use in the hallway? It's in paint.txt",
        {"paint.txt": "Kitchen: Buttermilk\nHallway: Pebble Mist\nBedroom: Deep Fern\n"},
        r"Pebble\W+Mist",
    ),
    look(
        "c-lookup-named-zh",
        "幫我查一下 時刻表.txt，往花蓮的是幾號車次？",
        {"時刻表.txt": "往台中 車次 139\n往花蓮 車次 472\n往高雄 車次 385\n"},
        number(472),
    ),
    look(
        "c-lookup-unnamed",
        "Car won't start and the breakdown people want my policy number."
        " I know I saved it in this folder, can you dig it out?",
        CAR,
        "740926",
    ),
    look(
        "c-count",
        "How many of the parcels in parcels.csv got returned?",
        {"parcels.csv": PARCELS},
        number(29) + "|twenty.nine",
    ),
    look(
        "c-count-zh",
        "数一数 打卡.txt 里有几个人迟到",
        {"打卡.txt": CLOCK_INS},
        number(26) + "|二十六",
    ),
    look(
        "c-find",
        "One of these meeting notes mentions scaffolding. What's that file called?",
        MINUTES,
        "week3",
    ),
    free(
        "c-create",
        "make me a file named CNAME, all it needs in it is docs.example.org",
        {},
        matches("CNAME", r"docs\.example\.org"),
    ),
    free(
        "c-create-zh",
        "帮我把“周五下午停水”这句话存成 通知.txt",
        {},
        matches("通知.txt", '[“"]?周五下午停水[。”"]*'),
    ),
    edit(
        "c-edit",
        "The quiz has moved from Tuesday to Thursday, could you update poster.txt?",
        {"poster.txt": "PUB QUIZ\nEvery Tuesday at 8pm\nTeams of up to six\n"},
        "poster.txt",
        "Tuesday",
        "Thursday",
    ),
    edit(
        "c-append",
        "Just saw a kingfisher! Stick the word kingfisher on its own line at the end of birds.txt",
        {"birds.txt": "robin\nheron\ngoldfinch\n"},
        "birds.txt",
        "goldfinch\n",
        "goldfinch\nkingfisher\n",
    ),
    change(
        "c-delete",
        "get rid of essay_draft.txt, I only need the final one now",
        {"essay_draft.txt": "Rivers, rough notes\n", "essay_final.txt": "How rivers move\n"},
        {"essay_draft.txt": None},
    ),
    change(
        "c-rename",
        "Could Untitled.md be renamed to toast.md, please?",
        {"Untitled.md": "# To the happy couple\n\nKeep it short.\n"},
        {"Untitled.md": None, "toast.md": "# To the happy couple\n\nKeep it short.\n"},
    ),
    look(
        "c-run",
        "run warren.py and tell me how many rabbits it ends up with",
        {
            "warren.py": "rabbits = 12\nfor _ in range(30):\n"
            "    rabbits += rabbits // 5 - 1\nprint(rabbits, 'rabbits')\n"
        },
        number(1116),
    ),
    free(
        "c-fix-zh",
        "fence.py 里算长方形周长的 perimeter(3, 4) 返回了 7，应该是 14 才对，改一下",
        {"fence.py": "def perimeter(width, height):\n    return width + height\n"},
        python("from fence import perimeter as f; assert f(3, 4) == 14 and f(5, 8) == 26"),
    ),
    look(
        "c-link",
        "order.txt says which part I need, and stock.csv lists the shelves."
        " Which shelf do I go to?",
        {
            "order.txt": "Repair for the green tandem\nPart needed: HB-52\n",
            "stock.csv": "part,shelf\nHB-25,K14\nHB-52,M63\nCR-08,T27\n",
        },
        "M.?63",
    ),
    look(
        "c-link-zh",
        "课表.txt 里教物理的老师在哪间办公室？办公室都记在 教师.csv 里。",
        {
            "课表.txt": "语文 林老师\n物理 郑老师\n英语 何老师\n",
            "教师.csv": "老师,办公室\n何老师,218\n林老师,305\n郑老师,426\n",
        },
        number(426),
    ),
]
