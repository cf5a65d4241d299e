"""Write random sentences of a GBNF grammar, preferring the characters and words that trouble a parser."""

import json
import re

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\[(?:[^\]\\]|\\.)*\]|\{\d+(?:,\d+)?\}|[\w-]+|[()|?*+]')
_REPEATS = {"?": (0, 1), "*": (0, 3), "+": (1, 4)}
_WORDS = [
    "Action",
    "Action Input",
    "Final Answer",
    "Observation",
    "Thought",
    "word",
    "`",
    "{",
    "}",
    "'",
    "**",
]
_CHARACTERS = [*'abfnrtu0159 .,:："\\/<>-+eE\n', "中", "é"]


def sentence(grammar, random):
    rules = {}
    for line in filter(None, grammar.split("\n")):
        name, body = line.split(" ::= ", 1)
        rules[name] = _choice([*reversed(_TOKEN.findall(body))])

    def write(node, depth):
        if isinstance(node, list):  # alternatives; deep down, the first one, which is the simplest
            items = node[0] if depth > 25 else random.choice(node)
            return "".join(
                write(item, depth + 1) for item, low, high in items for _ in range(random.randint(low, high))
            )
        if node.startswith('"'):
            return json.loads(node, strict=False)
        if node.startswith("["):
            words = _WORDS if node.startswith("[^") else []
            return random.choice([text for text in _CHARACTERS + words if re.fullmatch(f"{node}+", text)])
        return write(rules[node], depth)

    return write("root", 0)


def _choice(tokens):
    options = [[]]
    while tokens and (token := tokens.pop()) != ")":
        if token == "|":
            options.append([])
        elif token in _REPEATS or token.startswith("{"):
            counts = _REPEATS.get(token) or [int(count) for count in token[1:-1].split(",")]
            options[-1][-1] = (options[-1][-1][0], counts[0], min(counts[-1], 4))
        else:
            options[-1].append((_choice(tokens) if token == "(" else token, 1, 1))
    return options
