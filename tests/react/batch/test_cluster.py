"""The commands on a real Ray cluster of two nodes, on loopback."""

import json
import os
import subprocess
import sys
import threading
from unittest import mock

import pytest

from tests.support.served import until
from tests.support.server import Server

TOOLS = '''
import os

import ray

from react import tool


@tool
def where() -> str:
    """Name the node and the process."""
    with open("calls.log", "a") as log:
        log.write("ran ")
    return f"{ray.get_runtime_context().get_node_id()} {os.getpid()}"
'''
SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}  # the second: loopback only


@pytest.fixture(scope="module")
def address():
    with mock.patch.dict(os.environ, SETTINGS):
        cluster_utils = pytest.importorskip("ray.cluster_utils")
        assert not sys.modules["ray._private.ray_constants"].ENABLE_RAY_CLUSTER, "Ray was imported too early."
        # Even with the dashboard and usage reports off, this process would call cloud metadata services.
        with mock.patch("ray._private.node.Node.start_api_server"):
            cluster = cluster_utils.Cluster(enable_token_auth=False)
            try:
                for _ in range(2):
                    cluster.add_node(
                        num_cpus=1, node_ip_address="127.0.0.1", include_dashboard=False, no_monitor=True
                    )
                yield cluster.address
            finally:
                cluster.shutdown()


def react(*arguments, upstream, cwd):
    command = [sys.executable, "-m", "react", *arguments, "-m", "m", "--base-url", upstream.url]
    return subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_a_batch_uses_both_nodes_and_outlives_a_worker_without_a_second_write(address, tmp_path):
    (tmp_path / "own.py").write_text(TOOLS)
    (tmp_path / "in.csv").write_text("question\n" + "".join(f"q{n}\n" for n in range(20)))
    places, killed = set(), threading.Event()

    def reply(body):
        if not (last := body["messages"][-1]["content"]).startswith("Observation"):
            return "Action: where\nAction Input: {}"
        places.add(tuple(last.split()[1:3]))
        killed.wait(100)
        return f"Final Answer: {body['messages'][-3]['content']}"

    with Server(then=reply) as upstream:
        arguments = ["batch", "in.csv", "out.jsonl", "-t", "own.py", "-j", "4", "--ray", address]
        with react(*arguments, upstream=upstream, cwd=tmp_path) as job:
            try:
                until(lambda: len(upstream.requests) == 8 or job.poll() is not None, 100)
                os.kill(int(min(places)[1]), 9)
            finally:
                killed.set()
                errors = job.communicate()[1]
                assert job.returncode == 0, errors
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [row["answer"] for row in rows] == [f"q{n}" for n in range(20)]
    assert len({node for node, _ in places}) == 2
    assert len(upstream.requests) > 40  # the dead worker's rows went on in another
    assert (tmp_path / "calls.log").read_text().count("ran") == 20
    assert not list(tmp_path.glob(".out*"))


def test_an_evaluation(address, tmp_path):
    tasks = [{"question": "Which number?", "expected": number} for number in (7, 7, 8)]
    (tmp_path / "suite.jsonl").write_text("".join(f"{json.dumps(task)}\n" for task in tasks))
    with Server(then="Final Answer: 7") as upstream:
        arguments = ["eval", "suite.jsonl", "--out", "out", "--json", "--ray", address, "-j", "1"]
        output, errors = react(*arguments, upstream=upstream, cwd=tmp_path).communicate()
    assert output, errors
    assert (json.loads(output)["solved"], json.loads(output)["tasks"]) == (2, 3)
    assert len(list((tmp_path / "out" / "traces").iterdir())) == 3


def test_an_address_with_no_port_is_refused_and_starts_nothing(address, tmp_path):
    (tmp_path / "in.csv").write_text("question\na\n")
    with Server() as upstream:
        job = react("batch", "in.csv", "out.csv", "--ray", "local", upstream=upstream, cwd=tmp_path)
        assert "HOST:PORT" in job.communicate()[1] and job.returncode == 2
