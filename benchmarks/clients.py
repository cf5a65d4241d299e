"""Score unmodified clients on a suite, straight to a model's server and through `react serve`.

    python benchmarks/clients.py fixtures/suites/dev.jsonl --limit 10 --base-url http://127.0.0.1:8080/v1 \\
        --model NAME --out evals/clients --env evals/envs/clients

One request is sent at a time. Run it again to go on where it stopped; without --base-url it prints the table.
"""

import functools
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import client_agents
import httpx2
from meter import metered
from serve import react_serve
from tasks import MAX_TOKENS, STEPS, Record, run, table

from react.evaluation import Task, load_suite, select

ROUTES = ("through-react", "direct")


@contextmanager
def clients_process(env: Path, model: str) -> Iterator[subprocess.Popen[str]]:
    python, uv = env / "bin" / "python", [sys.executable, "-m", "uv", "--quiet"]
    if not python.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, env], check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, *client_agents.REQUIREMENTS], check=True)
    command = [python, client_agents.__file__, model, str(STEPS), str(MAX_TOKENS)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as worker:
        yield worker


def ask(worker: subprocess.Popen[str], client: str, url: str, task: Task) -> Record:
    order = {"client": client, "url": url, "question": task.question, "tools": task.tools}
    print(json.dumps(order), file=worker.stdin, flush=True)
    if not (line := worker.stdout.readline()):
        raise click.ClickException(f"{client} ended without an answer to {task.id}.")
    return json.loads(line)


def check_model(base_url: str, model: str) -> None:
    """llama.cpp's server answers to any name, whichever model it has loaded."""
    if model not in [entry["id"] for entry in httpx2.get(f"{base_url}/models", timeout=600).json()["data"]]:
        raise click.ClickException(f"{base_url} does not list {model}.")


@click.command(help=__doc__.splitlines()[0])
@click.argument("suite", type=click.Path(exists=True, path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), required=True, help="One model's folder of answers.")
@click.option("--base-url", help="An OpenAI-compatible server that needs no key.")
@click.option("--model", help="As that server lists it.")
@click.option("--env", type=click.Path(path_type=Path), help="Where to install the clients, with uv.")
@click.option("--route", "routes", multiple=True, type=click.Choice(ROUTES), default=ROUTES)
@click.option("--limit", type=click.IntRange(min=1), help="Only the first tasks.")
def main(
    suite: Path, out: Path, base_url: str | None, model: str, env: Path, routes: list[str], limit: int | None
) -> None:
    tasks = select(load_suite(suite), limit=limit)
    if base_url:
        if not (model and env):
            raise click.UsageError("--base-url needs --model and --env.")
        out.mkdir(parents=True, exist_ok=True)
        with (
            metered(base_url) as meter,
            react_serve(meter.url, model, "--max-steps", str(STEPS)) as (ours, _),
            clients_process(env, model) as worker,
        ):
            for route in routes:
                for task in sorted(tasks, key=lambda task: task.tools):
                    for client in client_agents.CLIENTS:
                        check_model(base_url, model)
                        asking = functools.partial(
                            ask, worker, client, meter.url if route == "direct" else ours
                        )
                        run(asking, [task], meter, out / f"{client},{route}.jsonl", model)
    click.echo("\n".join(table(tasks, out)))


if __name__ == "__main__":
    try:
        main()
    except (ConnectionError, httpx2.TransportError) as failure:
        sys.exit(f"Error: {failure}")
