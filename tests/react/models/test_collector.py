import gc

import pytest

from react.models.collector import collector_paused


def test_the_collector_comes_back_even_after_an_error():
    with pytest.raises(ImportError), collector_paused():
        assert not gc.isenabled()
        raise ImportError
    assert (gc.isenabled(), gc.get_freeze_count()) == (True, 0)


@pytest.mark.parametrize(("choose", "undo"), [(gc.disable, gc.enable), (gc.freeze, gc.unfreeze)])
def test_an_application_keeps_its_own_choice(choose, undo):
    choose()
    try:
        before = gc.isenabled(), gc.get_freeze_count() > 0
        with collector_paused():
            pass
        assert (gc.isenabled(), gc.get_freeze_count() > 0) == before
    finally:
        undo()
