import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from react import tool
from react.schema.signature import descriptions, signature


class Line(BaseModel):
    sku: str = Field(description="Product code.")
    parts: list["Line"] = []


def test_it_says_types_choices_bounds_and_defaults():
    def book(
        day: datetime.date,
        minutes: Annotated[int, Field(le=240)],
        room: Literal["a", "b"] = "a",
        note: str | None = None,
    ): ...

    assert signature("book", tool(book).parameters) == (
        'book(day: YYYY-MM-DD, minutes: integer <=240, room?: "a"|"b" = "a", note?: string)'
    )


def test_nested_and_recursive_models():
    def order(lines: list[Line], rush: bool): ...

    made = tool(order)
    assert (
        signature("order", made.parameters)
        == "order(lines: [{sku: string, parts?: [object] = []}], rush: boolean)"
    )
    assert list(descriptions(made.parameters, made.parameters)) == [("sku", "Product code.")]


def test_a_schema_that_says_little():
    properties = {"a": True, "b": {"$ref": "#/nowhere"}, "c": {"type": ["string", "null"]}}
    assert signature("t", {"properties": properties}) == "t(a?: any, b?: any, c?: string)"


def test_references_that_multiply_are_not_all_spelt_out():
    def level(depth):
        return {"properties": {f"f{n}": {"$ref": f"#/$defs/{depth + 1}"} for n in range(20)}}

    schema = level(0) | {"$defs": {str(depth): level(depth) for depth in range(1, 9)}}
    assert len(signature("t", schema)) < 200_000


def test_every_branch_of_a_union_at_the_top_is_shown():
    def form(name, said):
        return {"description": said, "properties": {name: {"type": "string"}}, "required": [name]}

    schema = {
        "properties": {"page": {"type": "integer"}},
        "oneOf": [form("text", "Typed in."), {"$ref": "#/$defs/link"}],
        "$defs": {"link": {"anyOf": [form("url", "Fetched.")]}},
    }
    assert signature("add", schema) == "add(page?: integer, text: string) | add(page?: integer, url: string)"
    assert list(descriptions(schema, schema)) == [("text", "Typed in."), ("url", "Fetched.")]


def test_a_description_is_found_wherever_it_stands_under_a_field():
    def said(text):
        return {"type": "string", "description": text}

    properties = {
        "a": {"oneOf": [said("Branch."), {"items": said("Item.")}]},
        "b": {"$ref": "#/$defs/unit", "description": "Own."},
        "c": {"additionalProperties": said("Value.")},
        "d": {"prefixItems": [said("First.")]},
    }
    schema = {"properties": properties, "$defs": {"unit": said("Shared.")}}
    found = " ".join(f"{name}:{text}" for name, text in descriptions(schema, schema))
    assert found == "a:Branch. a:Item. b:Own. b:Shared. c:Value. d:First."
    assert signature("t", schema) == "t(a?: string|[string], b?: string, c?: {...: string}, d?: [string])"
