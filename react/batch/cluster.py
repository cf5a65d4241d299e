"""Do the work on a Ray cluster. Ray places the workers, restarts them, and runs again what they lost."""

import logging
import os
import socket
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import cycle, islice
from typing import Any
from urllib.parse import urlsplit

from react.agent import Agent
from react.batch.spreading import Item, Outcomes, Work
from react.errors import ReactError, UsageError, needs_extra

with needs_extra("ray"):
    import ray

RETRIES = 3  # for an item whose worker died
_VARIABLES = ("REACT_MODEL", "REACT_BASE_URL", "REACT_API_KEY")  # any other key must be set on the nodes
# A worker mostly waits for the model. With a small share, another node has room for it when its own fails.
_PLACEMENT = {"num_cpus": 0.1, "scheduling_strategy": "SPREAD"}


class _Worker:
    """It builds an agent of its own, since connections and tool files do not travel."""

    def __init__(
        self, build: Callable[[], Agent], work: Work, folder: str, variables: Mapping[str, str]
    ) -> None:
        os.environ.update(variables)
        with suppress(OSError):
            os.chdir(folder)
        self._build, self._work = build, work
        self._agent: Agent | None = None

    async def do(self, item: Any) -> Any:
        try:
            self._agent = self._agent or self._build()
        except ReactError as error:
            return UsageError(f"On the Ray node {socket.gethostname()}: {error}")
        return await self._work(self._agent, item)


def on_ray(
    address: str, build: Callable[[], Agent], work: Work, items: Iterable[Item], concurrency: int
) -> Outcomes[Item]:
    """An item that Ray gave up on has a `ReactError` for its result."""
    _connect(address)
    try:
        variables = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
        remote: Any = ray.remote(_Worker)
        remote = remote.options(
            max_restarts=-1, max_task_retries=RETRIES, max_concurrency=concurrency, **_PLACEMENT
        )
        count = min(concurrency, max(int(ray.cluster_resources().get("CPU", 0)), 1))
        workers = [remote.remote(build, work, os.getcwd(), variables) for _ in range(count)]  # noqa: PTH109
        waiting = iter(items)
        free = list(islice(cycle(workers), concurrency))
        running: dict[Any, tuple[Any, Item]] = {}
        while True:
            for item in islice(waiting, len(free)):
                worker = free.pop()
                running[worker.do.remote(item)] = worker, item
            if not running:
                return
            (ended,), _ = ray.wait(list(running))
            worker, item = running.pop(ended)
            free.append(worker)
            yield item, _result(ended)
    finally:
        ray.shutdown()


def _connect(address: str) -> None:
    """Ray would try a wrong address for many minutes, and start a cluster of its own for "local"."""
    try:
        if address != "auto":
            url = urlsplit(address if "://" in address else f"//{address}")
            if url.port is None:
                raise ValueError("write HOST:PORT, or auto")
            socket.create_connection((url.hostname, url.port), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise UsageError(f"No Ray cluster can be joined at {address}: {error}") from error


def _result(ended: Any) -> Any:
    try:
        result = ray.get(ended)
    except ray.exceptions.RayError as error:
        return ReactError(f"Ray could not run it: {str(error).strip().splitlines()[-1][:300]}")
    if isinstance(result, UsageError):
        raise result
    return result
