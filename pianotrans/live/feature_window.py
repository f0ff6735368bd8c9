"""The decoder's input for the most recent frames, at a level and a tuning that are tracked."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.spectrogram import (
    FRAME_RATE,
    LONG,
    MARGIN,
    ROW_COUNT,
    compute_band_magnitudes,
)
from pianotrans.decoding.decoders import Decoder
from pianotrans.live.sample_buffer import SampleBuffer
from pianotrans.music.keyboard import A4_HZ
from pianotrans.pipeline.calibration import estimate_bandwidth, estimate_level
from pianotrans.pipeline.options import Options
from pianotrans.runtime.arrays import Matrix
from pianotrans.templates.activations import Factorization
from pianotrans.templates.piano import Piano
from pianotrans.templates.tuning import estimate_tuning, sum_peak_phasors

_HISTORY_STEP_FRAMES = 8  # The history stores one frame in each step.
_HISTORY_FRAMES = 30 * FRAME_RATE
_HISTORY_STEPS = _HISTORY_FRAMES // _HISTORY_STEP_FRAMES
_TUNING_DECAY_FRAMES = 5 * FRAME_RATE  # Shorter follows a change sooner, and each key's error too.
_NOTE_FRAMES = 16  # This much of each note counts as piano.
# Smaller changes cost no accuracy, and each change recomputes the window.
_MIN_LEVEL_CHANGE_DB, _MIN_TUNING_CHANGE_CENTS, _MIN_BANDWIDTH_CHANGE_CENTS = 2.0, 5.0, 100.0
# The level is at least this fraction of the newest frames', so it rises at once for a first note.
_MIN_LEVEL_FRACTION = 0.4


class FeatureWindow:
    """The last `frame_count` frames, at one calibration so that the decoder sees no jump.

    The calibration is estimated from the window, and from those frames of the last 30 s that held
    piano notes. Other sounds therefore affect it only while they are in the window.

    Attributes:
        frames: The frames of `features` and `magnitudes`.
    """

    def __init__(
        self,
        samples: SampleBuffer,
        piano: Piano,
        decoder: Decoder,
        options: Options,
        frame_count: int,
    ) -> None:
        self._samples, self._decoder, self._fixed_tuning_hz = samples, decoder, options.tuning
        self._reference_hz = piano.tuning_hz or A4_HZ
        tuning_hz = options.tuning or self._reference_hz
        self.factorization = Factorization(piano.templates, tuning_hz, 1, math.inf, options.solver)
        self.frames = range(-frame_count, 0)
        self.magnitudes = np.zeros((ROW_COUNT, frame_count), np.float32)
        self.features = self.compute_features(self.magnitudes, decoder)
        self._history_frames = np.full(_HISTORY_STEPS, -np.inf)
        self._history_magnitudes = np.zeros((ROW_COUNT, _HISTORY_STEPS), np.float32)
        self._phasors = np.zeros(_HISTORY_STEPS, complex)
        self._peak_magnitudes = np.zeros(_HISTORY_STEPS)
        self._is_piano = np.zeros(_HISTORY_STEPS, bool)

    def advance_to(self, stop_frame: int) -> None:
        """Move the window so that it ends before `stop_frame`."""
        new_frames = range(self.frames.stop, stop_frame)[-len(self.frames) :]
        self.frames = range(stop_frame - len(self.frames), stop_frame)
        samples, previous = self._samples.read_frames(new_frames), self.factorization
        magnitudes = compute_band_magnitudes(samples, previous.tuning_hz)
        self._record_last_frame(samples, magnitudes)
        self.factorization = self._update_calibration(magnitudes)
        if self.factorization.tuning_hz != previous.tuning_hz:
            samples = self._samples.read_frames(self.frames)
            magnitudes = compute_band_magnitudes(samples, self.factorization.tuning_hz)
        self.magnitudes = _shift_in(self.magnitudes, magnitudes)
        changed = magnitudes if self.factorization is previous else self.magnitudes
        self.features = _shift_in(self.features, self.compute_features(changed, self._decoder))

    def mark_notes(self, onset_frames: NDArray) -> None:
        """Keep the frames of these notes in the calibration after they have left the window."""
        ages = self._history_frames[:, None] - onset_frames
        self._is_piano |= ((ages >= 0) & (ages < _NOTE_FRAMES)).any(axis=1)

    def compute_features(self, magnitudes: Matrix, decoder: Decoder) -> Matrix:
        V = self.factorization.compress_magnitudes(magnitudes)
        H = self.factorization.compute_activations(V, decoder.solver_steps)
        return decoder.compute_features(V, self.factorization.W, H)

    def _record_last_frame(self, samples: Matrix, magnitudes: Matrix) -> None:
        frame = self.frames[-1]
        index = frame // _HISTORY_STEP_FRAMES % _HISTORY_STEPS
        self._history_frames[index], self._is_piano[index] = frame, False
        self._history_magnitudes[:, index] = magnitudes[:, -1]
        if self._fixed_tuning_hz is None:
            power = LONG.compute_power(samples[:, -2 * MARGIN :])
            (self._phasors[index],), (self._peak_magnitudes[index],) = sum_peak_phasors(
                power, self._reference_hz
            )

    def _update_calibration(self, new_magnitudes: Matrix) -> Factorization:
        """Return `factorization` itself, unless an estimate has changed by enough."""
        current = self.factorization
        max_ages = np.where(self._is_piano, _HISTORY_FRAMES, len(self.frames))
        ages = self.frames[-1] - self._history_frames
        is_used = ages < max_ages
        weights = np.exp(-ages / _TUNING_DECAY_FRAMES) * is_used
        magnitudes = self._history_magnitudes[:, is_used]
        level = max(
            estimate_level(magnitudes),
            _MIN_LEVEL_FRACTION * estimate_level(new_magnitudes),
        )
        tuning_hz = self._fixed_tuning_hz or estimate_tuning(
            weights * self._phasors, weights * self._peak_magnitudes, self._reference_hz
        )
        top_hz = estimate_bandwidth(magnitudes)
        changes = {}
        if abs(20 * math.log10(level / current.level)) >= _MIN_LEVEL_CHANGE_DB:
            changes["level"] = level
        if _measure_cents(tuning_hz, current.tuning_hz) >= _MIN_TUNING_CHANGE_CENTS:
            changes["tuning_hz"] = tuning_hz
        if _measure_cents(top_hz, current.top_hz) >= _MIN_BANDWIDTH_CHANGE_CENTS:
            changes["top_hz"] = top_hz
        return replace(current, **changes) if changes else current  # type: ignore[arg-type]


def _measure_cents(first_hz: float, second_hz: float) -> float:
    """Return the absolute interval. Either frequency may be infinite."""
    return 0 if first_hz == second_hz else 1200 * abs(math.log2(first_hz) - math.log2(second_hz))


def _shift_in(window: Matrix, columns: Matrix) -> Matrix:
    return np.concatenate([window[:, columns.shape[1] :], columns], axis=1)
