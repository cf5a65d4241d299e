"""Keep the garbage collector out of a large import."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """The openai package defines thousands of classes, and searching them for garbage finds none."""
    if not gc.isenabled() or gc.get_freeze_count():  # the application manages the collector itself
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # these two move all objects to the oldest generation, which is seldom searched
        gc.unfreeze()
        gc.enable()
