"""One card of each kind with made-up content, for `ollark feishu preview`."""

from chat.core.approvals import Approval
from chat.core.events import ToolChanged
from chat.feishu.cards.approval_cards import ApprovalCards
from chat.feishu.cards.factory import CardFactory
from chat.feishu.cards.reply_layout import CardStart, ReplyLayout, ReplySnapshot
from chat.feishu.cards.templates import Card
from sessions.messages import ToolCall
from tools.results import Permission, Phrase, ToolResult


def sample_cards(cards: CardFactory) -> dict[str, Card]:
    result = ToolResult("", Phrase("card.sample_summary"), output="README.md\nnotes.md")
    call = ToolChanged(
        ToolCall("1", "list_files", {}), "output-available", result.summary, result=result
    )
    answer, reasoning = cards.label("card.sample_answer"), cards.label("card.sample_reasoning")
    reply = ReplySnapshot(
        "qwen3:4b", "complete", answer, reasoning, calls=(call,), session="a3f9c2"
    )
    question, always = Phrase("card.sample_question"), Phrase("card.sample_always")
    approval = Approval("run_command", Permission(question, "git push", always=always))
    asking = ApprovalCards(cards, approval)
    return {
        "response-card": ReplyLayout(cards, reply, CardStart()).render().card,
        "permission-card": asking.question(),
        "permission-card-static": asking.static_question(),
        "notification-card": cards.notification("card.task_done", "green", "make test"),
    }
