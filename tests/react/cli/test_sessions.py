import json
import os
import pty
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from click.testing import CliRunner

from react import ModelError, load_trace
from react.cli import main
from react.stores import open_store
from tests.support.doors import action, final, scripted
from tests.support.server import Server

TOOLS = '''
from pathlib import Path
from react import Context, tool

@tool(approval=True)
def book(minutes: int, context: Context) -> str:
    """Book the room."""
    with Path("booked").open("a") as file:
        file.write(f"{minutes}{context.get('user', '')} ")
    return "Booked."
'''


def react(*args):
    return CliRunner().invoke(main, args, catch_exceptions=False)


@pytest.fixture
def url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REACT_STORE", url := f"sqlite:///{tmp_path}/s.db")
    return url


@pytest.fixture
def chats(url):
    agent = scripted(final("你好"), final("Red \x1b[31m"), final("Bye."), store=url)
    for session, question in [("li", "[b]Hi?"), ("li", "Colour?"), ("王 五", "Bye?")]:
        agent.run(question, session=session)
    with pytest.raises(ModelError):
        agent.run("More?", session="broken")
    return open_store(url)


class Room:
    """A session in which two bookings wait."""

    def __init__(self, server, folder):
        (folder / "room.py").write_text(TOOLS)
        self.server, self._booked = server, folder / "booked"
        self.model = ["--model", "m", "--base-url", server.url]
        self.command = ["sessions", "resume", "s", *self.model, "--tools", "room.py"]
        ask = ["ask", "Book 30 and 45.", "--session", "s", "--json", "--lang", "zh"]
        asked = react(*ask, *self.command[3:])
        self.ids = [call["id"] for call in json.loads(asked.stdout)["pending"]]

    def resume(self, *args):
        return react(*self.command, *args)

    @property
    def booked(self):
        return self._booked.read_text().split() if self._booked.exists() else []


@pytest.fixture
def room(url, tmp_path):
    with Server(action("book", minutes=30) + action("book", minutes=45), then=final()) as server:
        yield Room(server, tmp_path)


def test_list(chats):
    chats.append_lines("future", 0, ['{"format": 9}'], None, 1e9)
    rows = [json.loads(line) for line in react("sessions", "list", "--json").stdout.splitlines()]
    assert [(row["name"], row["events"], row["state"]) for row in rows] == [
        ("broken", 2, "failed"),
        ("王 五", 3, "answer"),
        ("li", 6, "answer"),
        ("future", 1, "unreadable"),
    ]
    assert react("sessions", "list").stdout.splitlines()[2].endswith("answer           3  王 五")


def test_the_default_store_is_that_of_ask(tmp_path, monkeypatch):
    monkeypatch.delenv("REACT_STORE", raising=False)
    monkeypatch.setattr("click.get_app_dir", lambda name: tmp_path / name)
    assert react("sessions", "list").stderr == "There are no sessions.\n"
    with Server(final()) as server:
        react("ask", "Hi?", "--session", "mine", "--model", "m", "--base-url", server.url)
    assert react("sessions", "list").stdout.endswith("mine\n")


def test_show(chats):
    last = "Question: Colour?\nAnswer: Red \\x1b[31m\n"
    assert react("sessions", "show", "li").stdout == f"Question: [b]Hi?\nAnswer: 你好\n\n{last}"
    assert react("sessions", "show", "li", "--last", "1").stdout == last
    assert "Failed: The scripted model" in react("sessions", "show", "broken").stdout


def test_show_has_the_steps_on_stdout(room):
    assert f"Needs approval: book (call {room.ids[1]})" in react("sessions", "show", "s").stdout
    assert react("sessions", "show", "s", "-q").stdout.splitlines() == [
        "Question: Book 30 and 45.",
        "Stopped: a call waits for approval (approval)",
    ]


def test_export(chats, tmp_path):
    assert react("sessions", "export", "li", "--out", "li.jsonl").exit_code == 0
    assert load_trace("li.jsonl") == chats.read("li")[1]
    assert react("sessions", "export", "li").stdout_bytes == (tmp_path / "li.jsonl").read_bytes()
    assert "s.db exists" in react("sessions", "export", "li", "--out", "s.db").stderr


