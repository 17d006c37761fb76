"""Which parts of a reply are open. Pure, and the same for the terminal and the card."""

from chat.core.reply import ReasoningPart, ToolPart

REASONING_LINGERS = 1.0  # seconds
IN_PROGRESS = ("input-streaming", "input-available", "approval-requested", "approval-responded")


def is_open(
    part: ReasoningPart | ToolPart,
    now: float,
    *,
    opened_by_user: bool = False,
    screen_full: bool = False,
) -> bool:
    if opened_by_user:
        return True
    if isinstance(part, ToolPart):
        return part.latest.state in IN_PROGRESS
    return part.ended is None or (now < part.ended + REASONING_LINGERS and not screen_full)
