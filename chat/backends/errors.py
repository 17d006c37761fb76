"""Turns a server's refusal into one line with the next step."""

import re

from chat.backends.address import Address
from chat.backends.base import BadToolCall, Overflow, StreamCut, UnknownModel
from chat.text.catalogue import Problem
from chat.text.escaping import one_line
from tools.util.patterns import lazy_compile

MAX_DETAIL_LENGTH = 240

# Wordings differ by server and version. Go's "context deadline exceeded" is no overflow.
_OVERFLOW = lazy_compile(
    r"(exceed|longer than|greater than|maximum|overflow).{0,80}context.(length|size|window)"
    r"|context.(length|size|window).{0,30}exceed|(prompt|input) (is )?too long"
    r"|range of input length should be|exceeded model token limit",
    re.IGNORECASE,
)
_BAD_CALL = lazy_compile(
    r"pars\w+.{0,30}tool.?call|tool.?call.{0,30}pars|XML syntax error|Failed to parse input at",
    re.IGNORECASE,
)
_NO_MEMORY = lazy_compile(r"more system memory|out of memory|(unable|failed) to allocate", re.I)
_NO_TOOLS = lazy_compile(r"does not support tools|enable-auto-tool-choice|requires --jinja")
_NO_MODEL = lazy_compile(r"model.*(not found|not exist)|invalid model name", re.IGNORECASE)
_LOAD_FAILED = lazy_compile(r"\btensor\b|(loading|to load) model", re.IGNORECASE)
_NO_REASONING = lazy_compile(
    r"missing.{0,3}reasoning_content|reasoning_content.*(missing|passed back)", re.I
)


class NoTools(Problem):
    """The server takes no tools for this model."""


class NeedsReasoning(Problem):
    """The server wants `reasoning_content` with every earlier call."""


def brief(text: str) -> str:
    """Outside text as part of one of our sentences."""
    line = one_line(text[: MAX_DETAIL_LENGTH * 8]).rstrip(".")
    return line if len(line) <= MAX_DETAIL_LENGTH else f"{line[:MAX_DETAIL_LENGTH]}…"


def refusal(address: Address, model: str, status: int, error: str, sign_in: str = "") -> Problem:
    """`status` is 200 for an error in mid-stream. `error` is empty if none came as JSON."""
    detail = brief(error) or f"HTTP {status}"
    values = {"url": address.url, "model": brief(model), "detail": detail}
    if _BAD_CALL.search(detail):
        return BadToolCall("backend.bad_tool_call", **values)
    if _OVERFLOW.search(detail):
        return Overflow("backend.overflow", **values)
    if _NO_TOOLS.search(detail):
        return NoTools("backend.refused", **values)
    if _NO_REASONING.search(detail):
        return NeedsReasoning("backend.refused", **values)
    if "Unexpected endpoint" in detail:  # LM Studio's 404, which comes with the status 200
        status = 404
    if "repeat limit" in detail:
        return StreamCut("backend.cut", **values)
    if _NO_MEMORY.search(detail):
        return Problem("backend.no_memory", **values)
    if model and _NO_MODEL.search(detail) and not _LOAD_FAILED.search(detail):
        key = "backend.unlisted_model" if address.is_openai else "backend.unknown_model"
        return UnknownModel(key, **values)
    match status:
        case 200:
            key = "backend.failed_midway"
        case 401 if sign_in:
            return Problem("backend.sign_in", link=one_line(sign_in), **values)
        case 401:
            key = "backend.unauthorized"
        case 403:
            key = "backend.forbidden"
        case 404 | 405:
            key = "backend.wrong_server"
        case 407:
            key = "backend.proxy_login"
        case 429 | 503:
            key = "backend.busy"
        case 502 | 504:
            key = "backend.gateway"
        case _:
            key = "backend.refused" if status < 500 else "backend.server_error"
    return Problem(key, **values)
