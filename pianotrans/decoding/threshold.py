"""The threshold decoder: an onset is a sufficiently large rise in a key's rows of H."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pianotrans.decoding import evidence as ev
from pianotrans.decoding.velocity import VelocityCalibration
from pianotrans.music.keyboard import KEY_COUNT
from pianotrans.runtime.arrays import Matrix
from pianotrans.templates.piano import ATTACKS, COMPRESSION, DECAYS, sum_key_activations
from pianotrans.templates.solvers import SolverName

CONTEXT = (24, 24)  # Frames before and after.
PARAMETERS = ev.DecoderParameters(threshold=0.0, delay_frames=-0.24)

# This decoder has no timbre estimate, so the correction alone sets the median velocity.
VELOCITY_CALIBRATION = VelocityCalibration(
    bass_correction_db=-5.4, treble_correction_db=-1.6, contrast=1.05
)

# The required rise is a sum. Each term trades soft notes for one source of false positives.
_NOISE_FLOOR = np.linspace(0.03, 0.24, KEY_COUNT, dtype=np.float32)[:, None]
_LEAKAGE_WEIGHT, _LEAKAGE_RADIUS = 0.07, 20  # Leakage from the loudest key nearby in time.
_BEATING_WEIGHT = 0.26  # Amplitude beating of a key that is already sounding.
_CROSSTALK_WEIGHTS = {-19: 0.45, -12: 0.29, -1: 0.35, 1: 0.35, 12: 0.05}  # By interval.
_RISE_RADIUS = 2
# HALS gives a sparser H, which fluctuates between attack and decay rows and among quiet keys.
_ATTACK_WEIGHTS = {"mu": 1.75, "hals": 1.0}  # The attack and decay weights sum to 2.
_SOLVER_NOISE = {"mu": 0.0, "hals": 0.55}
_SOUNDING_THRESHOLD = 0.5
_LOGIT_SCALE = 3  # Logits for each factor of e by which a rise exceeds the required one.


def compute_evidence(H: Matrix, solver: SolverName) -> Matrix:
    """Return evidence for every frame of H, which `solver` computed."""
    weight = _ATTACK_WEIGHTS[solver]
    activity: np.ndarray = weight * H[ATTACKS] + (2 - weight) * H[DECAYS]
    activity = 0.4 * activity + 0.3 * (_shift_columns(activity, -1) + _shift_columns(activity, 1))
    earlier, later = _shift_columns(activity, -_RISE_RADIUS), _shift_columns(activity, _RISE_RADIUS)
    rise = np.maximum(later - earlier, 0)

    leakage = _LEAKAGE_WEIGHT * _compute_running_max(activity.max(axis=0), _LEAKAGE_RADIUS)
    required = _NOISE_FLOOR + _SOLVER_NOISE[solver] + leakage + _BEATING_WEIGHT * earlier
    for interval, crosstalk_weight in _CROSSTALK_WEIGHTS.items():
        required += crosstalk_weight * _shift_columns(rise.T, interval).T
    # An onset is evaluated and timed where its rise is steepest.
    is_steepest = rise == _compute_running_max(rise, 1)
    required = -_compute_running_max(np.where(is_steepest, -required, -np.inf), 1)

    evidence = np.zeros((ev.EVIDENCE_ROWS, H.shape[1]), np.float32)
    planes = ev.get_planes(evidence)
    planes[ev.ONSET] = _LOGIT_SCALE * np.log(rise / required + 1e-3)
    planes[ev.SOUNDING] = np.clip(
        np.log(sum_key_activations(H) / _SOUNDING_THRESHOLD + 1e-3), -1, 1
    )
    planes[ev.LEVEL] = 20 / COMPRESSION / ev.LEVEL_UNIT_DB * np.log10(later + 1e-3)
    evidence[ev.PEDAL_ROW] = -1
    return evidence


def _shift_columns(matrix: Matrix, offset: int) -> Matrix:
    """Return a matrix whose column j is column j + `offset` of `matrix`, or zero outside it."""
    shifted, count = np.zeros_like(matrix), matrix.shape[1] - abs(offset)
    if count > 0:
        shifted[:, max(0, -offset) :][:, :count] = matrix[:, max(0, offset) :][:, :count]
    return shifted


def _compute_running_max(values: Matrix, radius: int) -> Matrix:
    """Filter the last axis. SciPy's equivalent is too slow to import for the default command."""
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(radius, radius)], "edge")
    return sliding_window_view(padded, values.shape[-1], axis=-1).max(axis=-2)
