"""Measure what each engine itself costs, against a scripted endpoint in another process.

Engines take turns within each round, so that a busy moment falls on all of them. Needs Linux.
"""

import compileall
import json
import os
import resource
import select
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

import click
import peers

HERE = Path(__file__).resolve().parent
OURS, BARE = "text-react", "bare"
REQUIREMENTS = {OURS: ["--editable", str(HERE.parent)], **peers.REQUIREMENTS, "dspy": ["dspy==3.5.1"]}
NAMES = {
    OURS: "**text-react**",
    BARE: "No engine",
    "langchain-classic": "LangChain classic",
    "smolagents": "smolagents",
    "llamaindex": "LlamaIndex",
    "dspy": "DSPy",
}
OFFLINE = peers.NO_TELEMETRY | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}  # or DSPy fetches a price list
LACKS = {("smolagents", "arun"), ("dspy", "stream")}
PATIENCE = 1.5  # seconds; an engine that has had this much of a measure is given no further round
CROWD = 1000
GROWTH = {
    "10 steps": {},
    "1,000 steps": {"steps": 1000},
    "200 tools": {"tools": 200},
    "1 MB results": {"bytes": 10**6},
    "1 MB results, sent whole": {"bytes": 10**6, "settings": {"observation_chars": 2 * 10**6}},
}

Measurement = dict[str, float]


