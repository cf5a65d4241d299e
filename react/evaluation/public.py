"""Turn the rows of BFCL, HotpotQA and GSM8K into a task's fields, as published or as flattened copies."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import regex

from react.errors import UsageError
from react.text.files import read_jsonl

Fields = dict[str, Any]


@dataclass
class Converter:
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
