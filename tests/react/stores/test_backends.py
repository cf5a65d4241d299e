"""What is particular to opening a store, to files and to servers."""

import asyncio
import datetime
import socket
import sqlite3
import stat
import subprocess
import sys
import threading
import traceback
from contextlib import closing

import psycopg
import pytest
import redis

from react import ReactError, StoreError, UsageError, save_trace
from react.events import Asked
from react.stores import InProcessStore, open_store, seconds
from tests.support.databases import PASSWORD
from tests.support.doors import final, scripted

HELLO = [Asked("Hello?")]
SECRET = "hunter2"


@pytest.mark.parametrize("name", ["a.db", "我的 #1%20?.db"])
def test_sqlite_paths(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    open_store(f"sqlite:///{name}").append("s", 0, HELLO)
    for url in (f"sqlite:///{tmp_path}/{name}", f" SQLite:///~/{name}?expire=1d"):
        assert open_store(url).read("s") == (0, HELLO)
    assert (tmp_path / name).exists()


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+psycopg"])
def test_other_spellings_of_postgresql(postgres_store, scheme):
    open_store(postgres_store).append("s", 0, HELLO)
    assert open_store(postgres_store.replace("postgresql", scheme)).read("s") == (0, HELLO)


def test_stores_without_a_file():
    store = InProcessStore()
    assert open_store(store) is store
    assert isinstance(open_store("sqlite:///:memory:"), InProcessStore)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("localhost:6379", "sqlite:///chats.db"),
        ("user:secret@host/a.db", "sqlite:///chats.db"),
        ("sqlite://chats.db", "sqlite:///relative"),
        ("sqlite:///", "sqlite:///relative"),
        ("sqlite:///a.db?mode=ro", "only option"),
        ("sqlite:///a.db?expire=soon", "such as 90s"),
        ("sqlite:///a.db?expire=0", "above 0"),
        ("sqlite:///no/a.db", "folder does not exist"),
        ("sqlite:///notes.txt", "not a database"),
        ("sqlite:///.", "unable to open"),
        (7, "not a int"),
    ],
)
def test_a_wrong_store_is_explained_and_changes_nothing(tmp_path, monkeypatch, url, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("My notes.\n" * 99)
    with pytest.raises(ReactError, match=message):
        open_store(url)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["My notes.\n" * 99]


def test_durations():
    given = ["90", "90s", "1.5m", 90, datetime.timedelta(seconds=90), "2h", "1d", "1w"]
    assert list(map(seconds, given)) == [90] * 5 + [7200, 86_400, 604_800]
    for wrong in (-1, True, float("nan"), float("inf"), "1y", ""):
        with pytest.raises(UsageError):
            seconds(wrong)


@pytest.mark.parametrize("scheme", ["postgresql", "redis", "rediss", "mysql"])
@pytest.mark.parametrize("password", ["{}", "{}%zz", "a@{}", "{}/a", "a/{}", "a?{}", "{}#a", "[{}"])
def test_a_password_is_never_in_an_error(scheme, password):
    with socket.socket() as ours:  # bound, but not listening
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(ReactError) as caught:
            open_store(f"{scheme}://me:{password.format(SECRET)}@127.0.0.1:{ours.getsockname()[1]}/0")
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("server", ["postgres_url", "redis_url"])
def test_a_wrong_password_or_option(request, server):
    url = request.getfixturevalue(server)
    with pytest.raises(StoreError, match="password") as caught:
        open_store(url.replace(PASSWORD, SECRET))
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    with pytest.raises(UsageError, match="options"):
        open_store(f"{url}?expiry=1d")


def test_a_redis_database_is_a_number(redis_url):
    with pytest.raises(UsageError, match="malformed"):
        open_store(f"{redis_url.removesuffix('/0')}/chats")


def test_files_are_for_their_owner_alone(sqlite_store, tmp_path):
    (store := open_store(sqlite_store)).append("s", 0, HELLO)
    save_trace(store.read("s")[1], tmp_path / "trace.jsonl")
    assert [stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()] == [0o600] * 4


def test_expired_sessions_leave_the_file(sqlite_store, tmp_path):
    store = open_store(sqlite_store, expire=1e-9)
    for name in "abc":
        store.append(name, 0, HELLO)
    with closing(sqlite3.connect(tmp_path / "sessions.db")) as connection:
        assert connection.execute("SELECT session FROM react_events").fetchall() == [("c",)]


@pytest.mark.parametrize("expire", [None, 1e-9], ids=["deleted", "expired"])
def test_nothing_of_a_session_stays_in_the_files_of_a_store_that_is_open(sqlite_store, tmp_path, expire):
    (app := open_store(sqlite_store, expire=expire)).append("s", 0, [Asked(SECRET * 5000)])
    other = open_store(sqlite_store, create=False)
    assert other.sessions() == [] if expire else other.delete("s")
    assert not any(SECRET.encode() in file.read_bytes() for file in tmp_path.iterdir())
    assert app.read("s") == (0, [])


def test_a_delete_that_a_reader_holds_up_says_so(sqlite_store, tmp_path, monkeypatch):
    monkeypatch.setattr("react.stores.sqlite.BUSY_TIMEOUT", 0.01)
    (store := open_store(sqlite_store)).append("s", 0, HELLO)
    with closing(sqlite3.connect(tmp_path / "sessions.db")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM react_events").fetchall()
        with pytest.raises(StoreError, match="a copy is left"):
            store.delete("s")
    assert not store.delete("s")


def test_a_module_named_for_a_scheme_is_a_store(tmp_path, monkeypatch):
    (tmp_path / "abacus.py").write_text("def connect(url, expire, create): return url, expire")
    monkeypatch.setattr("react.stores.__path__", [str(tmp_path)])
    assert open_store("Abacus://here?expire=1m") == ("abacus://here", 60)


def test_postgres_gets_over_a_dropped_connection(postgres_store, postgres_url):
    (store := open_store(postgres_store)).append("s", 0, HELLO)
    drop = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = %s"
    with psycopg.connect(postgres_url) as admin:
        assert admin.execute(drop, [postgres_store.rpartition("=")[2]]).fetchall() == [(True,)]
    store.append("s", 1, HELLO)
    assert store.read("s") == (0, HELLO * 2)


def test_redis_gets_over_a_dropped_connection_and_lost_scripts(redis_store):
    (store := open_store(redis_store)).append("s", 0, HELLO)
    with redis.Redis.from_url(redis_store) as admin:
        assert admin.client_kill_filter(_type="normal", skipme=True)
        admin.script_flush()
    store.append("s", 1, HELLO)
    assert store.read("s") == (0, HELLO * 2)


def test_a_frozen_redis_is_not_waited_for_past_the_runs_time(redis_store, monkeypatch):
    def freeze(request):
        admin.client_pause(20_000, all=False)
        return final()

    monkeypatch.setattr("react.record.STORE_GRACE", 0)
    with redis.Redis.from_url(redis_store) as admin:
        try:
            with pytest.raises(StoreError, match="within max_seconds"):
                scripted(freeze, store=redis_store, max_seconds=0.5).run("Hello?", session="frozen")
        finally:
            admin.client_unpause()


def test_an_append_that_is_cut_off_halfway_leaves_nothing(postgres_store):
    (store := open_store(postgres_store)).append("s", 0, HELLO)
    with psycopg.connect(postgres_store) as admin:
        admin.execute(
            "ALTER TABLE react_events ADD CHECK (position < 2 OR pg_terminate_backend(pg_backend_pid()))"
        )
    with pytest.raises(StoreError, match="terminating connection"):
        store.append("s", 1, HELLO * 2)
    store.append("s", 1, HELLO)
    assert store.read("s") == (0, HELLO * 2)


def test_postgres_needs_no_right_to_create_once_the_tables_exist(postgres_store):
    open_store(postgres_store)
    name = postgres_store.rpartition("=")[2]
    with psycopg.connect(postgres_store) as admin:
        admin.execute(f"CREATE USER {name} PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data, pg_write_all_data")
    (store := open_store(postgres_store.replace("//react:", f"//{name}:"))).append("s", 0, HELLO)
    assert store.read("s") == (0, HELLO)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"format": 99, "type": "Dreamt", "at": 1}', "format 99, and this release reads .*Upgrade"),
        ('{"format": 1, "type": "Asked", "at": 1}', "damaged"),
        ("{", "not JSON"),
    ],
)
def test_a_session_that_cannot_be_read_is_refused_but_can_be_deleted(durable, line, message):
    (store := open_store(durable)).append_lines("s", 0, [line], None, 1.0)
    with pytest.raises(StoreError, match=f"'s' cannot be read.*{message}"):
        scripted(final(), store=store).run("Hello?", session="s")
    assert [(info.name, info.length) for info in store.sessions()] == [("s", 1)]
    assert store.delete("s")


