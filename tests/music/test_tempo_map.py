import numpy as np
import pytest

from pianotrans.music.tempo_map import TempoMap


def test_conversions_interpolate_extrapolate_and_invert():
    tempo_map = TempoMap(np.array([0.0, 2, 4]), np.array([1.0, 2, 5]))
    quarters, times_sec = [-1, 1, 3, 6], [0, 1.5, 3.5, 7]
    assert tempo_map.to_seconds(quarters) == pytest.approx(times_sec)
    assert tempo_map.to_quarters(times_sec) == pytest.approx(quarters)


def test_from_anchors_takes_medians_and_enforces_order():
    tempo_map = TempoMap.from_anchors([2, 0, 0, 0, 1, 3], [1.8, 1, 1.1, 5, 2, 3])
    assert tempo_map.times_sec == pytest.approx([1.1, 1.9, 1.9, 3], abs=1e-6)
    assert (np.diff(tempo_map.times_sec) > 0).all()
