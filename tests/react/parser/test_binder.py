import json

import pytest

from react.events import Call
from react.parser import Unreadable, bind, parse, read_value
from react.parser.write import write_actions
from react.testing import strategies
from react.testing.properties import holds
from react.tool import Tool
from tests.support.replies import FOLDER, rows

BFCL = FOLDER.parents[2] / "shared" / "data" / "bfcl" / "simple.jsonl"
INT, TEXT = {"type": "integer"}, {"type": "string"}
TREE = {
    "$ref": "#/$defs/Node",
    "$defs": {
        "Node": {"properties": {"n": INT, "next": {"anyOf": [{"$ref": "#/$defs/Node"}, {"type": "null"}]}}}
    },
}


@pytest.mark.parametrize(
    ("schema", "value", "bound"),
    [
        (INT, "30", 30),
        (INT, 3.0, 3),
        (INT, "9007199254740993.0", 9007199254740993),
        ({"type": "float"}, "2.5", 2.5),
        ({"type": "dict"}, {"a": [1]}, {"a": [1]}),
        ({"type": "tuple", "items": INT}, ("1", 2), [1, 2]),
        ({"type": "any"}, "007", "007"),
        ({"type": "array", "prefixItems": [INT, TEXT]}, ["1", 2], [1, "2"]),
        ({"type": "array", "items": INT}, "7", [7]),
        ({"anyOf": [INT, TEXT]}, "7", "7"),
        ({"oneOf": [{"type": "array"}, TEXT]}, "a", "a"),
        ({"anyOf": [INT, {"type": "null"}]}, "7", 7),
        ({"type": "string", "nullable": True}, None, None),
        ({"enum": [1, 2]}, "2", 2),
        ({"const": "on"}, "ON", "on"),
        ({"type": "number", "multipleOf": 0.1}, 0.3, 0.3),
        (
            {"allOf": [{"properties": {"a": INT}}, {"properties": {"b": INT}}]},
            {"a": "1", "b": 2},
            {"a": 1, "b": 2},
        ),
        ({"properties": {}, "additionalProperties": INT}, {"a": "1"}, {"a": 1}),
        ({"properties": {}, "patternProperties": {"^x": INT}}, {"x1": "1"}, {"x1": 1}),
        ({"properties": {"a": INT}}, {"a": None}, {}),
        (TREE, {"n": "1", "next": {"n": 2, "next": None}}, {"n": 1, "next": {"n": 2, "next": None}}),
        ({"$ref": "#"}, 1, 1),
        ({"anyOf": [{"$ref": "#"}, INT]}, 1, 1),
        ({"properties": [], "required": True, "enum": 3, "type": {}}, {"a": 1}, {"a": 1}),
    ],
)
def test_binds(schema, value, bound):
    assert repr(bind(value, schema)) == repr(bound)


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        *((INT, value) for value in (True, 2.5, "007", "1,000", "", None, "9" * 5000, "1e9999", "٣")),
        ({"type": "number"}, float("nan")),
        ({}, float("inf")),
        (TEXT, True),
        ({"type": "boolean"}, 1),
        ({"enum": [1]}, True),
        ({"enum": ["ab", "AB"]}, "Ab"),
        ({"type": "array"}, "a, b"),
        ({**INT, "minimum": 1}, "0"),
        ({**INT, "exclusiveMaximum": 1}, 1),
        ({"pattern": r"^\d{4}$"}, "12"),
        ({"pattern": "^(a|aa)+$"}, "a" * 80 + "b"),
        ({"maxLength": 1}, "ab"),
        ({"minItems": 1}, []),
        ({"uniqueItems": True}, [1, 1]),
    ],
)
def test_refuses(schema, value):
    with pytest.raises(Unreadable, match="wrong value"):
        bind(value, schema)


@pytest.mark.parametrize(
    ("value", "fault", "path"),
    [({"next": {"n": "x"}}, "wrong_value", "next.n"), ({"next": {"m": 1}}, "unknown_argument", "next.m")],
)
def test_a_fault_has_a_path(value, fault, path):
    with pytest.raises(Unreadable) as error:
        bind(value, TREE | {"required": ["next"]})
    assert (error.value.retry.fault, error.value.retry.argument) == (fault, path)


def test_nested_unions_do_not_take_exponential_time():
    schema = {"anyOf": [{"type": "array", "items": {"$ref": "#"}, "maxItems": n} for n in (1, 2, 3)]}
    with pytest.raises(Unreadable):
        bind(json.loads("[" * 40 + "null" + "]" * 40), schema)


def test_valid_arguments_are_never_repaired():
    def check(step):
        assert parse(step.text, step.tools).repairs == ()

    holds(check, strategies.action_steps(), 100)


@pytest.mark.skipif(not BFCL.exists(), reason="BFCL is not beside the checkout")
def test_published_calls_fit_their_published_schemas():
    def first(accepted):
        """Each argument lists its accepted values, and "" means that it may be left out."""
        chosen = {key: values[0] for key, values in accepted.items() if values and values[0] != ""}
        return {key: plain(value) for key, value in chosen.items()}

    def plain(value):
        return (
            first(value)
            if isinstance(value, dict)
            else list(map(plain, value))
            if type(value) is list
            else value
        )

    read = []
    for row in rows(BFCL):
        ((name, accepted),) = row["ground_truth"][0].items()
        calls = (Call(name, first(accepted)),)
        read.append(getattr(parse(write_actions("", calls), row["functions"]), "calls", ()) == calls)
    assert sum(read) >= 0.97 * len(read)  # a few of the published answers break their own schema


def test_a_schema_without_properties_takes_any_object_as_it_is():
    outcome = parse('Action: a\nAction Input: {"arguments": {"x": 1.50}}', [Tool("a")])
    assert outcome.calls[0].args == {"arguments": {"x": 1.5}}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('{"a": 1}', {"a": 1}),
        ("Here it is:\n```json\n{'a': (1, None),}\n```\nEnjoy.", {"a": [1, None]}),
        ("```\n42\n```", 42),
        ('"a {b}"', "a {b}"),
        ("The list: [1, 2]", [1, 2]),
    ],
)
def test_read_value(text, value):
    assert read_value(text) == value


@pytest.mark.parametrize(
    "text", ["", "Oslo", "42 or so", '{"a": 1', '{"a": 1} or {"a": 2}', "NaN", "see [1]"]
)
def test_read_value_refuses(text):
    with pytest.raises(Unreadable):
        read_value(text)
