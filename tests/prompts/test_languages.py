from importlib.resources import files
from pathlib import Path

import pytest
import regex

from tests.support.doors import action, final, scripted

ROOT = Path(str(files("react.prompts").joinpath("en"))).parent


def names(lang):
    return sorted(str(path.relative_to(ROOT / lang)) for path in (ROOT / lang).rglob("*.jinja"))


def words(lang, name):
    """What a template says, without its code and the English markers."""
    text = (ROOT / lang / name).read_text("utf-8")
    code = r"(?s)\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}"
    return regex.sub(rf"{code}|Thought|Action Input|Action|Observation|Final Answer", "", text)


def test_chinese_has_no_template_that_english_lacks():
    assert set(names("zh")) <= set(names("en"))


@pytest.mark.parametrize("name", [name for name in names("en") if not name.startswith("checks/")])
def test_every_english_sentence_has_a_chinese_one(name):
    """A check is asked apart from the conversation, and has examples in both languages."""
    if regex.search(r"[a-z]+ [a-z]+", words("en", name)):
        assert regex.search(r"\p{Han}", words("zh", name))


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_markers_are_english_in_both(lang):
    def ping() -> str:
        return "pong"

    agent = scripted(action("ping"), final(), tools=[ping], lang=lang)
    agent.run("Ping.")
    system, *_, observation = (message["content"] for message in agent.model.requests[1].messages)
    assert all(marker in system for marker in ("Action:", "Action Input:", "Final Answer:"))
    assert observation == "Observation: pong"
