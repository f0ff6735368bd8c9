import numpy as np

from pianotrans.notation.rhythm.position_decoding import Observations
from pianotrans.notation.rhythm.repetition import pool_repeated_figures

GROUP_COUNT, OUTLIER_INDEX = 200, 100
TOP_PITCH = np.resize([72, 76, 79, 76], GROUP_COUNT) + np.arange(GROUP_COUNT) // 40


def make_observations(outlier_interval_sec=0.25):
    """All groups prefer class 0, except one that prefers class 1."""
    probabilities = np.tile(np.float32([0.999, 0.001]), (GROUP_COUNT, 1))
    probabilities[OUTLIER_INDEX] = 0.3, 0.7
    interval_sec = np.full(GROUP_COUNT, 0.25)
    interval_sec[OUTLIER_INDEX] = outlier_interval_sec
    predictions = dict.fromkeys(("step", "phase", "accent", "beat_index"), probabilities)
    period_sec = np.full(GROUP_COUNT, 0.5)
    return Observations(predictions, interval_sec, period_sec, np.zeros(GROUP_COUNT, bool))


def get_outlier_step(observations):
    return observations.predictions["step"][OUTLIER_INDEX].argmax()


def test_figure_takes_the_step_of_its_repeats():
    pooled = pool_repeated_figures(make_observations(), TOP_PITCH, TOP_PITCH - 24)
    assert get_outlier_step(pooled) == 0


def test_repeat_with_another_interval_keeps_its_step():
    pooled = pool_repeated_figures(make_observations(0.5), TOP_PITCH, TOP_PITCH - 24)
    assert get_outlier_step(pooled) == 1
