"""Tools, written in the many ways that people write functions."""

import asyncio
import dataclasses
import datetime
import enum
import functools
import itertools
import json
import math
import sqlite3
import threading
import types
import uuid
from collections import deque
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple, NotRequired, TypedDict, Unpack

import pytest
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from react import Context, Tool, tool
from react.errors import UsageError
from react.parser import Unreadable, bind, parse
from react.schema.output import schema_of
from react.schema.signature import signature
from react.tool import MAX_KEPT, MAX_YIELDED, as_text, as_tool, by_name, read_out

if TYPE_CHECKING:
    import uuid as ids
    from pathlib import PurePosixPath

    from not_installed import DataFrame

    from react import Context as Given


class Unit(enum.Enum):
    CELSIUS = "c"
    FAHRENHEIT = "f"


class Trip(BaseModel):
    """Plan a trip."""

    model_config = ConfigDict(strict=True)
    city: str = Field(description="Where to.")
    day: datetime.date
    nights: int = Field(1, ge=1)


@dataclasses.dataclass
class Point:
    x: int


class Task(BaseModel):
    title: str
    subtasks: list["Task"] = []


def call(candidate, args, **context):
    made = as_tool(candidate)
    return made(**made.prepare(args, Context(context)))


def properties(candidate):
    return as_tool(candidate).parameters["properties"]


def test_a_plain_function_gives_its_name_description_and_schema():
    def repeat(text: str, times: int = 2) -> str:
        """Repeat a text."""
        return text * times

    assert as_tool(repeat).spec == {
        "name": "repeat",
        "description": "Repeat a text.",
        "parameters": {
            "type": "object",
            "properties": {"text": {"type": "string"}, "times": {"type": "integer", "default": 2}},
            "required": ["text"],
        },
    }
    assert call(repeat, {"text": "ab"}) == "abab"
    assert tool(repeat)("a", 3) == "aaa"
    assert not as_tool(repeat).read_only


def test_options_apply_to_a_function_or_to_a_copy_of_a_tool():
    @tool(name="now", description="Own words.", read_only=True, timeout=3)
    def clock():
        """Docstring."""

    guarded = tool(clock, approval=True)
    assert (guarded.name, guarded.description, guarded.read_only, guarded.timeout) == (
        "now",
        "Own words.",
        True,
        3,
    )
    assert guarded.approval and not clock.approval


def test_an_async_function():
    async def double(n: int):
        return 2 * n

    assert asyncio.run(call(double, {"n": 4})) == 8


DOCSTRINGS = {
    "google": "Weather.\n\nArgs:\n    city (str): The\n        city.\n\nReturns:\n    Text.",
    "google without a blank line": "Weather.\nArgs:\n    city: The city.",
    "google with bullets": "Weather.\n\nParameters:\n    - city (str): The city.",
    "numpy": "Weather.\n\nParameters\n----------\ncity : str\n    The city.\n\nReturns\n-------\nstr",
    "sphinx": "Weather.\n\n:param str city: The city.\n:return: Text.",
    "epydoc": "Weather.\n\n@param city: The city.",
    "chinese": "Weather.\n\n参数:\n    city: The city.\n\n返回:\n    文本",
    "chinese punctuation": "Weather.\n\n参数：\n    city（str）：The city.\n返回值：\n    文本",
    "mixed": "Weather.\n\nArgs：\n    city：The city.",
}


@pytest.mark.parametrize("docstring", DOCSTRINGS.values(), ids=DOCSTRINGS)
def test_docstring_styles(docstring):
    def weather(city: str): ...

    weather.__doc__ = docstring.replace("\n", "\n    ")
    summary, _, rest = as_tool(weather).description.partition("\n")
    assert summary == "Weather." and "city" not in rest
    assert rest.split()[-1:] in ([], docstring.split()[-1:]) and bool(rest) != docstring.endswith("city.")
    assert properties(weather) == {"city": {"type": "string", "description": "The city."}}


@pytest.mark.parametrize(
    "docstring",
    [
        "查询天气。输入：城市名，例如：北京。",
        "Weather.\n\nUse it for today only: not for forecasts.",
        "Weather.\n\nIt reads:\n    https://localhost/weather\n    unit (metric): Celsius",
    ],
)
def test_prose_is_kept_whole(docstring):
    def weather(city: str): ...

    weather.__doc__ = docstring.replace("\n", "\n    ").replace("\n    \n", "\n\n")
    assert as_tool(weather).description == docstring


