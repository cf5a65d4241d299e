"""The table of repairs in docs/parser.md is true and complete."""

import re
import typing
from pathlib import Path

import pytest

from react.parser import Fault, Retry, parse
from tests.support.replies import CASES, TOOLS, is_cut

PAGE = (Path(__file__).parents[3] / "docs" / "parser.md").read_text(encoding="utf-8")
EXAMPLES = dict(
    re.findall(r"^\| `(\w+)` \| `(.+?)` \|", PAGE.split("## Repairs")[1].split("## ")[0], re.MULTILINE)
)


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_needs_the_repair(name):
    outcome = parse(
        EXAMPLES[name].replace("…", "Action: get_weather⏎Action Input:").replace("⏎", "\n"), TOOLS
    )
    assert not isinstance(outcome, Retry)
    assert name in [repair.name for repair in outcome.repairs]


def test_every_repair_and_fault_is_listed():
    made = {repair.name for case in CASES for repair in parse(case["reply"], TOOLS, is_cut(case)).repairs}
    assert made == EXAMPLES.keys()
    assert all(f"`{fault}`" in PAGE for fault in typing.get_args(Fault))
