"""The web_search tool, on SearXNG, Ollama's search or Bocha."""

from typing import Any

from tools.arguments import schemas
from tools.arguments.signature import bad_arguments
from tools.context import ToolContext
from tools.plans import CallPlan, Tool
from tools.results import Phrase
from tools.util.search_service import KEY_VARIABLES, SearchService

NAME = "web_search"
MAX_QUERY = 400  # characters
_DEFINITION = schemas.definition(
    NAME,
    "Search the web for news and current facts.",
    {"properties": {"query": {"type": "string"}}, "required": ["query"]},
)


def what_is_missing(service: SearchService) -> Phrase | None:
    if not service.address:
        return Phrase("web.needs_url")
    if service.service in KEY_VARIABLES and not service.key:
        return Phrase("web.needs_key", {"variable": KEY_VARIABLES[service.service]})
    return None


def search_tool(context: ToolContext, service: SearchService) -> Tool:
    def plan(arguments: dict[str, Any]) -> CallPlan:
        from tools.builtin.web_results import plan_search  # its libraries take 0.1 s to load

        query = arguments.get("query")
        if not (isinstance(query, str) and query.strip() and len(query) <= MAX_QUERY):
            raise bad_arguments(NAME, [f"query: 1 to {MAX_QUERY} characters"], ["query"])
        # Masked, so that what is sent is what the approval shows.
        return plan_search(service, " ".join(context.mask(query).split()))

    return Tool(NAME, "built-in", _DEFINITION, plan)