def test_descriptions_and_limits_in_hints_come_before_the_docstring():
    def book(
        room: Annotated[str, "Which room."],
        minutes: Annotated[int, Field(le=240, description="How long.")] = 30,
        guests: list[str] = Field(default_factory=list, description="Who."),  # noqa: B008
    ):
        """Book.

        Args:
            room: Not this.
        """
        return room, minutes, guests

    assert [p["description"] for p in properties(book).values()] == ["Which room.", "How long.", "Who."]
    assert properties(book)["minutes"]["maximum"] == 240
    assert call(book, {"room": "A"}) == ("A", 30, [])
    with pytest.raises(ValidationError, match="minutes"):
        call(book, {"room": "A", "minutes": 241})


@pytest.mark.parametrize(
    ("hint", "given", "received"),
    [
        (Unit, "f", Unit.FAHRENHEIT),
        ("Unit | None", "c", Unit.CELSIUS),
        (list["Unit"], ["c"], [Unit.CELSIUS]),
        (Literal["a", "b"], "b", "b"),
        (datetime.date, "2026-03-01", datetime.date(2026, 3, 1)),
        (datetime.datetime, "2026-03-01 14:00", datetime.datetime(2026, 3, 1, 14)),
        (datetime.time, "14:30", datetime.time(14, 30)),
        (Decimal, 0.1, Decimal("0.1")),
        (float, 3, 3.0),
        (int, 10**30, 10**30),
        (tuple[int, str], [1, "a"], (1, "a")),
        (set[int], [1, 1], {1}),
        (dict[int, float], {"1": 2}, {1: 2.0}),
        (list[Task], [{"title": "a"}], [Task(title="a")]),
        (Point, {"x": 1}, Point(1)),
    ],
)
def test_json_becomes_the_hinted_type(hint, given, received):
    def echo(value):
        return value

    echo.__annotations__["value"] = hint
    result = call(echo, {"value": given})
    assert (result, type(result)) == (received, type(received))


def test_without_hints_a_default_tells_the_type():
    def forecast(city, days=3, hourly=False):
        return city, days, hourly

    assert [p.get("type") for p in properties(forecast).values()] == [None, "number", "boolean"]
    assert call(forecast, {"city": "Oslo", "days": "5", "hourly": "false"}) == ("Oslo", 5, False)
    assert call(forecast, {"city": "Oslo", "days": 0.5})[1] == 0.5


def test_a_default_of_none_allows_null():
    def weather(city: str = None):  # noqa: RUF013
        return city

    assert call(weather, {"city": None}) is None


def test_names_that_pydantic_reserves_or_that_are_not_english():
    def save(json: str, schema: str, _id: int, model_config: int, title: str, 城市: str):
        return json, schema, _id, model_config, title, 城市

    args = {"json": "j", "schema": "s", "_id": 1, "model_config": 2, "title": "t", "城市": "北京"}
    assert list(properties(save)) == list(args)
    assert call(save, args) == tuple(args.values())


@pytest.mark.filterwarnings("error")
def test_a_default_is_the_functions_own_object():
    seen = {"lock": threading.Lock()}

    def note(text: str, state=seen):
        return state

    assert call(note, {"text": "a"}) is seen


def test_a_hint_that_only_a_type_checker_can_resolve_is_harmless_where_the_model_does_not_need_it():
    def head(rows: "int", table: "DataFrame") -> "DataFrame":
        return table[:rows]

    assert call(functools.partial(head, table=[1, 2, 3]), {"rows": 2}) == [1, 2]
    with pytest.raises(UsageError, match=r"head.*DataFrame"):
        tool(head)


def test_what_a_partial_fixed_is_hidden_and_cannot_be_overridden():
    def search(index: sqlite3.Connection, query: str, *, key: str, **filters):
        """Search."""
        return index, query, key, filters

    made = tool(functools.partial(search, "index", key="secret"))
    assert (made.name, made.description, list(properties(made))) == ("search", "Search.", ["query"])
    assert "secret" not in str(made.spec)
    assert call(made, {"query": "q", "key": "mine", "year": 2026}) == ("index", "q", "secret", {"year": 2026})


