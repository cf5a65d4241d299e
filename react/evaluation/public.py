"""The public sets BFCL, HotpotQA and GSM8K: their rows as tasks, their tools, and BFCL's rules for calls."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import regex
from pydantic import BaseModel

from react.errors import ToolError, UsageError
from react.events import Call
from react.text.files import read_jsonl
from react.tool import Tool, tool

Fields = dict[str, Any]
ExpectedCall = dict[str, dict[str, list[Any]]]
"""`{tool: {argument: [accepted values]}}`. An argument that accepts "" may be left out."""

_JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array"}
SEARCH_RESULTS = 2
TITLE_WEIGHT = 3


@dataclass
class Converter:
    """Turns a row, as published or as a flattened copy, into a task's fields."""

    path: Path

    def __call__(self, row: Fields) -> Fields:
        """A row of no known set is passed on as it is."""
        if "expected" in row:
            return row
        if "functions" in row or "function" in row:
            return self._bfcl(row)
        if "answer" in row and "context" in row:
            return _hotpotqa(row)
        if "answer" in row and (
            "####" in str(row["answer"]) or "gsm8k" in f"{self.path.name}{row.get('id')}".lower()
        ):
            return row | {"expected": str(row["answer"]).rpartition("####")[2].strip(), "tools": "calculator"}
        return row

    def _bfcl(self, row: Fields) -> Fields:
        question = row["question"]
        if isinstance(question, list):  # turns, each a list of messages
            question = "\n\n".join(message["content"] for message in question[0])
        kind = regex.sub(r"(?:_python)?[_\d-]*$", "", str(row["id"]))
        calls = [] if kind.endswith("irrelevance") else row.get("ground_truth") or self._answers[row["id"]]
        functions = row.get("functions") or row["function"]
        return row | {
            "question": question,
            "expected": None,
            "kind": kind,
            "functions": functions,
            "calls": calls,
        }

    @functools.cached_property
    def _answers(self) -> Fields:
        path = self.path.parent / "possible_answer" / self.path.name
        if not path.is_file():
            raise UsageError(f"{self.path} has no ground_truth, and BFCL's {path} does not exist.")
        return {row["id"]: row["ground_truth"] for _, row in read_jsonl(path)}


def _hotpotqa(row: Fields) -> Fields:
    pairs = [
        (p["title"], p["text"]) if isinstance(p, dict) else (p[0], "".join(p[1])) for p in row["context"]
    ]
    named = {"id": row["_id"]} if "_id" in row else {}
    return named | row | {"expected": row["answer"], "kind": row.get("type", ""), "paragraphs": dict(pairs)}


def search_tool(paragraphs: Mapping[str, str]) -> Tool:
    """Search a HotpotQA row's paragraphs. Rare words, and those in a title, count most."""
    words = {title: _words(f"{title} {text}") for title, text in paragraphs.items()}

    def relevance(title: str, asked: set[str]) -> float:
        rarity = sum(
            math.log(1 + len(words) / sum(word in found for found in words.values()))
            for word in sorted(asked & words[title])
        )
        named = _words(title)
        return rarity + TITLE_WEIGHT * len(asked & named) / max(len(named), 1)

    @tool(read_only=True)
    def search(query: str) -> str:
        """Search Wikipedia and read the best-matching paragraphs.

        Args:
            query: A name, a title or a few keywords.
        """
        asked = _words(query)
        found = sorted((title for title in words if asked & words[title]), key=lambda t: -relevance(t, asked))
        if not found:
            raise ToolError("No paragraph has any of these words.")
        return "\n\n".join(f"[{title}] {paragraphs[title]}" for title in found[:SEARCH_RESULTS])

    return search


def _words(text: str) -> set[str]:
    return set(regex.findall(r"\w+", text.casefold()))


class Function(BaseModel):
    name: str
    description: str = ""
    parameters: dict[str, Any] = {"type": "dict"}


def stub(function: Function) -> Tool:
    """BFCL's functions have no bodies, so each only acknowledges its call."""
    schema = _json_schema(function.parameters)
    return Tool(function.name, function.description, schema, lambda **_: {"status": "ok"})


def _json_schema(schema: dict[str, Any]) -> dict[str, Any]:
    mapped = {key: value for key, value in schema.items() if key not in ("type", "optional")}
    if (kind := schema.get("type", "any")) != "any":
        mapped["type"] = _JSON_TYPES.get(kind, kind)
    if "properties" in schema:
        mapped["properties"] = {name: _json_schema(inner) for name, inner in schema["properties"].items()}
    if "items" in schema:
        mapped["items"] = _json_schema(schema["items"])
    return mapped


def calls_match(calls: Sequence[Call], expected: Sequence[ExpectedCall]) -> bool:
    """Whether the calls are the expected ones, in any order. As in BFCL, each takes the first that fits."""
    left = list(calls)
    for wanted in expected:
        fitting = (
            at for at, call in enumerate(left) if call.tool in wanted and _fits(call.args, wanted[call.tool])
        )
        if (at := next(fitting, None)) is None:
            return False
        del left[at]
    return not left


def _fits(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        if not isinstance(value, dict) or not value.keys() <= wanted.keys():
            return False
        choices = {key: found if isinstance(found, list) else [found] for key, found in wanted.items()}
        return all(
            any(_fits(value[key], choice) for choice in accepted) if key in value else "" in accepted
            for key, accepted in choices.items()
        )
    if isinstance(wanted, list):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_fits, value, wanted))
    if isinstance(wanted, str):
        return isinstance(value, str) and _standard(value) == _standard(wanted)
    return bool(value == wanted) and isinstance(value, bool) == isinstance(wanted, bool)


def _standard(text: str) -> str:
    """BFCL ignores letter case, spaces and some punctuation."""
    return regex.sub(r"[ ,./_*^-]", "", text).lower().replace("'", '"')
