"""Look things up in Wikipedia, in any language."""

from typing import Any

import regex

from react import Tool, ToolError, tool
from react.prompting.templates import say

from .web import Service, required, shortened

MAX_CHARACTERS = 1200
_QUERY = {"action": "query", "format": "json", "formatversion": 2}
_INTRODUCTIONS = {"prop": "extracts|pageprops", "exintro": 1, "explaintext": 1, "redirects": 1}
_SCRIPTS = {"ja": r"[\p{Hiragana}\p{Katakana}]", "ko": r"\p{Hangul}", "zh": r"\p{Han}", "ru": r"\p{Cyrillic}"}


def wikipedia_tool(language: str | None = None, *, base_url: str | None = None) -> Tool:
    """Make `wikipedia`. Its `language` is the default edition; without one, the query's script decides."""
    edition = language
    advice = {429: "wikipedia.rate_limit"}
    service = Service(
        "Wikipedia", base_url, "REACT_WIKIPEDIA_URL", "https://{language}.wikipedia.org", advice
    )

    def ask(language: str, part: str, params: dict[str, Any]) -> dict[str, dict[str, Any]]:
        with service.get("/w/api.php", _QUERY | params, language) as reply:
            if "error" in reply:
                raise ToolError(say("wikipedia.refused", reason=shortened(reply["error"]["info"], 200)))
            return {page["title"]: page for page in reply["query"][part]}

    @tool(read_only=True)
    def wikipedia(query: str, language: str | None = None) -> str:
        """Search Wikipedia and read the start of the best article.

        Args:
            query: The name of one person, place or thing.
            language: A two-letter code. Usually left out.
        """
        query = required(query, "query")
        code = _edition(language or edition, query)
        titles = list(ask(code, "search", {"list": "search", "srsearch": query, "srlimit": 6}))
        if not titles:
            raise ToolError(say("wikipedia.no_article", query=repr(query)))
        best = query if query in titles else titles[0]
        others = "; ".join(title for title in titles if title != best)
        page = next(iter(ask(code, "pages", _INTRODUCTIONS | {"titles": best}).values()), {})
        if "disambiguation" in page.get("pageprops", {}):
            text = say("wikipedia.several_meanings")
        else:
            text = shortened(page.get("extract") or say("wikipedia.no_introduction"), MAX_CHARACTERS)
        return f"{page.get('title', best)}: {text}" + (
            "\n" + say("wikipedia.others", titles=others) if others else ""
        )

    return wikipedia


def _edition(language: str | None, query: str) -> str:
    if not language:
        return next((code for code, script in _SCRIPTS.items() if regex.search(script, query)), "en")
    # The code becomes part of a host name. A region or script, as in zh-CN, is no edition of its own.
    code = regex.sub(r"[-_](?:[a-z]{2}|han[st])$", "", language.strip().lower())
    if not regex.fullmatch(r"[a-z]{2,3}(?:-[a-z]{3,9}){0,2}|simple", code):
        raise ToolError(say("wikipedia.not_a_language", language=repr(language)))
    return code


wikipedia = wikipedia_tool()
