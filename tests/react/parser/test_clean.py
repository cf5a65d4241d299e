from react.parser.clean import read_clean
from react.parser.reply import index, read
from react.testing import strategies
from react.testing.properties import holds
from tests.support.replies import CASES, TOOLS


def agrees(reply, tools):
    """Whether the short cut was taken, after checking that it gave what the full reading gives."""
    if short := read_clean(reply, tools):
        for truncated in (False, True):
            full = read(reply, tools, truncated).outcome
            assert (short, short.spans) == (full, full.spans), reply
    return bool(short)


def test_on_the_labelled_replies():
    assert sum(agrees(case["reply"], TOOLS) for case in CASES) > 20


def test_on_made_up_tools():
    holds(lambda step: agrees(step.text, index(step.tools)), strategies.action_steps(most=1), 60)


def test_with_any_thought_or_value():
    def check(text):
        agrees(f'Thought: {text}\nAction: search\nAction Input: {{"query": "a"}}', TOOLS)
        agrees(f'Action: search\nAction Input: {{"query": "{text}"}}', TOOLS)

    holds(check, strategies.babble(), 300)