def test_newer_tables_are_refused(sqlite_store, tmp_path):
    open_store(sqlite_store)
    with closing(sqlite3.connect(tmp_path / "sessions.db")) as connection, connection:
        connection.execute("UPDATE react_layouts SET version = 2")
    with pytest.raises(StoreError, match=r"format 2, and this release reads 1\. Upgrade"):
        open_store(sqlite_store)


def test_arun_leaves_its_thread_only_for_a_store_that_does_io(url):
    store, threads = open_store(url), set()
    append = store.append
    store.append = lambda *args: (threads.add(threading.current_thread()), append(*args))
    asyncio.run(scripted(final(), store=store).arun("Hello?", session="s"))
    assert (threading.current_thread() in threads) == (url is None)


def test_a_missing_driver_gives_the_install_command():
    code = """
import sys
sys.modules.update(psycopg=None, redis=None)
from react.stores import open_store
for url in ("postgresql://127.0.0.1:0", "redis://127.0.0.1:0"):
    try: open_store(url)
    except ValueError as error: print(str(error).split()[-1])
"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert printed.split() == ['".[postgres]"', '".[redis]"']


def test_a_files_path_names_a_sqlite_store(tmp_path):
    open_store(tmp_path / "a.db").append("li", 0, [Asked("Hi.")])
    for name in (f"{tmp_path}/a.db", f"{tmp_path}/a.db?expire=1d", f"sqlite:///{tmp_path}/a.db"):
        assert [info.name for info in open_store(name, create=False).sessions()] == ["li"]


def test_a_database_is_given_no_tables_by_a_look(postgres_store):
    for _ in range(2):
        with pytest.raises(ReactError, match="holds no sessions"):
            open_store(postgres_store, create=False)
    open_store(postgres_store)
    assert open_store(postgres_store, create=False).sessions() == []
