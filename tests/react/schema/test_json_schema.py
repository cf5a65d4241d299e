import pytest

from react.parser import Unreadable, bind
from react.schema.json_schema import flatten
from react.schema.signature import descriptions, signature

TEXT = {"type": "string"}


def test_the_prompt_and_the_check_see_the_same_schema():
    schema = {
        "allOf": [{"$ref": "#/$defs/a~1b"}, {"properties": {"days": {"type": "integer"}}}],
        "$defs": {"a/b": {"properties": {"city": TEXT}, "required": ["city"]}},
    }
    assert signature("forecast", schema) == "forecast(city: string, days?: integer)"
    assert bind({"city": "Oslo", "days": "2"}, schema) == {"city": "Oslo", "days": 2}
    with pytest.raises(Unreadable, match="missing argument city"):
        bind({"days": 2}, schema)


def test_rules_beside_a_reference_apply_too():
    root = {"$defs": {"text": TEXT}}
    assert flatten({"$ref": "#/$defs/text", "maxLength": 2}, root) == TEXT | {"maxLength": 2}


@pytest.mark.parametrize("reference", ["#", "#/nowhere", "https://example.com/schema"])
def test_a_reference_that_leads_nowhere_allows_anything(reference):
    assert flatten({"$ref": reference}) == {}


def test_references_that_multiply_are_followed_once():
    levels = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 100} for n in range(6)}
    assert flatten({"$ref": "#/$defs/0", "$defs": levels | {"6": TEXT}}) == TEXT


def test_a_schema_that_holds_itself_is_described_in_finite_words():
    node = {"properties": {"next": {"$ref": "#", "minProperties": 1, "description": "The rest."}}}
    assert set(descriptions(node, node)) == {("next", "The rest.")}
