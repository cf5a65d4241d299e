"""Search the web through a SearXNG server."""

from typing import Any

from react import Tool, ToolError, tool
from react.prompting.templates import say

from .web import Service, required, shortened


def search_tool(base_url: str | None = None, *, max_results: int = 5) -> Tool:
    """Make `web_search` for the SearXNG server at `base_url`."""
    advice = {403: "search.no_json"}
    service = Service("SearXNG", base_url, "REACT_SEARXNG_URL", advice=advice)

    @tool(read_only=True)
    def web_search(query: str) -> str:
        """Search the web. Gives the title, address and an excerpt of the best pages."""
        with service.get("/search", {"q": required(query, "query"), "format": "json"}) as reply:
            lines = [
                *filter(None, map(_direct_answer, reply.get("answers", [])[:1])),
                *(f"{rank}. {_hit(page)}" for rank, page in enumerate(reply["results"][:max_results], 1)),
            ]
            if not lines and reply.get("unresponsive_engines"):
                raise ToolError(say("search.engines_silent"))
        return "\n".join(lines) or say("search.nothing")

    return web_search


def _direct_answer(answer: str | dict[str, Any]) -> str:
    """Older servers give a string, and newer ones an object."""
    return shortened(answer if isinstance(answer, str) else answer.get("answer", ""), 300)


def _hit(page: dict[str, Any]) -> str:
    title, excerpt = shortened(page.get("title") or "", 120), shortened(page.get("content") or "", 300)
    return f"{title} ({shortened(page['url'], 300)})" + (f"\n{excerpt}" if excerpt else "")


web_search = search_tool()
