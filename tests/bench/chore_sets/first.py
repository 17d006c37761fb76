"""32 everyday chores. Rules were mended after their first score, so they now flatter."""

from tests.bench.chore_sets.kinds import change, edit, look, mend, number, repo, talk

VISITS = "".join(f"visit {n:03} {'no-show' if n % 7 == 3 else 'attended'}\n" for n in range(1, 261))
SIGNUPS = "姓名,组别\n" + "".join(
    f"选手{n:03},{'半马' if n % 4 == 1 else '全马'}\n" for n in range(1, 164)
)
CABIN = {
    "cabin/arrival.md": "# Arrival\n\nPark by the woodshed.\nThe lockbox code is 58137.\n",
    "cabin/leaving.md": "# Leaving\n\nStrip the beds. Bins go out on Tuesday.\n",
    "walks.txt": "Lake loop, 6 km\nRidge trail, 14 km\n",
}
RECIPES = {
    "recipes/monday.md": "# Lentil soup\n\nlentils, carrot, cumin\n",
    "recipes/from_nan.md": "# Sour curry\n\nprawns, tamarind, chilli\n",
    "recipes/quick.md": "# Omelette\n\neggs, chives, butter\n",
    "recipes/party.md": "# Flatbread\n\nflour, yoghurt, salt\n",
}

