"""Fixtures that start a real PostgreSQL and a real Redis on loopback, once for all tests.

They come from Debian's packages: apt-get install postgresql redis-server
"""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

PASSWORD = secrets.token_hex(12)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def postgres_server():
    """Gives a superuser's URL."""
    import psycopg

    initdb = _program(
        "initdb", "postgresql", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    )
    with tempfile.TemporaryDirectory() as folder:
        secret, data, port = Path(folder, "password"), Path(folder, "data"), free_port()
        secret.write_text(PASSWORD)
        process = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            process |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, secret):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        setup = ["--username=react", f"--pwfile={secret}", "--auth=scram-sha-256", "--encoding=UTF8"]
        subprocess.run(
            [initdb, *setup, "--no-locale", "--no-sync", data],
            check=True,
            stdout=subprocess.DEVNULL,
            **process,
        )
        url = f"postgresql://react:{PASSWORD}@127.0.0.1:{port}/postgres"
        command = [initdb.with_name("postgres"), "-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with _serving(command, lambda: psycopg.connect(url).close(), **process):
            yield url


@contextmanager
def redis_server():
    import redis

    program, port = _program("redis-server", "redis-server"), free_port()
    url = f"redis://:{PASSWORD}@127.0.0.1:{port}/0"
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--requirepass", PASSWORD, "--save", ""]
    with (
        tempfile.TemporaryDirectory() as folder,
        redis.Redis.from_url(url) as client,
        _serving(command, client.ping, cwd=folder),
    ):
        yield url


@pytest.fixture(scope="session")
def postgres_url():
    with postgres_server() as url:
        yield url


@pytest.fixture(scope="session")
def redis_url():
    with redis_server() as url:
        yield url


def _program(name, package, *folders):
    if found := shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]])):
        return Path(found).parent.resolve() / name
    give_up = pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip
    return give_up(f"{name} is not installed: apt-get install {package}")


@contextmanager
def _serving(command, probe, **process):
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdout=log, stderr=log, **process) as server,
    ):
        try:
            deadline = time.monotonic() + 60
            while not _answers(probe):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    pytest.fail(f"{command[0]} did not start:\n{log.read()}")
                time.sleep(0.05)
            yield
        finally:
            server.send_signal(signal.SIGINT)  # PostgreSQL would wait for its clients on SIGTERM


def _answers(probe):
    try:
        probe()
    except Exception:
        return False
    return True
