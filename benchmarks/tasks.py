"""Run one task suite through text-react and its peers on the same server, and compare them.

    python benchmarks/tasks.py fixtures/suites/test.jsonl --base-url http://127.0.0.1:8080/v1 \\
        --out evals/smollm3 --envs evals/envs --engine text-react --engine smolagents

Each engine's raw answers go to OUT/ENGINE.jsonl as they come. They are scored only for the table, so a run
without --engine prints the table again by today's rules.
"""

import hashlib
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import peers
from meter import Meter, metered

from react import Agent, Endpoint
from react.errors import ReactError
from react.evaluation import Task, evaluate, load_suite, select, wilson
from react.evaluation.folder import file_name
from react.evaluation.identity import Keys
from react.evaluation.trial import fault_in
from react.models.resolve import resolve_model
from react.text.files import read_jsonl
from react.trace import save_trace

STEPS, MAX_TOKENS = 6, 256
OURS = "text-react"

Record = dict[str, Any]
Ask = Callable[[Task], Record]


@contextmanager
def peer(engine: str, url: str, model: str, envs: Path) -> Iterator[Ask]:
    python = envs / engine / "bin" / "python"
    uv = [sys.executable, "-m", "uv", "--quiet"]
    if not python.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, envs / engine], check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, *peers.REQUIREMENTS[engine]], check=True)
    command = [python, "-P", peers.__file__, engine, url, model, str(STEPS), str(MAX_TOKENS)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as worker:

        def ask(task: Task) -> Record:
            print(json.dumps({"question": task.question, "tools": task.tools}), file=worker.stdin, flush=True)
            if not (line := worker.stdout.readline()):
                raise click.ClickException(f"{engine} ended without an answer to {task.id}.")
            return json.loads(line)

        yield ask


def ours(agent: Agent, traces: Path) -> Ask:
    def ask(task: Task) -> Record:
        row, events = evaluate(agent, task)
        traces.mkdir(exist_ok=True)
        save_trace(events, traces / f"{file_name(task.id)}.jsonl")
        return {"answer": row.answer, "stop": row.stop}

    return ask


def key_of(task: Task) -> str:
    """All that an engine sees of a task. The expected value can be corrected without running it again."""
    if task.functions or task.paragraphs or not all(spec.endswith(".py") for spec in task.tools):
        raise click.ClickException(f"The peers can only load tools from .py files, and {task.id} needs more.")
    sources = [Path(spec).read_text(encoding="utf-8") for spec in task.tools]
    return hashlib.sha256(json.dumps([task.question, sources]).encode()).hexdigest()[:16]


def saved(path: Path, version: str | None = None) -> dict[str, Record]:
    """The records of one version of an engine, by default its newest."""
    records = [record for _, record in read_jsonl(path)] if path.exists() else []
    version = version or (records[-1].get("version") if records else None)
    return {record["key"]: record for record in records if record.get("version") == version}


def run(
    ask: Ask, tasks: list[Task], meter: Meter, path: Path, model: str, version: str | None = None
) -> None:
    done = saved(path, version)
    # Grouped by tools, so that the server's prefix cache helps each engine as much as it can.
    for task in sorted((task for task in tasks if key_of(task) not in done), key=lambda task: task.tools):
        began = time.perf_counter()
        record = {"id": task.id, "key": key_of(task), "model": model, "version": version} | ask(task)
        record |= {"seconds": round(time.perf_counter() - began, 2)} | asdict(meter.take())
        with path.open("a", encoding="utf-8") as file:
            print(json.dumps(record), file=file)
        verdict = fault_in(task, record["answer"]) or "solved"
        click.echo(
            f"{path.stem} {task.id}: {verdict}, {record['calls']} calls, {record['seconds']} s", err=True
        )


def table(tasks: list[Task], out: Path) -> Iterator[str]:
    yield (
        "| Engine | Solved | 95% interval | Calls | Fresh tokens | Cached | Output "
        "| Tokens per solved task | Server seconds per solved task | Wall seconds per solved task |"
    )
    yield "|---" * 10 + "|"
    for path in sorted(out.glob("*.jsonl")):
        records = saved(path)
        if ran := [(task, records[key_of(task)]) for task in tasks if key_of(task) in records]:
            name = path.stem if len(ran) == len(tasks) else f"{path.stem} (unfinished)"
            yield f"| {' | '.join([name, *figures(ran)])} |"


def figures(ran: list[tuple[Task, Record]]) -> list[str]:
    def total(name: str) -> float:
        return sum(record[name] for _, record in ran)

    solved = sum(not fault_in(task, record["answer"]) for task, record in ran)
    low, high = wilson(solved, len(ran))
    prompt, cached, output = map(total, ("prompt_tokens", "cached_tokens", "output_tokens"))
    costs = (prompt + output, total("server_seconds"), total("seconds"))
    return [
        f"{solved} of {len(ran)}",
        f"{low * 100:.0f}-{high:.0%}",
        *(f"{count:,}" for count in (total("calls"), prompt - cached, cached, output)),
        *(f"{cost / solved:,.0f}" if solved and cost else "" for cost in costs),
    ]


def agent_with(settings: tuple[str, ...], url: str, model: str) -> Agent:
    try:
        keywords = {name: json.loads(value) for name, value in (pair.split("=", 1) for pair in settings)}
        endpoint = Endpoint(model, url, max_tokens=MAX_TOKENS, timeout=peers.TIMEOUT)
        return Agent(endpoint, **{"max_steps": STEPS} | keywords)
    except (TypeError, ValueError) as error:
        raise click.BadParameter(
            f"write NAME=JSON, as in grammar=false ({error})", param_hint="--set"
        ) from error


@click.command(help=__doc__.splitlines()[0])
@click.argument("suite", type=click.Path(exists=True, path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), required=True, help="One model's folder of answers.")
@click.option("--engine", "engines", multiple=True, type=click.Choice([OURS, *peers.REQUIREMENTS]))
@click.option("--base-url", help="An OpenAI-compatible server that needs no key.")
@click.option("--model", help="Needed only if the server has several.")
@click.option("--envs", type=click.Path(path_type=Path), help="Where to install the peers, with uv.")
@click.option(
    "--set", "settings", multiple=True, metavar="NAME=JSON", help="A setting of text-react's Agent."
)
@click.option("--limit", type=click.IntRange(min=1), help="Only the first tasks.")
def main(
    suite: Path,
    out: Path,
    engines: tuple[str, ...],
    base_url: str | None,
    model: str | None,
    envs: Path | None,
    settings: tuple[str, ...],
    limit: int | None,
) -> None:
    if (engines and not base_url) or (set(engines) - {OURS} and not envs):
        raise click.UsageError("--engine needs --base-url, and a peer needs --envs too.")
    tasks = select(load_suite(suite), limit=limit)
    out.mkdir(parents=True, exist_ok=True)
    for engine in engines:
        model = model or resolve_model(None, base_url).name
        if others := {r["model"] for path in out.glob("*.jsonl") for _, r in read_jsonl(path)} - {model}:
            raise click.UsageError(f"{out} holds the answers of {others.pop()}. Choose another folder.")
        with metered(base_url) as meter:
            if engine == OURS:
                name, agent = ",".join([OURS, *sorted(settings)]), agent_with(settings, meter.url, model)
                run(ours(agent, out / name), tasks, meter, out / f"{name}.jsonl", model, Keys(agent).engine)
            else:
                with peer(engine, meter.url, model, envs) as ask:
                    run(ask, tasks, meter, out / f"{engine}.jsonl", model)
    click.echo("\n".join(table(tasks, out)))


if __name__ == "__main__":
    try:
        main()
    except (ReactError, ConnectionError) as failure:
        sys.exit(f"Error: {failure}")
