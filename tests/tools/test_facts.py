import datetime
import stat
import uuid

import pytest

from react import Context, StoreError, ToolError
from react.events import Observed
from react.middleware import cache_tools
from react.tools import Facts
from react.tools.facts import SHOWN
from tests.support.doors import action, final, scripted, text_of


@pytest.fixture(params=["sqlite", "postgres"])
def where(request, tmp_path):
    return tmp_path / "facts.db" if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture
def user():
    return Context({"user": uuid.uuid4()})


def recalled(facts, context, query=""):
    return [line.partition(": ")[2] for line in facts.recall(context, query).splitlines()[1:]]


def test_a_fact_outlives_the_session_and_the_agent_and_is_for_one_user(where):
    def run(user, *calls):
        agent = scripted(*calls, final(), tools=Facts(where).tools)
        events = agent.run("Hello.", context={"user": user}).events
        assert "context" not in text_of(agent.model.requests[0])
        return " ".join(event.text for event in events if isinstance(event, Observed))

    run("ann", action("remember", fact="Allergic to nuts."))
    assert f"{datetime.date.today()}: Allergic to nuts." in run("ann", action("recall", query="allergy"))
    for other in ("bob", "Ann", "ann ", "%", "' OR ''='"):
        assert run(other, action("recall", query="nuts")) == "Nothing is saved about this user."
    for forged in ({"user": "ann"}, {"context": {"user": "ann"}}):
        assert "nuts" not in run("bob", action("recall", **forged))


@pytest.mark.parametrize(
    "context", [{}, *({"user": user} for user in (None, "", " ", False, object(), "\0"))]
)
def test_without_a_user_nothing_works(tmp_path, context):
    facts = Facts(tmp_path / "facts.db")
    with pytest.raises(ToolError, match="has not set 'user'"):
        facts.remember("Likes tea.", Context(context))
    with pytest.raises(ToolError, match="has not set 'user'"):
        facts.recall(Context(context))


@pytest.mark.parametrize(
    ("fact", "query"),
    [
        ("用户对花生过敏", "我有什么过敏？"),
        ("用户住在上海浦东", "上海"),
        ("用户养了一只猫", "猫"),
        ("用户的手机是iPhone", "ＩＰＨＯＮＥ"),
        ("The user is allergic to nuts", "the user's allergies"),
        ("Badge number 1234567", "1234567"),
    ],
)
def test_an_old_fact_is_found_among_many(tmp_path, user, fact, query):
    facts = Facts(tmp_path / "facts.db")
    facts.remember(fact, user)
    for number in range(SHOWN):
        facts.remember(f"The user has seen film 12345{number:02}, 用户喜欢在海上看它", user)
    assert fact not in recalled(facts, user)
    assert recalled(facts, user, query)[-1] == fact


def test_newest_first_one_line_each_and_no_doubles(where, user):
    facts = Facts(where)
    for fact in ("Likes tea.", "Lives\nin\0 Xi'an? \ud800", "likes  TEA.", "🙂" * 500):
        facts.remember(fact, user)
    assert recalled(facts, user, "other words") == ["🙂" * 500, "Likes tea.", "Lives in Xi'an? \ufffd"]
    for wrong in (" ", "x" * 501):
        with pytest.raises(ToolError, match="1 to 500"):
            facts.remember(wrong, user)


def test_erase_takes_one_users_facts(where):
    facts, ann, bob = Facts(where, key="id"), Context({"id": 1}), Context({"id": 2})
    for context in (ann, bob):
        facts.remember("Likes tea.", context)
    assert (facts.erase("1"), recalled(facts, ann), recalled(facts, bob)) == (1, [], ["Likes tea."])


def test_the_default_file_is_private_and_made_on_first_use(tmp_path, monkeypatch, user):
    monkeypatch.setattr("click.get_app_dir", lambda name: tmp_path / name)
    facts = Facts()
    assert not any(tmp_path.iterdir())
    facts.remember("Likes tea.", user)
    assert stat.S_IMODE((tmp_path / "text-react/facts.db").stat().st_mode) == 0o600
    with pytest.raises(StoreError, match="folder does not exist"):
        Facts(tmp_path / "no/facts.db")


def test_erased_facts_are_neither_in_a_cache_nor_in_the_files(tmp_path, user):
    facts = Facts(tmp_path / "facts.db")
    agent = scripted(*[action("recall"), final()] * 2, tools=facts.tools, middleware=[cache_tools()])
    facts.remember("Likes oolong.", user)
    assert "oolong" in repr(agent.run("What do I like?", context=user).events)
    facts.erase(user["user"])
    assert "oolong" not in repr(agent.run("What do I like?", context=user).events)
    assert not any(b"oolong" in file.read_bytes() for file in tmp_path.iterdir())


def test_recalled_facts_are_not_shown_to_whoever_names_the_session_next(tmp_path, user):
    facts = Facts(tmp_path / "facts.db")
    facts.remember("Likes oolong.", user)
    agent = scripted(action("recall"), final(), final(), tools=facts.tools)
    for context in (user, {"user": "another"}):
        agent.run("What do I like?", session="shared", context=context)
    assert ["oolong" in text_of(request) for request in agent.model.requests] == [False, True, False]
