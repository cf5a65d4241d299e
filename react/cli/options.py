"""The options that the commands share, and the agent that they describe."""

import json
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from react.errors import UsageError
from react.settings import Settings

if TYPE_CHECKING:
    from react.agent import Agent
    from react.models.base import Model

Command = TypeVar("Command", bound=Callable[..., Any])

LEVERS = ("grammar", "examples", "remind", "check-repeats", "check-sources", "thought", "last-step")
_POSITIVE = click.IntRange(min=1)
_AMOUNT = click.FloatRange(min=0, min_open=True)


def _setting(flag: str, kind: Any, help: str, **more: Any) -> Callable[[Command], Command]:
    default = getattr(Settings, flag.removeprefix("--").replace("-", "_"))
    return click.option(flag, type=kind, default=default, show_default=bool(default), help=help, **more)


_AGENT_OPTIONS: list[Callable[[Any], Any]] = [
    click.option(
        "--model", "-m", help="A name at --base-url, PROVIDER:NAME, a .gguf file, local[:NAME] or human."
    ),
    click.option(
        "--base-url", metavar="URL", help="An OpenAI-compatible endpoint. Its key is REACT_API_KEY."
    ),
    click.option(
        "--tools", "-t", multiple=True, help="A built-in tool, a .py file or module:name. Repeatable."
    ),
    click.option(
        "--sql", metavar="DATABASE", help="Offer read-only SQL on a SQLite file or a PostgreSQL URL."
    ),
    click.option(
        "--mcp", metavar="SERVER", multiple=True, help="Offer an MCP server's tools: a command or URL."
    ),
    _setting("--instructions", str, "What the agent is for."),
    _setting("--lang", click.Choice(["en", "zh"], case_sensitive=False), "The language of the prompts."),
    _setting(
        "--prompts", click.Path(exists=True, file_okay=False), "A folder of templates that replace ours."
    ),
    click.option("--examples", multiple=True, metavar="TRACE", help="Saved runs to show as worked examples."),
    click.option(
        "--context", multiple=True, metavar="KEY=VALUE", help="For tools only; hidden from the model."
    ),
    _setting("--max-steps", _POSITIVE, "The cap on model replies.", metavar="N"),
    _setting("--max-seconds", _AMOUNT, "The cap on a run's time.", metavar="N"),
    _setting("--max-total-tokens", _POSITIVE, "The cap on a run's tokens.", metavar="N"),
    _setting("--max-cost", _AMOUNT, "The cap on a run's cost. Needs --prices.", metavar="N"),
    click.option(
        "--prices", type=float, nargs=2, metavar="IN OUT", help="Of a million prompt and output tokens."
    ),
    _setting("--tool-timeout", _AMOUNT, "Seconds that a tool call may take.", metavar="N"),
    _setting("--observation-chars", _POSITIVE, "Cut a tool's result to this length.", metavar="N"),
    _setting("--memory", click.Choice(["summary", "window", "all"]), "What is kept of earlier turns."),
    _setting(
        "--memory-tokens", click.IntRange(min=0), "Summarise earlier turns past this size.", metavar="N"
    ),
    _setting("--memory-turns", click.IntRange(min=0), "The turns that --memory window keeps.", metavar="N"),
    click.option("--summary-model", help="A cheaper model for summaries, named as for --model."),
    click.option("--fallback", multiple=True, help="A model to try when the first one fails. Repeatable."),
    click.option("--temperature", type=click.FloatRange(min=0), metavar="N", help="[default: 0]"),
    click.option("--max-tokens", type=_POSITIVE, metavar="N", help="The limit for one reply."),
    click.option(
        "--window", type=_POSITIVE, metavar="N", help="The context size, if the server does not tell."
    ),
    click.option("--extra-body", metavar="JSON", help="More fields for each request."),
    click.option("--without", multiple=True, type=click.Choice(LEVERS), help="Switch one off. Repeatable."),
]

store_option = click.option(
    "--store", envvar="REACT_STORE", metavar="URL", help="sqlite:///FILE, postgresql://... or redis://..."
)


def _session(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    if name == "":  # an unset shell variable, and nothing would be saved
        raise UsageError("The session's name is empty.")
    return name


session_option = click.option("--session", callback=_session, help="Remember the conversation by this name.")


def agent_options(command: Command) -> Command:
    """The command gets them as keywords, to hand to `build_agent`."""
    for option in reversed(_AGENT_OPTIONS):
        command = option(command)
    return command


def build_agent(options: dict[str, Any], **overrides: Any) -> "Agent":
    """`overrides` are keywords of `Agent`. The model comes last, since fetching one may take minutes."""
    from react.agent import Agent
    from react.levers.examples import load_examples
    from react.stores import open_store
    from react.tooling.loading import load_toolkit, load_tools

    keywords = {field.name: options[field.name] for field in fields(Settings) if field.name in options}
    keywords["examples"] = [run for path in options["examples"] for run in load_examples(path)] or True
    keywords |= {lever.replace("-", "_"): False for lever in options["without"]}
    specs = [
        spec for given in options["tools"] for spec in ([given] if Path(given).exists() else given.split(","))
    ]
    keywords["tools"] = [tool for spec in specs if spec.strip() for tool in load_tools(spec.strip())]
    for kit, targets in (("sql", [options["sql"]] if options["sql"] else []), ("mcp", options["mcp"])):
        keywords["tools"] += [tool for target in targets for tool in load_toolkit(kit, target)]
    if options.get("session") or options.get("store"):
        keywords["store"] = open_store(options.get("store") or default_store())
    if "model" not in overrides:
        keywords["model"] = _model(options["model"], options)
    if options["summary_model"]:
        keywords["summary_model"] = _model(options["summary_model"], options)
    return Agent(**keywords | overrides)


def context_of(options: dict[str, Any]) -> dict[str, str]:
    if any("=" not in pair for pair in options["context"]):
        raise UsageError("--context takes KEY=VALUE, as in --context user=42.")
    return dict(pair.split("=", 1) for pair in options["context"])


def default_store() -> str:
    folder = Path(click.get_app_dir("text-react"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return f"sqlite:///{folder / 'sessions.db'}"


def _model(name: str | None, options: dict[str, Any]) -> "Model":
    from react.models.base import Prices
    from react.models.resolve import resolve_model

    given = {key: options[key] for key in ("temperature", "max_tokens", "window") if options[key] is not None}
    if options["prices"]:
        given["prices"] = Prices(*options["prices"])
    if options["extra_body"]:
        try:
            given["extra_body"] = dict(json.loads(options["extra_body"]))
        except (TypeError, ValueError) as error:
            raise UsageError("""--extra-body must be a JSON object, such as '{"seed": 1}'.""") from error
    return resolve_model(name, options["base_url"], fallbacks=options["fallback"], **given)
