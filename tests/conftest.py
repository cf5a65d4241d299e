import signal

import pytest

from tests.support.databases import postgres_url, redis_url  # noqa: F401 (fixtures)
from tests.support.doors import Door

# A background job ignores Ctrl-C, and so would the programs that tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=Door.NAMES)
def door(request):
    """Runs the test through `run`, `arun`, `stream` and `astream`."""
    return Door(request.param)