def test_context_is_hidden_and_cannot_be_set():
    def whoami(context: Context, also: "Context | None" = None, **more):
        return context["user"], also["user"]

    assert properties(whoami) == {}
    assert call(whoami, {"context": {"user": "root"}, "also": {"user": "root"}}, user="u1") == ("u1", "u1")


def test_decorated_functions():
    def logged(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            return function(*args, **kwargs)

        return wrapper

    def name_of(unit: "Unit"):
        """Name a unit."""
        return unit.name

    for decorated in (logged(name_of), functools.cache(name_of)):
        assert (as_tool(decorated).name, as_tool(decorated).description) == ("name_of", "Name a unit.")
        assert call(decorated, {"unit": "c"}) == "CELSIUS"


class Account:
    def __init__(self, balance):
        self.balance = balance

    def deposit(self, amount: int):
        return self.balance + amount

    @tool(approval=True)
    def withdraw(self, amount: int):
        return self.balance - amount

    @classmethod
    def kind(cls, upper: bool):
        return cls.__name__.upper()

    shared = tool(lambda amount: amount, name="shared")


def test_methods():
    assert call(Account(10).deposit, {"amount": 1}) == 11
    assert call(Account.kind, {"upper": True}) == "ACCOUNT"
    assert [call(Account(n).withdraw, {"amount": 1}) for n in (10, 20)] == [9, 19]
    assert Account(10).withdraw(4) == 6
    assert Account(10).withdraw.approval
    assert list(properties(Account(10).withdraw)) == ["amount"]
    assert Account(10).shared(5) == 5


@pytest.mark.parametrize("method", [Account.deposit, Account.withdraw])
def test_a_method_without_its_instance_is_refused(method):
    with pytest.raises(UsageError, match="instance"):
        by_name([method])


def test_a_callable_class_or_instance():
    class Greeter:
        """Greet someone."""

        name = "greet"

        def __call__(self, who: str):
            """Say it.

            Args:
                who: A name.
            """
            return f"Hello, {who}"

    for candidate in (Greeter, Greeter()):
        assert (as_tool(candidate).name, as_tool(candidate).description) == (
            "greet",
            "Greet someone.\n\nSay it.",
        )
        assert properties(candidate)["who"]["description"] == "A name."
        assert call(candidate, {"who": "you"}) == "Hello, you"


def test_a_dataclass_does_not_show_its_fields():
    @dataclasses.dataclass
    class Search:
        key: str = "secret"

        def __call__(self, query: str):
            """Search."""

    assert as_tool(Search()).description == "Search."


def test_a_lone_pydantic_parameter_is_the_arguments_model():
    def plan(trip: Trip, context: Context):
        return trip

    class Planner:
        description = "Own words."

        def __call__(self, trip: Trip):
            return trip

    assert (as_tool(plan).description, as_tool(Planner).description) == ("Plan a trip.", "Own words.")
    for candidate in (plan, Planner):
        assert list(properties(candidate)) == ["city", "day", "nights"]
        assert "description" not in as_tool(candidate).parameters
        assert call(candidate, {"city": "Oslo", "day": "2026-03-01"}).day == datetime.date(2026, 3, 1)


def test_a_pydantic_class_can_be_its_own_tool():
    class Nights(Trip):
        """Count nights."""

        def __call__(self):
            return self.nights

    assert (as_tool(Nights).name, as_tool(Nights).description) == ("Nights", "Count nights.")
    assert call(Nights, {"city": "Oslo", "day": "2026-03-01", "nights": 3}) == 3


def test_an_arguments_model_that_holds_itself():
    def add(task: Task):
        return task.subtasks[0].title

    assert list(properties(add)) == ["title", "subtasks"]
    assert call(add, {"title": "a", "subtasks": [{"title": "b"}]}) == "b"


def test_a_json_schema_and_a_callable():
    spec = {
        "name": "neg",
        "description": "Negate.",
        "parameters": {"type": "object", "properties": {"n": {}}},
    }
    assert call(Tool(**spec, function=lambda n: -n), {"n": 1}) == -1
    assert call({**spec, "function": lambda n: -n}, {"n": 1}) == -1
    assert as_tool(spec).spec == as_tool({"type": "function", "function": spec}).spec == spec
    with pytest.raises(UsageError, match="no function"):
        call(spec, {"n": 1})


def needs_connection(connection: sqlite3.Connection): ...


class NeedsKey:
    def __init__(self, key): ...
    def __call__(self): ...


@pytest.mark.parametrize(
    ("candidate", "message"),
    [
        (lambda x: x, "lambda has no name"),
        (math, "not a module"),
        ("calculator", "not a str"),
        (math.sqrt, "positional-only"),
        (max, "Wrap it"),
        (Account, "needs a __call__"),
        (NeedsKey, "Pass an instance"),
        (needs_connection, "needs_connection.*Connection"),
        ({"description": "x"}, 'needs a "name"'),
    ],
)
def test_what_cannot_be_a_tool_gets_one_line(candidate, message):
    with pytest.raises(UsageError, match=message) as caught:
        as_tool(candidate)
    assert "\n" not in str(caught.value)


def test_a_name_in_place_of_the_function_is_explained():
    with pytest.raises(UsageError, match="name='search'"):
        tool("search")


def test_names_are_unique_but_one_tool_may_be_listed_twice():
    first, second = (tool(lambda: None, name="same") for _ in range(2))
    assert by_name([first, first]) == {"same": first}
    with pytest.raises(UsageError, match="Two tools are named same"):
        by_name([first, second])


def test_a_default_that_is_a_secret_is_not_shown_and_still_applies(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "from-the-environment")

    class Login(BaseModel):
        password: str = "hunter2"

    def fetch(
        login: Login,
        api_key: str = "hunter2",
        url: str = "postgresql://me:hunter2@db/shop",
        pass_: str = "from-the-environment",
        author: str = "Li",
    ): ...

    made = tool(fetch)
    assert "hunter2" not in str(made.spec) and "from-the" not in str(made.spec)
    assert made.parameters["properties"]["author"]["default"] == "Li"
    assert made.parameters["required"] == ["login"]
    assert made.prepare({"login": {}}, Context())["api_key"] == "hunter2"


@pytest.mark.parametrize(
    ("before", "entries", "after"),
    [
        ("Close.\n\n", "Args:\n    number: Its\n        number.\n\n", "Warning:\n    Empty it first."),
        (
            "Close.\n\n",
            "Args:\n    number: Its number.\n\n",
            "Never on a Sunday.\n\nRaises:\n    OSError: Shut.",
        ),
        (
            "Close.\n\n",
            "Parameters\n----------\nnumber : int\n    Its number.\n\n",
            "Notes\n-----\nFor good.",
        ),
        (
            "Close.\n\n",
            ":param number: Its number.\n:type number: int\n",
            ":returns: Cents.\n\n.. warning:: Slow.",
        ),
        ("Close.\n\n", "参数：\n    number：Its number.\n", "注意：\n    不可撤销。\n返回：\n    余额"),
        ("Close.\n\nArgs:\n", "    number: Its number.\n    context: Hidden.\n", "    **more: Such as why."),
    ],
)
def test_all_of_a_docstring_is_kept_but_the_entries_that_went_into_the_schema(before, entries, after):
    def close(number: int, context: Context, **more): ...

    close.__doc__ = before + entries + after
    assert as_tool(close).description == before + after
    assert properties(close)["number"]["description"] == "Its number."


def test_without_a_hint_the_docstring_tells_the_type():
    def ship(speed): ...

    ship.__doc__ = "Ship.\n\nArgs:\n    speed ('fast' or 'slow'): How."
    assert properties(ship)["speed"]["description"] == "('fast' or 'slow') How."


def test_hints_that_are_imported_only_for_type_checking():
    def find(given: "Given", path: "PurePosixPath", keys: "list[ids.UUID]"):
        return given["user"], path.name, keys

    key = uuid.uuid4()
    assert call(find, {"path": "a/b", "keys": [str(key)]}, user="li") == ("li", "b", [key])


class Address(TypedDict):
    town: str
    floor: NotRequired[int]


class Parcel(TypedDict, total=False):
    to: list[Address] | None


def test_the_standard_typed_dict():
    def send(parcel: Parcel, sender: Annotated[Address, "From."] | None = None):
        return parcel

    assert "parcel: {to?: [{town: string, floor?: integer}]}" in signature("send", as_tool(send).parameters)
    assert schema_of(list[Address])["$defs"]["Address"]["required"] == ["town"]
    assert call(send, {"parcel": {"to": [{"town": "Oslo"}]}}) == {"to": [{"town": "Oslo"}]}


def test_variadic_parameters_are_shown_or_refused_by_name():
    def join(separator: str, *words: str): ...
    def wrapper(*args, **kwargs): ...
    def unpacked(**address: Unpack[Address]): ...
    def padded(town: str, *args, **kwargs): ...
    def due(**days: datetime.date):
        return days

    for function, name in ((join, "words"), (wrapper, "args"), (unpacked, "address")):
        with pytest.raises(UsageError, match=rf"{function.__name__} .*\*{name}"):
            as_tool(function)
    assert signature("padded", as_tool(padded).parameters) == "padded(town: string)"
    assert signature("due", as_tool(due).parameters) == "due(...: YYYY-MM-DD)"
    assert call(due, {"rent": "2027-03-01"}) == {"rent": datetime.date(2027, 3, 1)}


@pytest.mark.parametrize("hint", [datetime.datetime, datetime.date, datetime.time, datetime.timedelta])
@pytest.mark.parametrize("number", ["20270315", 86400, "1430.5", "-1"])
def test_a_number_is_not_taken_for_a_date_or_a_time(hint, number):
    def book(when: list[hint | None]): ...

    with pytest.raises(Unreadable):
        bind({"when": [number]}, as_tool(book).parameters)


@pytest.mark.parametrize("amount", ["0.1", "1.000000000000000001", "12345678901234567.89", "9" * 40])
def test_a_decimal_keeps_every_digit(amount):
    def pay(amounts: list[Decimal | None] | None, rate: float):
        return amounts, rate

    (made,) = parse(f'Action: pay\nAction Input: {{"amounts": [{amount}], "rate": {amount}}}', [pay]).calls
    assert call(pay, made.args) == ([Decimal(amount)], float(amount))


class Stock(NamedTuple):
    name: str
    left: int


class Customer:
    def __init__(self):
        self.name, self.api_key, self._state = "Li", "hunter2", 1


def rows(query):
    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row
    return connection.execute(query).fetchall()


@pytest.mark.parametrize(
    ("value", "data"),
    [
        (rows("SELECT 'mug' AS name, 0.1 + 0.2 AS price"), [{"name": "mug", "price": 0.1 + 0.2}]),
        (rows("SELECT 1 AS id, 2 AS id"), [[["id", 1], ["id", 2]]]),
        ({"rows": [Stock("mug", 2)]}, {"rows": [{"name": "mug", "left": 2}]}),
        (types.MappingProxyType({"a": deque([1])}), {"a": [1]}),
        ({"a": 1}.values(), [1]),
        (Customer(), {"name": "Li"}),
    ],
)
def test_rows_and_collections_keep_their_data(value, data):
    assert json.loads(as_text(value)) == data


def test_arrays_keep_every_digit_and_item():
    numpy = pytest.importorskip("numpy")
    values = [123456789.25 + n for n in range(2000)]
    assert json.loads(as_text({"v": numpy.array(values), "n": numpy.int64(3)})) == {"v": values, "n": 3}
    assert "2027-03-15" in as_text(numpy.array(["2027-03-15"], dtype="datetime64[ns]"))


def test_data_frames_keep_every_row_and_digit():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"town": [f"t{n}" for n in range(99)], "sum": 123456789012.55})
    lines = ["town,sum", *(f"t{n},123456789012.55" for n in range(99))]
    for table in (frame, frame.set_index("town"), frame.set_index("town")["sum"]):
        assert as_text(table).splitlines() == lines


def test_a_long_generator_runs_to_its_end_and_an_endless_one_is_said_to_be_stopped():
    async def numbers():
        for number in range(MAX_KEPT + 5):
            yield number

    first = list(range(MAX_KEPT))
    for result in (read_out(lambda: iter(range(MAX_KEPT + 5))), asyncio.run(read_out(numbers))):
        assert result == {"total_items": MAX_KEPT + 5, "first_items": first}
    assert read_out(itertools.count) == {"stopped_unfinished_after": MAX_YIELDED, "first_items": first}
