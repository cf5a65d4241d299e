"""Readings that depend on a kind of argument that the labelled replies' tools do not have."""

import pytest

from react import Retry, Tool, parse


def read(written, required=1, **types):
    properties = {name: {"type": kind} for name, kind in types.items()}
    tool = Tool("f", "", {"type": "object", "properties": properties, "required": list(types)[:required]})
    outcome = parse(f"Action: f{written}", [tool])
    return outcome.fault if isinstance(outcome, Retry) else outcome.calls[0].args


@pytest.mark.parametrize("name", ["text", "message", "user_question", "topic", "input"])
@pytest.mark.parametrize("text", ["I need to find out what is wrong", "Oslo (the capital) is cold, as ever"])
def test_free_text_may_be_a_sentence(name, text):
    assert read(f"\nAction Input: {text}", **{name: "string"}) == {name: text}


@pytest.mark.parametrize("text", ["The order id is A7", "The id is A7", "A7 (the one from May)"])
def test_another_argument_may_not(text):
    assert read(f"\nAction Input: {text}", order_id="string") == "ambiguous_input"


@pytest.mark.parametrize("form", ['\nAction Input: "{}"', '("{}")', "('{}')"])
@pytest.mark.parametrize("text", ["Let It Be", "Life is Beautiful", "Draft (for review)", "实事求是"])
def test_a_value_in_quotes_may_read_like_a_sentence(form, text):
    assert read(form.format(text), film="string") == {"film": text}
    assert read(form.format(f"The film is {text}"), film="string") == "ambiguous_input"


def test_a_passage_loses_no_line():
    for text in ("Hi Bob\nI will be late", "Hi Bob\nI will wait for you", "Report\n\nThe results are good"):
        assert read(f"\nAction Input: {text}", message="string") == "ambiguous_input"
    assert read("\nAction Input: Hi Bob\nI will wait for the result.", message="string") == {
        "message": "Hi Bob"
    }


def test_values_with_no_names_are_taken_only_where_one_order_fits():
    assert read('("Oslo", 3)', city="string", days="integer") == {"city": "Oslo", "days": 3}
    assert read("(7, True)", user="integer", full="boolean") == {"user": 7, "full": True}
    assert read("(6, 3)", 2, dividend="number", divisor="number") == "bad_input"
    assert read('("Oslo", 3)', city="string", days="integer", hours="integer") == "bad_input"


def test_a_quoted_reply_is_labelled_as_it_was_written():
    reply = "> Thought: Look.\n> Action: f\n> Action Input: {'a': 1}"
    outcome = parse(reply, [Tool("f")])
    pieces = ["Thought:", "Look.", "Action:", "f", "Action Input:", "{'a': 1}"]
    assert [reply[start:end] for _, start, end in outcome.spans] == pieces
    assert [reply[slice(*repair.span)] for repair in outcome.repairs] == ["> ", "'a'"]
