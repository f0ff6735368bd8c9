"""Peak picking: every onset peak in a stream of evidence, whether or not it becomes a note."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.spectrogram import FRAME_RATE
from pianotrans.decoding import evidence as ev
from pianotrans.decoding.pedal import CERTAIN_LOGIT, decode_pedal
from pianotrans.decoding.releases import INTERVAL_DTYPE, MAX_NOTE_FRAMES, summarize_intervals
from pianotrans.music.notes import Pedal, find_next_onsets, make_pedal
from pianotrans.runtime.arrays import Matrix
from pianotrans.runtime.blocks import iter_windows

PEAK_DTYPE = np.dtype(
    [
        ("key", "i8"),  # 0 is A0.
        ("frame", "i8"),
        ("onset_frame", "f8"),  # Interpolated, and corrected for the decoder's delay.
        ("logit", "f8"),
        ("confidence", "f8"),
        ("level_db", "f8"),  # Relative to `section_level_db`.
        ("timbre_db", "f8"),
        ("section_level_db", "f8"),
        ("interval", INTERVAL_DTYPE),  # Release evidence up to the next peak on this key.
    ]
)
PEAK_RADIUS = 2  # Frames. Onsets on one key are at least 60 ms apart.
_WINDOW_FRAMES = 48 * FRAME_RATE
_MARGIN_FRAMES = 4
_PADDING_LOGIT = -10.0


class Candidates(NamedTuple):
    """Everything that note construction needs: `peaks` in order of onset, then key.

    Attributes:
        certain_pedal_sec: The times, in order, at which the pedal is down beyond doubt.
    """

    peaks: NDArray[np.void]
    pedal: Pedal
    certain_pedal_sec: NDArray = np.zeros(0)


def find_candidates(
    evidence: Iterable[Matrix],
    first_frame: int,
    parameters: ev.DecoderParameters,
    max_sensitivity: float = 1.0,
) -> Candidates:
    """Return the pedal, and each onset peak that `max_sensitivity` would accept.

    `evidence` yields consecutive blocks, the first of which starts at `first_frame`.
    """
    min_logit = parameters.compute_threshold(max_sensitivity)
    before, after = _MARGIN_FRAMES, MAX_NOTE_FRAMES + _MARGIN_FRAMES
    padded = chain([_make_padding(before)], evidence, [_make_padding(after)])
    tables, pedal_states = [np.zeros(0, PEAK_DTYPE)], [np.zeros(0, bool)]
    pedal_margin, certain_states = _PADDING_LOGIT, [np.zeros(0, bool)]
    for index, window in enumerate(iter_windows(padded, _WINDOW_FRAMES, before, after)):
        interior = slice(before, window.shape[1] - after)
        is_pedal_down, margins = decode_pedal(window[ev.PEDAL_ROW], pedal_margin)
        pedal_margin = margins[interior.stop - before - 1]  # Precedes the next window.
        table = _describe_peaks(ev.get_planes(window), is_pedal_down, interior, min_logit)
        for field in ("frame", "onset_frame"):
            table[field] += first_frame + index * _WINDOW_FRAMES - before
        tables.append(table)
        pedal_states.append(is_pedal_down[interior])
        certain_states.append(window[ev.PEDAL_ROW, interior] > CERTAIN_LOGIT)

    peaks = np.concatenate(tables)
    peaks["onset_frame"] = np.maximum(peaks["onset_frame"] + parameters.delay_frames, 0)
    peaks["confidence"] = parameters.compute_confidence(peaks["logit"])
    changes = np.flatnonzero(np.diff(np.concatenate(pedal_states), prepend=False, append=False))
    # A quarter of a frame before the key releases, so that no reader has a tie to break.
    changes_sec = np.maximum(changes + first_frame - 0.75, 0) / FRAME_RATE
    certain_sec = (np.flatnonzero(np.concatenate(certain_states)) + first_frame) / FRAME_RATE
    pedal = make_pedal(changes_sec[::2], changes_sec[1::2])
    return Candidates(_sort_peaks(peaks), pedal, certain_sec)


def concatenate_candidates(parts: Sequence[Candidates]) -> Candidates:
    """Join the candidates of consecutive time ranges. Pedal presses that touch are merged."""
    peaks = np.concatenate([np.zeros(0, PEAK_DTYPE), *(part.peaks for part in parts)])
    pedal = np.concatenate([make_pedal(), *(part.pedal for part in parts)])
    joints = np.flatnonzero(pedal["up_sec"][:-1] >= pedal["down_sec"][1:])
    pedal = make_pedal(np.delete(pedal["down_sec"], joints + 1), np.delete(pedal["up_sec"], joints))
    certain_sec = np.concatenate([np.zeros(0), *(part.certain_pedal_sec for part in parts)])
    return Candidates(_sort_peaks(peaks), pedal, np.sort(certain_sec))


def _sort_peaks(peaks: NDArray[np.void]) -> NDArray[np.void]:
    return peaks[np.lexsort((peaks["key"], peaks["onset_frame"] / FRAME_RATE))]


def _make_padding(frame_count: int) -> Matrix:
    return np.broadcast_to(np.float32(_PADDING_LOGIT), (ev.EVIDENCE_ROWS, frame_count))


def _describe_peaks(
    planes: Matrix, is_pedal_down: NDArray, interior: slice, min_logit: float
) -> NDArray[np.void]:
    """Return a PEAK_DTYPE row for each peak in `interior`, with frames counted in the window."""
    peaks = describe_onsets(planes, min_logit)
    key, frame = peaks["key"], peaks["frame"]
    stop = np.minimum(find_next_onsets(frame, key), frame + MAX_NOTE_FRAMES).astype(int)
    is_interior = (interior.start <= frame) & (frame < interior.stop)
    peaks, key, frame, stop = (x[is_interior] for x in (peaks, key, frame, stop))
    peaks["interval"] = summarize_intervals(planes, is_pedal_down, key, frame, stop)
    return peaks


def describe_onsets(planes: Matrix, min_logit: float) -> NDArray[np.void]:
    """Return a PEAK_DTYPE row, without release evidence, for each peak above `min_logit`."""
    key, frame, onset_frame = _pick_peaks(planes[ev.ONSET], min_logit)
    peaks = np.zeros(len(key), PEAK_DTYPE)
    peaks["key"], peaks["frame"], peaks["onset_frame"] = key, frame, onset_frame
    values = planes[:, key, frame].astype(float)
    peaks["logit"] = values[ev.ONSET]
    peaks["level_db"], peaks["timbre_db"] = ev.LEVEL_UNIT_DB * values[[ev.LEVEL, ev.TIMBRE]]
    return peaks


def _pick_peaks(logits: Matrix, min_logit: float) -> tuple[NDArray, NDArray, NDArray]:
    """Return the key, frame and interpolated frame of each local maximum above `min_logit`."""
    key, frame = np.nonzero(logits[:, PEAK_RADIUS:-PEAK_RADIUS] > min_logit)
    frame += PEAK_RADIUS
    nearby = logits[key[:, None], frame[:, None] + np.arange(-PEAK_RADIUS, PEAK_RADIUS + 1)]
    is_peak = nearby.argmax(axis=1) == PEAK_RADIUS
    adjacent = nearby[is_peak, PEAK_RADIUS - 1 : PEAK_RADIUS + 2].T.astype(float)
    left, center, right = 1 / (1 + np.exp(-adjacent))
    # The apex of the symmetric triangle through the three probabilities.
    shift = (right - left) / (2 * (center - np.minimum(left, right)) + 1e-9)
    return key[is_peak], frame[is_peak], frame[is_peak] + shift