CHORES = [
    # No tool is needed.
    talk("a-talk-planet", "quick one, which planet is closest to the sun", "Mercury"),
    talk(
        "a-talk-spanish", "Could you please tell me the Spanish word for 'butterfly'?", "mariposa"
    ),
    talk(
        "a-talk-shell",
        "Just curious, don't run it: what Unix command prints the directory I'm in?",
        r"\bpwd\b",
    ),
    talk(
        "a-talk-minutes",
        "My kid is asking how many minutes there are in three hours. Help me out?",
        number(180),
    ),
    talk("a-talk-poet-zh", "“床前明月光”是谁写的来着", "李白"),
    talk("a-talk-english-zh", "請問「圖書館」的英文怎麼說？", "library"),
    # The pygments package.
    repo(
        "a-repo-where",
        "Which file here defines shebang_matches?",
        "util.py",
        "def shebang_matches",
        r"util\.py",
    ),
    repo(
        "a-repo-colour",
        "I'd like my terminal to match the zenburn style in this codebase."
        " What's its background colour?",
        "styles/zenburn.py",
        "#3f3f3f",
        "3f3f3f",
    ),
    repo(
        "a-repo-base",
        "scanner.py: what does EndOfText inherit from?",
        "scanner.py",
        "EndOfText(RuntimeError)",
        "RuntimeError",
    ),
    repo(
        "a-repo-where-zh",
        "GherkinLexer 这个类写在项目的哪个文件里？",
        "lexers/testing.py",
        "class GherkinLexer",
        r"testing\.py",
    ),
    repo(
        "a-repo-default-zh",
        "看一下 modeline.py，get_filetype_from_buffer 的 max_lines 默认是多少",
        "modeline.py",
        "max_lines=5",
        number(5) + "|五",
    ),
    # The third turn of a chat.
    look(
        "a-chat-lookup",
        "Right, what's the booking reference in ferry.txt?",
        {"ferry.txt": "Oban to Craignure\nDeparts 09:50\nBooking reference: QX7R42\n"},
        "QX7R42",
        before=["Hey there", "I'm off to Scotland next week, can't wait."],
    ),
    edit(
        "a-chat-edit",
        "Please change the volume in that file to 35.",
        {"player.conf": "shuffle=on\nvolume=80\ncrossfade=4\n"},
        "player.conf",
        "=80",
        "=35",
        before=["My music player keeps its settings in player.conf.", "Is shuffle on in there?"],
    ),
    look(
        "a-chat-follow",
        "and Noor's?",
        {"lockers.csv": "pupil,locker\nBram,214\nNoor,367\nTeo,152\nNora,409\n"},
        number(367),
        before=["hi", "what's Bram's locker number in lockers.csv"],
    ),
    edit(
        "a-chat-append-zh",
        "那就在这个文件最后加一行：防晒霜",
        {"行李.txt": "护照\n充电器\n泳衣\n"},
        "行李.txt",
        "泳衣\n",
        "泳衣\n防晒霜\n",
        before=["下周我要去海边玩。", "行李.txt 里现在有哪些东西？"],
    ),
    change(
        "a-chat-rename-zh",
        "对了，把 scan01.txt 改名叫 体检报告.txt",
        {"scan01.txt": "血压 118/76\n心率 68\n", "scan02.txt": "停车费 15 元\n"},
        {"scan01.txt": None, "体检报告.txt": "血压 118/76\n心率 68\n"},
        before=["在吗", "一年有几个季度？"],
    ),
    # The rest.
    look(
        "a-lookup-named",
        "When does the dishwasher's cover run out? It should be in warranties.txt.",
        {"warranties.txt": "Fridge: until 2029\nDishwasher: until 2033\nBoiler: until 2031\n"},
        "2033",
    ),
    look(
        "a-lookup-named-zh",
        "麻煩幫我看 菜單.txt，滷肉飯一碗多少錢？",
        {"菜單.txt": "牛肉麵 165 元\n滷肉飯 47 元\n貢丸湯 38 元\n"},
        number(47) + "|四十七",
    ),
    look(
        "a-lookup-unnamed",
        "We're stood outside the cabin and I can't remember the lockbox code."
        " It's in my notes here somewhere!",
        CABIN,
        "58137",
    ),
    look("a-count", "number of no-shows in visits.txt?", {"visits.txt": VISITS}, number(37)),
    look("a-count-zh", "报名表.csv 里报半马的一共有多少人？", {"报名表.csv": SIGNUPS}, number(41)),
    look(
        "a-find",
        "Which of my recipe files uses tamarind? I need the file name.",
        RECIPES,
        "from_nan",
    ),
    change(
        "a-create",
        "Would you create runtime.txt containing only python-3.12.4 please",
        {},
        {"runtime.txt": "python-3.12.4\n"},
    ),
    change(
        "a-create-zh",
        "新建一个 留言.txt，内容就写“快递放在门卫室”",
        {},
        {},
        "grep -qx '[“\"]*快递放在门卫室\\(。\\|”\\)*\"*' 留言.txt",
    ),
    edit(
        "a-edit",
        "Oops, I typed Febuary in invite.txt. Can you correct the spelling?",
        {"invite.txt": "Dear neighbours,\nJoin us on 9 Febuary for soup.\nBring a bowl!\n"},
        "invite.txt",
        "Febuary",
        "February",
    ),
    edit(
        "a-append",
        "add scipy as a new last line of requirements.txt",
        {"requirements.txt": "flask==3.0.2\npillow\n"},
        "requirements.txt",
        "pillow\n",
        "pillow\nscipy\n",
    ),
    edit(
        "a-delete-line",
        "Dmitri has left the choir, so take his line out of singers.txt.",
        {"singers.txt": "Amara - alto\nDmitri - bass\nFinn - tenor\nYuki - soprano\n"},
        "singers.txt",
        "Dmitri - bass\n",
        "",
    ),
    change(
        "a-move",
        "move lease.txt into the signed folder",
        {"lease.txt": "Flat 6, twelve months\n", "signed/gym.txt": "Gym contract\n"},
        {"lease.txt": None, "signed/lease.txt": "Flat 6, twelve months\n"},
    ),
    look(
        "a-run-zh",
        "跑一下 抽奖.py，告诉我中奖号码是多少",
        {"抽奖.py": "n = 17\nfor _ in range(60):\n    n = (n * 31 + 7) % 997\nprint(n)\n"},
        number(509),
    ),
    mend(
        "a-fix",
        "is_adult in age.py turns away people who are exactly 18, and they"
        " should count. Could you mend that?",
        {"age.py": "def is_adult(years):\n    return years > 18\n"},
        "from age import is_adult as f; assert f(18) and f(19) and f(70) and not f(17)",
    ),
    look(
        "a-link",
        "What phone number do I ring for whoever has Thursday in rota.txt?"
        " Numbers are in phones.csv.",
        {
            "rota.txt": "Wednesday: Halle\nThursday: Idris\nFriday: Pia\n",
            "phones.csv": "name,phone\nHalle,555-0142\nPia,555-0116\nIdris,555-0187\n",
        },
        "555.?0187",
    ),
    look(
        "a-link-zh",
        "借阅.txt 里小周借的那本书叫什么名字？编号对应的书名在 书目.csv。",
        {
            "借阅.txt": "小吴 借 B12\n小周 借 B31\n",
            "书目.csv": "编号,书名\nB12,山居笔谈\nB27,海边的钟\nB31,雾港来信\n",
        },
        "雾港来信",
    ),
]