@dataclass
class Bench:
    envs: Path
    server: str
    engines: list[str]
    rounds: int
    wait: float

    def program(self, engine: str, name: str = "python") -> Path:
        return self.envs / (OURS if engine == BARE else engine) / "bin" / name

    @contextmanager
    def worker(self, engine: str) -> Iterator[subprocess.Popen[str]]:
        command = [self.program(engine), "-P", HERE / "engine_agents.py", engine]
        with running(command) as process:
            yield process

    def order(self, worker: subprocess.Popen[str], wait: float | None = None, **order: Any) -> Measurement:
        """Raises TimeoutError after `wait` seconds."""
        usual = {"mode": "run", "steps": 10, "runs": 1, "tools": 1, "bytes": 500, "delay": 0}
        order = usual | order | {"server": self.server}
        self.received()
        print(json.dumps(order), file=worker.stdin, flush=True)
        if not select.select([worker.stdout], [], [], wait)[0]:
            raise TimeoutError
        if not (line := worker.stdout.readline()):
            raise click.ClickException(f"{worker.args[-1]} failed at {order}.")
        measured, steps = json.loads(line), order["steps"] * order["runs"]
        return measured | {"ms": 1000 * measured["cpu"] / steps, "kB": self.received() / 1000 / steps}

    def received(self) -> int:
        with build_opener(ProxyHandler({})).open(f"{self.server}/received") as response:
            return int(response.read())

    def compare(self, workers: dict[str, Any], rounds: int, **order: Any) -> dict[str, Measurement]:
        """Each engine's median round."""
        taken: dict[str, list[Measurement]] = {engine: [] for engine in workers}
        for _ in range(rounds):
            for engine, worker in workers.items():
                if sum(measured["cpu"] for measured in taken[engine]) < PATIENCE:
                    taken[engine].append(self.order(worker, **order))
        return {e: sorted(each, key=lambda m: m["ms"])[(len(each) - 1) // 2] for e, each in taken.items()}


@contextmanager
def running(command: list[Any]) -> Iterator[subprocess.Popen[str]]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, env=os.environ | OFFLINE, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    print(f"### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def steps(bench: Bench) -> None:
    columns: dict[str, dict[str, float]] = {}
    with ExitStack() as stack:
        workers = {engine: stack.enter_context(bench.worker(engine)) for engine in bench.engines}
        for mode in ("run", "arun", "stream"):
            able = {engine: worker for engine, worker in workers.items() if (engine, mode) not in LACKS}
            bench.compare(able, 1, mode=mode)  # imports and connects
            for count, rounds in ((10, 5 * bench.rounds), (100, bench.rounds)):
                measured = bench.compare(able, rounds, mode=mode, steps=count)
                columns[f"`{mode}`, {count}"] = {engine: m["ms"] for engine, m in measured.items()}
    rows = [[NAMES[e], *(figure(column.get(e)) for column in columns.values())] for e in bench.engines]
    ratios = [min((c[e] for e in c.keys() - {OURS, BARE}), default=0) / c[OURS] for c in columns.values()]
    rows.append(["Fastest peer ÷ text-react", *(f"{ratio:.1f}" if ratio else "" for ratio in ratios)])
    rows.append(["text-react ÷ no engine", *(f"{c[OURS] / c[BARE]:.2f}" for c in columns.values())])
    table("CPU a step, in ms, by mode and steps in the run", ["Engine", *columns], rows)


def growth(bench: Bench) -> None:
    rows = []
    with ExitStack() as stack:
        chosen = [engine for engine in bench.engines if engine in (OURS, BARE, "langchain-classic")]
        workers = {engine: stack.enter_context(bench.worker(engine)) for engine in chosen}
        bench.compare(workers, 1)
        for name, order in GROWTH.items():
            able = {OURS: workers[OURS]} if "settings" in order else workers
            measured = bench.compare(able, 2 * bench.rounds, **order)
            cells = [measured.get(engine, {}).get(unit) for engine in chosen for unit in ("ms", "kB")]
            rows.append([name, *map(figure, cells)])
    header = [cell for engine in chosen for cell in (f"{NAMES[engine]}, ms", "kB")]
    table("CPU and bytes sent a step, as a run grows", ["Run", *header], rows)


def start(bench: Bench) -> None:
    taken: dict[str, list[float]] = {engine: [] for engine in bench.engines}
    for _ in range(2 * bench.rounds):
        for engine in bench.engines:
            if sum(taken[engine]) < 4 * PATIENCE:
                began = time.perf_counter()
                with bench.worker(engine) as worker:
                    bench.order(worker, steps=2)
                    taken[engine].append(time.perf_counter() - began)
    seconds = {engine: statistics.median(each) for engine, each in taken.items()}
    rows = [
        [NAMES[e], f"{seconds[e]:.2f}", f"{seconds[OURS] / seconds[e]:.2f}", packages(bench, e)]
        for e in seconds
    ]
    header = ["Engine", "Seconds", "text-react ÷ this", "Packages installed"]
    table("From process start to the first answer, with one tool call", header, rows)


def packages(bench: Bench, engine: str) -> str:
    installed = bench.program(engine).parent.parent.glob("lib/*/site-packages/*.dist-info")
    return "" if engine == BARE else str(len(list(installed)))


def commands(bench: Bench) -> None:
    def seconds(command: list[Any]) -> float:
        began = time.perf_counter()
        subprocess.run(command, input=b"Action: lookup\nAction Input: key=1", capture_output=True, check=True)
        return time.perf_counter() - began

    python, react, tools = bench.program(OURS), bench.program(OURS, "react"), bench.envs / "tools.json"
    tools.write_text(json.dumps([{"name": "lookup", "parameters": {"properties": {"key": {}}}}]))
    timed = {
        "python -c pass": [python, "-c", "pass"],
        'python -c "import react"': [python, "-c", "import react"],
        "react --help": [react, "--help"],
        "react parse": [react, "parse", "--tools", tools],
    }
    medians = {name: statistics.median(map(seconds, [c] * 2 * bench.rounds)) for name, c in timed.items()}
    table(
        "Commands that need no model",
        ["Command", "Seconds"],
        [[f"`{n}`", f"{s:.3f}"] for n, s in medians.items()],
    )


def crowd(bench: Bench) -> None:
    rows = []
    for engine in bench.engines:
        with bench.worker(engine) as worker:
            bench.order(worker, mode="arun", steps=2)
            try:
                measured = bench.order(worker, bench.wait, mode="arun", steps=2, runs=CROWD, delay=200)
                cells = [figure(CROWD / measured["wall"]), figure(measured["cpu"]), peak_megabytes(worker)]
            except TimeoutError:
                cells = [f"under {CROWD / bench.wait:.0f}", "", f"over {peak_megabytes(worker)}"]
            rows.append([NAMES[engine], *cells])
    header = ["Engine", "Runs a second", "CPU, s", "Peak memory, MB"]
    table(f"{CROWD:,} concurrent runs with one tool call, at 200 ms a model call", header, rows)


def peak_megabytes(worker: subprocess.Popen[str]) -> str:
    status = Path(f"/proc/{worker.pid}/status").read_text()
    return figure(int(status.partition("VmHWM:")[2].split()[0]) / 1024)


def features(bench: Bench) -> None:
    command = [bench.program(OURS), "-P", HERE / "engine_features.py", str(bench.rounds)]
    lines = map(json.loads, subprocess.check_output(command, text=True).splitlines())
    rows = [
        [name, f"{small:,} and {large:,} {unit}s", figure(few * 1e6), figure(many * 1e6), f"{many / few:.1f}"]
        for name, unit, small, large, few, many in lines
    ]
    header = ["Feature", "Sizes", "Small, µs each", "Large, µs each", "Large ÷ small"]
    table("CPU of the other features, for each unit of their size", header, rows)


PARTS = {part.__name__: part for part in (steps, growth, start, commands, crowd, features)}


def install(engine: str, envs: Path) -> None:
    python, uv = envs / engine / "bin" / "python", [sys.executable, "-m", "uv", "--quiet"]
    if not python.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, envs / engine], check=True)
    options = ["--compile-bytecode", "--python", python]
    subprocess.run([*uv, "pip", "install", *options, *REQUIREMENTS[engine]], check=True)


@click.command(help=__doc__)
@click.option(
    "--envs", type=click.Path(path_type=Path), required=True, help="Where to install the engines, with uv."
)
@click.option(
    "--peer", "chosen", multiple=True, type=click.Choice([*list(NAMES)[2:], "none"]), help="Only these."
)
@click.option("--part", "parts", multiple=True, type=click.Choice(PARTS), help="Only these tables.")
@click.option("--rounds", default=5, show_default=True, type=click.IntRange(min=1))
@click.option("--wait", default=25.0, show_default=True, help="Seconds that the concurrent runs may take.")
def main(envs: Path, chosen: tuple[str, ...], parts: tuple[str, ...], rounds: int, wait: float) -> None:
    engines = [engine for engine in NAMES if engine in (OURS, BARE, *(chosen or NAMES))]
    for engine in REQUIREMENTS.keys() & engines:
        install(engine, envs)
    compileall.compile_dir(HERE.parent / "react", quiet=1)  # which an editable install leaves undone
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with running([sys.executable, HERE / "engine_server.py"]) as server:
        url = f"http://127.0.0.1:{int(server.stdout.readline())}"
        bench = Bench(envs.resolve(), url, engines, rounds, wait)
        for name in parts or PARTS:
            PARTS[name](bench)


if __name__ == "__main__":
    main()
