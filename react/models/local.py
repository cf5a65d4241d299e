"""Run an open model in this process: llama.cpp's own server on loopback, used like any other endpoint."""

import functools
import os
import secrets
import threading
from pathlib import Path
from typing import Any

from react.errors import ModelError, UsageError, needs_extra
from react.models.endpoint import Endpoint
from react.models.weights import DEFAULT, prepared, repository

WINDOW = 8192
MAX_TOKENS = 1024  # a small model that repeats itself would otherwise go on for minutes
_starting = threading.Lock()


def local_model(name: str, **options: Any) -> Endpoint:
    """`name` is `local`, `local:NAME` or a .gguf file. `options` are those of `Endpoint`."""
    with needs_extra("local"):
        import xllamacpp  # type: ignore[import-untyped]  # noqa: F401  (before any download)

    prefix, _, rest = name.partition(":")
    name = (rest or DEFAULT) if prefix.lower() == "local" else name
    if name.lower().endswith(".gguf"):
        path = _checked(Path(name).expanduser())
        name = path.stem
    else:
        name = repository(name)
        path = prepared(name)
    with _starting:
        server, key = _serve(path.resolve(), options.get("window") or WINDOW)
    options = {"max_tokens": MAX_TOKENS, "timeout": 3600.0, **options, "api_key": key}
    return Endpoint(name, f"{server.listening_address}/v1", **options)


def _checked(path: Path) -> Path:
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise UsageError(f"The model file {path} cannot be read: {error.strerror}.") from error
    if magic != b"GGUF":
        raise UsageError(f"{path} is not a GGUF file. If it was downloaded, fetch it again.")
    return path


@functools.cache
def _serve(path: Path, window: int) -> tuple[Any, str]:
    """One server for each model, until the process ends. The key keeps other programs and web pages out."""
    import xllamacpp

    key = secrets.token_urlsafe(24)
    params = xllamacpp.CommonParams()
    params.model.path, params.n_ctx = str(path), window
    params.hostnames, params.port, params.api_keys, params.ui = ["127.0.0.1"], 0, [key], False
    params.default_template_kwargs, params.enable_reasoning = {"enable_thinking": "false"}, 0
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    params.cache_ram_mib = 1024  # for the prompts of other conversations
    params.verbosity = -1
    try:
        return xllamacpp.Server(params), key
    except RuntimeError as error:
        raise ModelError(f"{path} cannot be loaded: it is damaged, or too large for the memory.") from error


def _threads() -> int:
    """llama.cpp's threads spin as they wait for each other, so one too many is far worse than one too few."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = cpus if cpus <= 4 else min(max(cpus // 2, 4), 16)
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return max(min(threads, int(quota) // int(period)), 1)
    except (OSError, ValueError):  # not in a container with a CPU limit
        return threads
