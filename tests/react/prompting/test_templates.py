import pytest

from react import UsageError
from tests.support.doors import action, final, last_said, scripted


def ping() -> str:
    return "pong"


def test_one_template_is_overridden_and_the_rest_stay(door, tmp_path):
    (tmp_path / "observation.jinja").write_bytes("\ufeffObservation: 「{{ text }}」\r\n".encode())
    own, plain = (
        scripted(action("ping"), final(), tools=[ping], prompts=folder) for folder in (tmp_path, None)
    )
    door(own), door(plain)
    assert [last_said(a.model.requests[1]) for a in (own, plain)] == [
        "Observation: 「pong」",
        "Observation: pong",
    ]
    assert own.model.requests[0].messages == plain.model.requests[0].messages


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("sytem.jinja", b"Hi", "replaces no template.*system.jinja"),
        ("system.txt", b"Hi", "no .jinja template"),
        ("timeout.jinja", b"\n{% if %}", "timeout.jinja, line 2"),
    ],
)
def test_a_wrong_folder_is_refused_when_the_agent_is_made(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError, match=words):
        scripted(prompts=tmp_path)


def test_a_template_saved_as_utf_16_is_read(tmp_path):
    (tmp_path / "system.jinja").write_text("你是销售分析师。", encoding="utf-16")
    agent = scripted(final(), prompts=tmp_path)
    agent.run("Hi.")
    assert agent.model.requests[0].messages[0]["content"] == "你是销售分析师。"


@pytest.mark.parametrize("name", ["system", "empty"])
@pytest.mark.parametrize(("source", "words"), [("{{ toolz }}", "toolz"), ("{{ 1 / 0 }}", "by zero")])
def test_templates_are_strict(door, tmp_path, name, source, words):
    def nothing() -> None: ...

    (tmp_path / f"{name}.jinja").write_text(source)
    with pytest.raises(UsageError, match=f"{name}.jinja.*{words}"):
        door(scripted(action("nothing"), final(), tools=[nothing], prompts=tmp_path))
