import sys

import pytest

from react import UsageError
from react.tool_loader import load_tools

SOURCE = """
from __future__ import annotations
from dataclasses import dataclass
from react import tool
from neighbour_of_the_tools import GREETING

@dataclass
class Who:
    name: str

@tool
def greet(who: Who) -> str:
    return GREETING

alias = greet

def plain() -> str: ...

BOTH = [greet, plain]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "neighbour_of_the_tools.py").write_text("GREETING = '你好'", "utf-8")
    (tmp_path / "my_greetings.py").write_text(SOURCE, "utf-8-sig", newline="\r\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.parametrize(
    ("spec", "names"),
    [
        ("calculator", ["calculator"]),
        ("my_greetings.py", ["greet"]),
        ("my_greetings.py:plain", ["plain"]),
        ("my_greetings:BOTH", ["greet", "plain"]),
    ],
)
def test_each_way_to_name_tools(spec, names):
    assert [tool.name for tool in load_tools(spec)] == names


def test_a_file_that_is_named_twice_is_run_once():
    assert load_tools("my_greetings.py") == load_tools("./my_greetings.py:greet")


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("my_greetings", "module:name"),
        ("my_greetings.py:gret", "nothing named 'gret'"),
        ("my_greetings.py:GREETING", "function or a Tool"),
        ("no_such_module:f", "No module named"),
    ],
)
def test_a_wrong_name_is_explained(spec, words):
    with pytest.raises(UsageError, match=words):
        load_tools(spec)
