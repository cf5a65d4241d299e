import pytest

from tests.support.databases import postgres_url, redis_url  # noqa: F401 (fixtures)
from tests.support.doors import Door


@pytest.fixture(params=Door.NAMES)
def door(request):
    """Runs the test through `run`, `arun`, `stream` and `astream`."""
    return Door(request.param)
