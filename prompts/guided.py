"""What a model reads when it is guided through its steps. Rescore after any change."""

from collections.abc import Sequence

GENERAL, LOOK_UP, MODIFY = "general", "look_up_local", "modify_files"
_EXAMPLES = {
    "Thanks!": GENERAL,
    "What is in this folder?": LOOK_UP,
    "Correct the title in the report": MODIFY,
    "How do I sort a list in Java?": GENERAL,
    "我们用的是哪个框架？": LOOK_UP,
    "写一段冒泡排序的代码": GENERAL,
    "把结果存下来": MODIFY,
    "Where is the login handled?": LOOK_UP,
    "Why is the sky blue?": GENERAL,
    "Did the build succeed?": LOOK_UP,
    "Suggest a name for a cat": GENERAL,
    "把这句话改得正式一点": GENERAL,
    "企鹅生活在哪里？": GENERAL,
}
# Shorter than the definitions, and with no parameter that can be left out, as a small model fills
# in every one that it is shown.
SIGNATURES = {
    "read_file": "read_file(path): Read a file.",
    "search_files": "search_files(pattern): Find and count one word in all files. "
    "An empty pattern lists the files with their sizes.",
    "write_file": "write_file(path, content): Create a new file.",
    "edit_file": "edit_file(path, old_text, new_text): Replace text in a file. "
    "An empty new_text deletes it.",
    "append_file": "append_file(path, text): Add a line to the end of a file.",
    "run_command": "run_command(command): Run a shell command in the working folder: "
    "a program, or mv, cp, rm, mkdir, wc, tail and so on.",
    "list_tasks": "list_tasks(): Show background jobs and free disk space.",
    "fetch_url": "fetch_url(url): Get a web page.",
}
WHICH_KIND = 'Kind of "{text}"?'
_OTHERWISE = "Unless you are asked for a kind or a step, reply in plain words."
WHICH_SOURCE = (
    "Where is the answer to this found: in an encyclopedia, or in my files? Reply in JSON."
)
TOTAL = "In all, the search found {total}."
WHICH_TOOL = 'Which tool is made for exactly this: "{text}"? Reply in JSON, with "none" if none is.'
DOES_TOOL_FIT = (
    'Request: "{text}"\nTool: {tool}\nIs this tool made for exactly this request? Reply in JSON.'
)
DIAGNOSE = "First say in one sentence what is wrong. Then write the corrected line."
IS_DONE = 'Has "{text}" been done now? Reply in JSON.'
IS_KNOWN = 'Does the above give the answer to "{text}"? Reply in JSON.'
MY_MESSAGE = 'My message is: "{text}"'
NEXT_STEP = 'Next step, as JSON {"name": tool, "arguments": {...}}:'
CALL_OR_ANSWER = (
    'If you need a tool, reply only with JSON {"name": tool, "arguments": {...}}. If not, answer.'
)
RESULT = "Result of {tool}:\n{content}"
# By the language of the message: a small model replies in the language that it read last.
REPLY = {"": "", "zh-Hans": "（请用中文回答）", "zh-Hant": "（請用繁體中文回答）"}
IN_ENGLISH = "Reply in English."
CHAT = {
    "": "Good. Now just reply to my message: {text}",
    "zh-Hans": "好。现在直接回复我的消息：{text}\n请用中文。",
    "zh-Hant": "好。現在直接回覆我的訊息：{text}\n請用繁體中文。",
}
ANSWER = {
    "": "From the above, answer briefly in plain words: {text}",
    "zh-Hans": "根据以上内容，用中文简短回答：{text}",
    "zh-Hant": "根據以上內容，用繁體中文簡短回答：{text}",
}
COMBINE = {
    "": "Link what these files say, then give the final answer. "
    "Look up any number or code that stands for something: {text}",
    "zh-Hans": "先看一个文件怎么说，再到另一个文件找到对应的那一行，最后用中文给出答案：{text}",
    "zh-Hant": "先看一個檔案怎麼說，再到另一個檔案找到對應的那一行，最後用繁體中文給出答案：{text}",
}
REPORT = {
    "": "Now say in one sentence what you did.",
    "zh-Hans": "现在用一句中文说明你做了什么。",
    "zh-Hant": "現在用一句繁體中文說明你做了什麼。",
}
CONFIRM = {
    "": "Now tell me in a few words that you will remember it.",
    "zh-Hans": "现在用几个字告诉我，你已经记住了。",
    "zh-Hant": "現在用幾個繁體字告訴我，你已經記住了。",
}
ADMIT = {
    "": "The change was not made. Say so in one sentence, and why.",
    "zh-Hans": "这件事没有做成。请用一句中文说明这一点和原因。",
    "zh-Hant": "這件事沒有做成。請用一句繁體中文說明這一點和原因。",
}
ADMIT_NOT_RUN = {
    "": "The run did not succeed. Say so, and give the error. Do not guess its output.",
    "zh-Hans": "运行没有成功。请用中文说明，并给出错误信息，不要猜测输出。",
    "zh-Hant": "執行沒有成功。請用繁體中文說明，並給出錯誤訊息，不要猜測輸出。",
}


def tool_guide(
    built_in: Sequence[str], others: Sequence[str], answer: str, *, with_kinds: bool
) -> str:
    """Follows the system prompt. The `others` vary, so they come last, after what is cached."""
    last = f"{answer}(): Reply to the user, as soon as you know enough or the job is done."
    task = "When asked for the kind of a message, choose as in these examples."
    examples = (f'"{text}" {{"kind": "{kind}"}}' for text, kind in _EXAMPLES.items())
    kinds = ["", task, *examples, "", _OTHERWISE] if with_kinds else []
    more = ["", "More tools:", *others] if others else []
    return "\n".join(["Tools:", *built_in, last, *kinds, *more])
