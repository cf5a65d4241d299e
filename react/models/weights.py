"""Fetch an open model from its publisher and keep it, ready to load, in the user's cache."""

import os
import re
import sys
from pathlib import Path

from react.errors import ModelError, UsageError, needs_extra

DEFAULT = "HuggingFaceTB/SmolLM3-3B"
KNOWN = (DEFAULT, *(f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("1.7B", "360M", "135M")))


def repository(name: str) -> str:
    """The Hugging Face id for a short name, or for an id."""
    for known in KNOWN:
        short = known.partition("/")[2]
        if name.lower() in (known.lower(), short.lower(), short.lower().removesuffix("-instruct")):
            return known
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name, re.ASCII):
        return name
    names = ", ".join(known.partition("/")[2] for known in KNOWN)
    raise UsageError(
        f"There is no local model {name!r}. Use a Hugging Face id, a .gguf file, or one of: {names}."
    )


def cache_folder() -> Path:
    if folder := os.environ.get("REACT_CACHE"):
        return Path(folder).expanduser()
    with needs_extra("local"):
        import platformdirs
    return platformdirs.user_cache_path("text-react", appauthor=False)


def prepared(repo: str) -> Path:
    """The file gets its name only when it is whole, so one that exists needs no check and no network."""
    target = cache_folder() / f"{repo.replace('/', '--')}.Q4_0.gguf"
    if target.exists():
        return target
    with needs_extra("local"):
        from filelock import FileLock
    from react.models.convert import convert

    partial = target.with_suffix(".partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():  # another process may have made it while we waited
                try:
                    convert(_download(repo), partial)
                    with partial.open("rb+") as written:
                        os.fsync(written.fileno())
                    partial.replace(target)
                finally:
                    partial.unlink(missing_ok=True)
    except OSError as error:
        raise ModelError(
            f"{target} cannot be written ({error}). REACT_CACHE names another folder."
        ) from error
    return target


def _download(repo: str) -> Path:
    """File by file in this thread: the hub's parallel download holds up Ctrl-C until it has finished."""
    with needs_extra("local"):
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError
    from react.models.convert import family, read_json

    def fetch(name: str) -> Path:
        return Path(hf_hub_download(repo, name, revision=folder.name))

    print(f"Fetching {repo} from Hugging Face. This happens once.", file=sys.stderr)
    try:
        folder = Path(hf_hub_download(repo, "config.json")).parent  # named after its commit
        family(read_json(folder / "config.json"))  # before gigabytes are fetched
        if "chat_template" not in read_json(fetch("tokenizer_config.json")):
            fetch("chat_template.jinja")
        try:
            shards = set(read_json(fetch("model.safetensors.index.json"))["weight_map"].values())
        except EntryNotFoundError:
            shards = {"model.safetensors"}
        for name in ("tokenizer.json", *sorted(shards)):
            fetch(name)
    except UsageError:
        raise
    except Exception as error:  # the hub's client and its transfer libraries share no base class
        reason = " ".join(str(error).split())[:300] or type(error).__name__
        raise ModelError(f"{repo} cannot be fetched. Check its name and the network. {reason}") from error
    return folder
