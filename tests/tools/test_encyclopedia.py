import pytest

from react import ToolError
from react.tools import wikipedia, wikipedia_tool

pytestmark = pytest.mark.usefixtures("services")


def test_the_best_article_and_the_names_of_others():
    article, others = wikipedia("einstein").splitlines()
    assert article.startswith("Albert Einstein: Albert Einstein (14 March 1879")
    assert others == "Other articles: Einstein family"


def test_languages():
    assert "物理学家" in wikipedia("爱因斯坦")
    assert "物理学家" in wikipedia("爱因斯坦", "zh-CN")
    assert "Physiker" in wikipedia_tool("de")("Einstein")
    assert "physicist" in wikipedia_tool("de")("Einstein", "EN")


def test_a_language_cannot_change_the_address(services):
    with pytest.raises(ToolError, match="language code"):
        wikipedia("Einstein", "en/../de")
    assert services.requests == []


def test_an_ambiguous_name_lists_its_meanings():
    assert wikipedia("Mercury").endswith("Search for the one you need.\nOther articles: Mercury (planet)")


def test_a_long_introduction_ends_after_a_sentence():
    article = wikipedia("Mercury (planet)").splitlines()[0]
    assert article.endswith("Sun.…")
    assert len(article) < 1250


def test_nothing_found_and_refusals(services):
    with pytest.raises(ToolError, match="No article matches 'xyzzy'"):
        wikipedia("xyzzy")
    services.always(200, {"error": {"code": "request_too_long", "info": "Search request is too long."}})
    with pytest.raises(ToolError, match="request is too long"):
        wikipedia("Einstein")
    services.always(429, "<html></html>")
    with pytest.raises(ToolError, match="REACT_CONTACT"):
        wikipedia("Einstein")
