import runpy
from pathlib import Path

import pytest
from click.testing import CliRunner

from react.cli import main
from react.events import Replied
from react.recordings import RECORDINGS, load_recording
from react.replay import replay

PLANS = runpy.run_path(str(Path(__file__).parents[2] / "fixtures" / "record_runs.py"))["PLANS"]


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recording_shows_what_it_is_named_for_and_replays(name):
    events, (shows_it, _) = load_recording(name), PLANS[name]
    assert shows_it(events)
    assert {event.model for event in events if isinstance(event, Replied)} == {"SmolLM3-3B"}
    assert replay(events).departure is None


def test_view_alone_shows_them_all(tmp_path):
    assert CliRunner().invoke(main, ["view", "--out", str(tmp_path / "all.html")]).exit_code == 0
    page = (tmp_path / "all.html").read_text("utf-8")
    assert [title for title in RECORDINGS.values() if title not in page] == []


def test_a_recording_is_forked_with_its_own_tools():
    change = 'Action: calculator\nAction Input: {"expression": "sqrt(1266.81)"}'
    arguments = ["fork", "cap", "--step=2", f"--reply={change}", "--model=human"]
    result = CliRunner().invoke(main, arguments, input="Final Answer: 35.59")
    assert (result.exit_code, result.stdout) == (0, "35.59\n")
    assert "Observation: 35.59" in result.stderr
