import pytest

from benchmarks.engine_features import FEATURES


@pytest.mark.parametrize("feature", FEATURES, ids=lambda feature: feature[0])
def test_a_feature_does_its_work_at_the_small_size(feature):
    _, _, small, _, prepare = feature
    assert prepare(small)()
