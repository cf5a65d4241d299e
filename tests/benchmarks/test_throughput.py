"""The benchmarks of the server and of batches still run, at their smallest size."""

import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def output_of(script, *arguments):
    return subprocess.check_output([sys.executable, BENCHMARKS / script, *arguments], text=True)


def test_batch():
    assert output_of("batch.py", "text-react", "20").startswith("text-react, 20 rows")


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_serve():
    assert "5 streams: 0 errors" in output_of("serve.py", "--requests", "2", "--streams", "5")
