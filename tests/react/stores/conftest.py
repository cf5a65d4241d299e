import secrets

import psycopg
import pytest
import redis


@pytest.fixture
def sqlite_store(tmp_path):
    return f"sqlite:///{tmp_path / 'sessions.db'}"


@pytest.fixture
def postgres_store(postgres_url):
    schema = f"test_{secrets.token_hex(4)}"
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
    return f"{postgres_url}?options=-csearch_path%3D{schema}&application_name={schema}"


@pytest.fixture
def redis_store(redis_url):
    url = f"{redis_url.removesuffix('/0')}/1"
    with redis.Redis.from_url(url) as client:
        client.flushdb()
    return url


@pytest.fixture(params=["sqlite", "postgres", "redis"])
def durable(request):
    """The URL of an empty store that outlives a process."""
    return request.getfixturevalue(f"{request.param}_store")


@pytest.fixture(params=["in_process", "sqlite", "postgres", "redis"])
def url(request):
    return None if request.param == "in_process" else request.getfixturevalue(f"{request.param}_store")
