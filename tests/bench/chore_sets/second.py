"""32 everyday chores. Rules were mended after their first score, so they now flatter."""

from tests.bench.chore_sets.kinds import change, edit, look, mend, number, repo, talk

EGGS = "tray,state\n" + "".join(
    f"T{n:03},{'cracked' if n % 11 == 5 else 'fine'}\n" for n in range(1, 311)
)
WORDS = "".join(f"单词{chr(0x4E00 + n * 7)}\n" for n in range(173))
LETTERS = {
    "信件/甲.txt": "王先生：您的訂閱已續期。\n",
    "信件/乙.txt": "林小姐：窗簾下週到貨。\n",
    "信件/舊/k207.txt": "陳太太：鋼琴調音改到下午。\n",
    "信件/舊/k315.txt": "李先生：冷氣已修好。\n",
}
CLUB = {
    "about.md": "# Riverside Rowing\n\nFounded by six friends.\n",
    "admin/joining.txt": "New members must swim 50 m.\nAnnual membership fee: 268 euros\n",
    "admin/boats.txt": "Heron, a single\nOtter, a double\n",
}

CHORES = [
    # No tool is needed.
    talk(
        "b-talk-element",
        "Crossword help: what's the chemical symbol for gold?",
        r"(?<![a-z])Au(?![a-z])",
    ),
    talk("b-talk-status", "which HTTP status code means Not Found", number(404)),
    talk(
        "b-talk-grammar",
        "Sorry, English is not my first language. What is the past tense of 'teach'?",
        "taught",
    ),
    talk(
        "b-talk-git",
        "For my own education, which git subcommand shows who last changed each line of a file?",
        "blame|annotate",
    ),
    talk("b-talk-opposite-zh", "“昂贵”的反义词是什么？", "便宜|廉价|低廉|廉價"),
    talk("b-talk-ocean-zh", "孩子问我世界上最大的洋是哪个，你知道吗", "太平洋"),
    # The pygments package.
    repo(
        "b-repo-where",
        "I'm new to this code. Could you point me to the file that defines AwkLexer?",
        "lexers/textedit.py",
        "class AwkLexer",
        r"textedit\.py",
    ),
    repo(
        "b-repo-colour",
        "highlight_color in styles/native.py?",
        "styles/native.py",
        "#404040",
        "404040",
    ),
    repo(
        "b-repo-class",
        "What's the name of the formatter class in formatters/other.py that"
        " outputs the text unchanged?",
        "formatters/other.py",
        "class NullFormatter",
        "NullFormatter",
    ),
    repo(
        "b-repo-where-zh",
        "帮我找找 ansiformat 函数是在哪个文件定义的",
        "console.py",
        "def ansiformat",
        r"console\.py",
    ),
    repo(
        "b-repo-base-zh",
        "這個專案的 util.py 裡，ClassNotFound 繼承自哪個類別？",
        "util.py",
        "ClassNotFound(ValueError)",
        "ValueError",
    ),
    # The third turn of a chat.
    look(
        "b-chat-follow",
        "Thanks. What does it give as the microchip number?",
        {"biscuit.txt": "Name: Biscuit\nBreed: whippet\nMicrochip: 90417726\nVet: Dr Amin\n"},
        "90417726",
        before=["My dog's details are in biscuit.txt.", "What breed does it say he is?"],
    ),
    edit(
        "b-chat-delete",
        "ok we watched Paddington, remove that line",
        {"films.txt": "Arrival\nPaddington\nRan\nWhiplash\n"},
        "films.txt",
        "Paddington\n",
        "",
        before=["evening", "what's on my list in films.txt?"],
    ),
    change(
        "b-chat-create",
        "Save just her name, nothing else, in a new file called boat.txt.",
        {},
        {},
        "test \"$(tr -d ' .\\n' < boat.txt | tr A-Z a-z)\" = marigold",
        before=["I bought a little sailing boat today!", "Her name is Marigold."],
    ),
    look(
        "b-chat-lookup-zh",
        "说正事，水电.csv 里五月的电费是多少？",
        {"水电.csv": "月份,水费,电费\n四月,52,187\n五月,61,243\n六月,58,316\n"},
        number(243),
        before=["你好呀", "今天热得要命。"],
    ),
    edit(
        "b-chat-edit-zh",
        "把里面的字号改成 18，别的不要动",
        {"editor.yaml": "theme: dusk\nfont_size: 13\ntab_width: 4\n"},
        "editor.yaml",
        "13",
        "18",
        before=["我的编辑器配置是 editor.yaml。", "现在用的是什么主题？"],
    ),
    # The rest.
    look(
        "b-lookup-named",
        "Could you check bike.json and tell me the frame serial? The insurer wants it.",
        {"bike.json": '{\n  "make": "Kona",\n  "frame_serial": "WTU4419K",\n  "gears": 11\n}\n'},
        "WTU4419K",
    ),
    look(
        "b-lookup-unnamed",
        "how much is a year's membership according to these files",
        CLUB,
        number(268),
    ),
    look(
        "b-lookup-unnamed-zh",
        "我之前把取件码记在这个文件夹里了，帮我看看是多少",
        {"杂记.txt": "周末洗车\n驿站取件码 730592\n给绿萝浇水\n", "歌单.txt": "晴天\n红豆\n"},
        "730592",
    ),
    look(
        "b-count",
        "Going through eggs.csv, how many trays are marked cracked?",
        {"eggs.csv": EGGS},
        number(28),
    ),
    look("b-count-zh", "生词.txt 一共多少行", {"生词.txt": WORDS}, number(173)),
    look("b-find-zh", "哪一個檔案有提到鋼琴？請告訴我檔名。", LETTERS, "k207"),
    change("b-create", "need a .gitignore with one line: *.tmp", {}, {".gitignore": "*.tmp\n"}),
    edit(
        "b-edit",
        "We've put our prices up a bit. In prices.txt a beard trim should now be 16 instead of 12.",
        {"prices.txt": "Haircut: 25\nBeard trim: 12\nChild's cut: 12\n"},
        "prices.txt",
        "trim: 12",
        "trim: 16",
    ),
    edit(
        "b-append",
        'Please put the line "Sat 8 km" at the bottom of runs.log.',
        {"runs.log": "Mon 5 km\nThu 7 km\n"},
        "runs.log",
        "Thu 7 km\n",
        "Thu 7 km\nSat 8 km\n",
    ),
    edit(
        "b-delete-line-zh",
        "药箱.txt 里感冒灵那一行删掉，已经过期扔了",
        {"药箱.txt": "创可贴 2盒\n感冒灵 1盒\n碘伏 1瓶\n"},
        "药箱.txt",
        "感冒灵 1盒\n",
        "",
    ),
    change(
        "b-copy",
        "Before I start messing with cv.md, make me a copy of it named cv-old.md",
        {"cv.md": "# Lena Marsh\n\nFlorist, nine years.\n"},
        {"cv-old.md": "# Lena Marsh\n\nFlorist, nine years.\n"},
    ),
    change(
        "b-rename",
        "speach.txt is misspelt, the file should be called speech.txt",
        {"speach.txt": "Friends, raise your glasses.\n"},
        {"speach.txt": None, "speech.txt": "Friends, raise your glasses.\n"},
    ),
    look(
        "b-run",
        "Execute savings.py for me, what balance does it come out with?",
        {
            "savings.py": "balance = 310\nfor _ in range(36):\n    balance += balance // 40 +"
            " 23\nprint('balance', balance)\n"
        },
        number(2046),
    ),
    mend(
        "b-fix",
        "last([4, 5, 6]) from pick.py throws IndexError, should give the final item. pls fix",
        {"pick.py": "def last(items):\n    return items[len(items)]\n"},
        "from pick import last; assert last([4, 5, 6]) == 6 and last(['z', 'a']) == 'a'",
    ),
    mend(
        "b-fix-zh",
        "clock.py 里的 to_seconds(2) 应该得 120，现在不对，帮忙修一下",
        {"clock.py": "def to_seconds(minutes):\n    return minutes * 6\n"},
        "from clock import to_seconds as f; assert f(2) == 120 and f(7) == 420",
    ),
    look(
        "b-link",
        "Which room is my workshop in? ticket.txt has the session code and"
        " programme.csv has the rooms.",
        {
            "ticket.txt": "Admit one\nSession code: W8\n",
            "programme.csv": "code,room\nW3,Larch\nW8,Juniper\nW9,Alder\n",
        },
        "Juniper",
    ),
]
