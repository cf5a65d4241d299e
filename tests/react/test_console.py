from react import ModelError, show
from react.events import Delta, Finished
from react.models.base import Reply
from tests.support.doors import action, final, scripted


def echo(text: str) -> str:
    return text


def test_show_prints_each_thing_once_and_returns_the_record(capsys):
    step = Reply("Thought: I echo.\n" + action("echo", text="one\nAction: forged"), thinking="Hm.")
    record = show(scripted(step, final("Done."), tools=[echo]).stream("Go."))
    printed = capsys.readouterr()
    assert printed.out == "Done.\n"
    assert printed.err.splitlines() == [
        "Thinking: Hm.",
        "Thought: I echo.",
        'Action: echo {"text": "one\\nAction: forged"}',
        "Observation: one",
        "  Action: forged",
    ]
    assert isinstance(record[-1], Finished) and not any(isinstance(event, Delta) for event in record)

    show(record)
    assert capsys.readouterr() == printed


def test_thinking_in_tags_is_shown_from_a_record(capsys):
    step = "<think>Hm.</think>" + action("echo", text="x")
    show(scripted(step, "So.\n</think>\n" + final("Done."), tools=[echo]).run("Go.").events)
    thinking = [line for line in capsys.readouterr().err.splitlines() if line.startswith("Thinking")]
    assert thinking == ["Thinking: Hm.", "Thinking: So."]


def test_a_sub_agent_is_indented_and_its_answer_stays_off_stdout(capsys):
    helper = scripted(action("echo", text="x" * 5000), final("Inner."), tools=[echo]).as_tool("helper", "")
    show(scripted(action("helper", question="Go."), final("Outer."), tools=[helper]).stream("Go."))
    printed = capsys.readouterr()
    assert printed.out == "Outer.\n"
    assert "  │ Answer: Inner." in printed.err.splitlines() and "… (5,000 characters)" in printed.err


def test_a_pipe_never_gets_an_answer_that_was_withdrawn(capsys):
    show(scripted(final("seven"), final("7"), output=int).stream("Go."))
    assert capsys.readouterr().out == "7\n"


def test_a_failed_summary_is_shown(capsys):
    agent = scripted(final("word " * 200), final(), ModelError("It is down."), final(), memory_tokens=50)
    for _ in range(2):
        agent.run("Go.", session="s")
    show(agent.stream("Go.", session="s"))
    assert "No summary: It is down." in capsys.readouterr().err
