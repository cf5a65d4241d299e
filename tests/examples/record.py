"""Record examples from a real model: python -m tests.examples.record [NAME...] --base-url URL"""

import datetime
import os
import tempfile
import traceback
from pathlib import Path

import click
import httpx2

from tests.examples.recording import RECORDINGS, Recording, no_verdict
from tests.examples.scenarios import SCENARIOS, play
from tests.support.server import Raw, Say, Server
from tests.tools.services import Services, running


class Relay(Server):
    """Passes each request on to the real server, and keeps the model's replies."""

    def __init__(self, upstream, recording):
        super().__init__()
        self.upstream, self.recording = upstream, recording

    def answer(self, request):
        is_chat = request.path.endswith("/chat/completions")
        body = request.body
        if is_chat and (unanswered := no_verdict(body)):  # as it will be in the replay
            return unanswered.render(body)
        if is_chat:
            body = {key: value for key, value in body.items() if key not in ("stream", "stream_options")}
        path = request.path.removeprefix("/v1") if request.path.startswith("/v1/") else f"..{request.path}"
        response = self.upstream.request(request.method, path, json=body)
        if not (is_chat and response.is_success):
            return Raw(response.content, response.status_code)
        choice, usage = response.json()["choices"][0], response.json().get("usage")
        reply = {
            "text": choice["message"].get("content") or "",
            "thinking": choice["message"].get("reasoning_content")
            or choice["message"].get("reasoning")
            or "",
            "finish": choice["finish_reason"],
            # Memory follows the reported usage, so a replay needs it to summarise at the same point.
            "usage": {key: usage[key] for key in ("prompt_tokens", "completion_tokens")} if usage else False,
        }
        self.recording.replies.append(reply)
        return Say(**reply).render(request.body)


def record(name, upstream, model):
    recording = Recording(model, datetime.date.today())
    with (
        Relay(upstream, recording) as relay,
        running(Services(recording.date)) as services,
        tempfile.TemporaryDirectory() as folder,
    ):
        play(name, relay.url, model, services, folder)
    return recording


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(SCENARIOS)), metavar="[NAME]...")
@click.option("--base-url", required=True, help="An OpenAI-compatible server. A key goes in REACT_API_KEY.")
@click.option("--model", help="The model's name, if not the first that the server lists.")
@click.option("--out", type=Path, default=RECORDINGS, help="The folder for the recordings.")
def main(names, base_url, model, out):
    """Record the named examples, or all. A run that fails its checks is shown, and not saved."""
    headers = {"Authorization": f"Bearer {key}"} if (key := os.environ.get("REACT_API_KEY")) else {}
    failed = []
    with httpx2.Client(base_url=base_url, headers=headers, timeout=None) as upstream:
        model = model or upstream.get("/models").raise_for_status().json()["data"][0]["id"]
        if model.endswith(".gguf"):  # llama.cpp lists a path on the server's disk
            model = Path(model).stem
        for name in names or SCENARIOS:
            click.secho(name, bold=True)
            try:
                record(name, upstream, model).save(out / f"{name}.jsonl")
            except AssertionError:
                traceback.print_exc(limit=-1)
                failed.append(name)
    if failed:
        raise click.ClickException(f"Not saved: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