def test_delete(chats):
    assert react("sessions", "delete", "li", "li", "broken").exit_code == 0
    assert [info.name for info in chats.sessions()] == ["王 五"]


@pytest.mark.parametrize("command", ["show", "resume", "export", "delete"])
def test_an_unknown_session(chats, command):
    result = react("sessions", command, "nobody")
    assert result.exit_code == 2 and "no session named 'nobody'" in result.stderr


@pytest.mark.parametrize(
    "command",
    ["sessions list", "sessions show a", "sessions delete a", "view --session a", "replay --session a"],
)
@pytest.mark.parametrize(("name", "words"), [("typo.db", "no file"), ("shop.db", "holds no sessions")])
def test_looking_in_the_wrong_store_creates_and_changes_nothing(url, tmp_path, command, name, words):
    with closing(sqlite3.connect("shop.db")) as shop:
        shop.execute("CREATE TABLE products (name)")
    before = (tmp_path / "shop.db").read_bytes()
    result = react(*command.split(), "--store", f"sqlite:///{name}")
    assert result.exit_code == 2 and words in result.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_dash_is_standard_output(chats, tmp_path):
    assert react("sessions", "export", "li", "-o", "-").stdout.startswith('{"format"')
    assert "<html" in react("view", "--session", "li", "--out", "-").stdout
    assert not (tmp_path / "-").exists()


def test_approve_runs_the_calls_once_with_the_runs_own_settings(room):
    result = room.resume("--approve", "--context", "user=li")
    assert (result.exit_code, result.stdout, room.booked) == (0, "Done.\n", ["30li", "45li"])
    assert room.server.requests[1]["messages"][0] == room.server.requests[0]["messages"][0]
    assert room.resume().stdout == "Done.\n"
    assert "No call in this session waits" in room.resume("--approve").stderr
    assert (len(room.booked), len(room.server.requests)) == (2, 2)


def test_reject_with_a_reason_and_other_settings(room):
    assert room.resume("--reject", "--reason", "Too dear.", "--lang", "en").exit_code == 0
    system, *_, observation = [message["content"] for message in room.server.requests[1]["messages"]]
    assert "Too dear." in observation and system.isascii() and not room.booked


def test_edit_one_call_and_leave_the_other(room):
    result = room.resume("--edit", '{"minutes": 60}', "--call", room.ids[0], "--json")
    assert (result.exit_code, room.booked) == (1, ["60"])
    assert [call["id"] for call in json.loads(result.stdout)["pending"]] == room.ids[1:]


def test_without_a_terminal_nothing_is_approved(room):
    result = CliRunner().invoke(main, room.command, input="y\ny\n")
    assert (result.exit_code, room.booked) == (1, []) and room.ids[1] in result.stderr


def test_a_terminal_is_asked(room):
    ours, theirs = pty.openpty()
    os.write(ours, b"n\ny\n")
    command = [sys.executable, "-m", "react", *room.command]
    done = subprocess.run(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, timeout=60)
    assert b'Run book {"minutes": 30}?' in os.read(ours, 65536)
    assert (done.returncode, room.booked) == (0, ["45"])
    os.close(ours), os.close(theirs)


def test_wrong_usage_changes_nothing(room, url):
    before = open_store(url).read("s")
    for args, message in [
        (["--approve", "--reject"], "not both"),
        (["--approve", "--reason", "x"], "goes with --reject"),
        (["--call", room.ids[0]], "goes with --approve"),
        (["--approve", "--call", "9-9"], "No call '9-9' waits"),
        (["--edit", "{}"], "for one call"),
        (["--edit", "60"], "JSON object"),
        (["--edit", '{"minutes": "long"}', "--call", room.ids[0]], "do not fit"),
    ]:
        result = room.resume(*args)
        assert result.exit_code == 2 and message in result.stderr
    assert "had the tools book" in react("sessions", "resume", "s", "--approve", *room.model).stderr
    assert (open_store(url).read("s"), room.booked) == (before, [])


def test_a_run_that_was_cut_off_goes_on(url):
    next(scripted(store=url).stream("Hi?", session="s"))
    assert "unfinished" in react("sessions", "list").stdout
    with Server(final()) as server:
        assert react("sessions", "resume", "s", "--model", "m", "--base-url", server.url).stdout == "Done.\n"
