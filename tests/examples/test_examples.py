import os

import pytest

from tests.examples.recording import RECORDINGS, Recording
from tests.examples.scenarios import SCENARIOS


@pytest.mark.parametrize("name", SCENARIOS)
def test_an_example_runs_from_its_recording(name, tmp_path):
    path = RECORDINGS / f"{name}.jsonl"
    if not path.exists():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"No recording. Make one with: python -m tests.examples.record {name} --base-url URL")
    Recording.load(path).replay(name, tmp_path)
