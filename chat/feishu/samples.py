"""One card of each kind with made-up content, for `ollark feishu preview`."""

from datetime import datetime

from chat.approvals import Approval
from chat.events import ToolChanged
from chat.feishu.cards import Cards
from chat.feishu.pages import Layout, Snapshot, Start
from chat.feishu.template import Card
from sessions.messages import ToolCall
from tools.results import Permission, Phrase, ToolResult


def sample_cards(cards: Cards) -> dict[str, Card]:
    result = ToolResult("", Phrase("card.sample_summary"), output="README.md\nnotes.md")
    call = ToolChanged(
        ToolCall("1", "list_files", {}), "output-available", result.summary, result=result
    )
    answer, reasoning = cards.say("card.sample_answer"), cards.say("card.sample_reasoning")
    reply = Snapshot("qwen3:4b", "complete", answer, reasoning, calls=(call,))
    question, always = Phrase("card.sample_question"), Phrase("card.sample_always")
    approval = Approval("run_command", Permission(question, "git push", always=always))
    return {
        "response-card": Layout(cards, reply, Start()).page().card,
        "permission-card": cards.question(approval, datetime.now()),
        "permission-card-static": cards.static_question(approval, datetime.now()),
        "notification-card": cards.notification("card.task_done", "green", "make test"),
    }
