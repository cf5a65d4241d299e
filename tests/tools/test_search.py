import pytest

from react import ToolError
from react.tools import search_tool, web_search


def test_the_first_results(services):
    assert search_tool(services.url, max_results=2)("茶 &format=html").splitlines() == [
        "1. Page 0 (https://example.org/0)",
        "茶 &format=html",
        "2. Page 1 (https://example.org/1)",
        "茶 &format=html",
    ]


@pytest.mark.parametrize("answer", ["42", {"answer": "42"}])
def test_a_direct_answer_comes_first(services, answer):
    services.always(200, {"answers": [answer], "results": [{"title": "T", "url": "u", "content": None}]})
    assert web_search("6 times 7") == "42\n1. T (u)"


def test_no_results_is_told_apart_from_failed_engines(services):
    services.always(200, {"results": [], "unresponsive_engines": []})
    assert web_search("xyzzy").startswith("No results.")
    services.always(200, {"results": [], "unresponsive_engines": [["one", "timeout"]]})
    with pytest.raises(ToolError, match="did not answer"):
        web_search("xyzzy")


def test_set_up_mistakes_name_the_setting(services, monkeypatch):
    services.always(403, "<html>Forbidden</html>")
    with pytest.raises(ToolError, match=r"search\.formats"):
        web_search("tea")
    monkeypatch.delenv("REACT_SEARXNG_URL")
    with pytest.raises(ToolError, match="REACT_SEARXNG_URL"):
        web_search("tea")
