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
