"""Key signatures: a perceptron scores the 12 signatures of each bar, and Viterbi joins them."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.spelling import C_MAJOR, Key
from pianotrans.notation.engraving.networks import run_network
from pianotrans.notation.engraving.quantized_notes import (
    QuantizedNotes,
    accumulate_pitch_classes,
    compute_histograms,
    get_neighbor_indices,
)
from pianotrans.runtime.viterbi import decode_viterbi

_WINDOW_NOTE_COUNTS = (24, 96, 384, 1536)
_PIECE_NOTE_COUNT = 4000  # The start and end of the notes count as context within this distance.
_CHANGE_COST = 45.0  # In nats times seconds. A higher cost gives fewer changes of signature.
_MAX_BAR_SEC = 4.0
_MIN_TONIC_BASS_SHARE, _MIN_BASS_COUNT = 0.5, 24
_MAX_EXTRA_ACCIDENTAL_SHARE = 0.01  # Of the notes, under a stated C major.
# Evidence for the relative minor over the major, by semitones above the major tonic.
_MINOR_EVIDENCE = np.array([-0.8, 0, -0.2, 0, 0.4, 0, 0, -1, 1.2, 0.8, 0, 0])


def choose_key_signatures(
    notes: QuantizedNotes, bar_start_ticks: NDArray, stated: Sequence[tuple[float, Key]] = ()
) -> list[Key]:
    """The key of each bar: as `stated` in rows of (tick, key), or else estimated.

    Instruments and sequencers state C major by default, so alone it counts only if it fits.
    """
    estimated = _estimate_key_signatures(notes, bar_start_ticks)
    if not stated:
        return estimated
    middles = bar_start_ticks + np.diff(bar_start_ticks, append=bar_start_ticks[-1] + 2) / 2
    rows = np.maximum(np.searchsorted([tick for tick, _ in stated], middles, "right") - 1, 0)
    keys = [stated[row][1] for row in rows]
    if set(keys) == {C_MAJOR}:
        bar = np.searchsorted(bar_start_ticks, notes["onset_tick"], "right") - 1
        fifths = np.array([key.fifths for key in estimated])[bar]
        shares = [np.mean((7 * notes["pitch"] - x + 1) % 12 > 6) for x in (0, fifths)]
        if shares[0] > shares[1] + _MAX_EXTRA_ACCIDENTAL_SHARE:
            return estimated
    # Notation programs export a minor key as its relative major.
    minor = {x.fifths for x, _ in Counter(estimated).most_common(1) if x.is_minor}
    return [Key(key.fifths, key.is_minor or key.fifths in minor) for key in keys]


def _estimate_key_signatures(notes: QuantizedNotes, bar_start_ticks: NDArray) -> list[Key]:
    """The signature changes only where the new one fits for long."""
    edges = np.r_[np.searchsorted(notes["onset_tick"], bar_start_ticks), len(notes)]
    logits = run_network("key", compute_key_features(notes, (edges[:-1] + edges[1:]) // 2))[0]
    time_sec = np.r_[notes["onset_sec"], notes["onset_sec"][-1] + 1][edges]
    weight = np.clip(np.diff(time_sec), 0, _MAX_BAR_SEC)
    path = decode_viterbi(-logits[..., 0] * weight[:, None], _CHANGE_COST)
    sections = list(pairwise(np.flatnonzero(np.diff(path, prepend=-1, append=-1)).tolist()))
    section_keys = []
    for start, stop in sections:
        is_minor = _is_minor(notes[edges[start] : edges[stop]], path[start])
        section_keys.append(Key.from_tonic(path[start] - 3 * is_minor, is_minor))
    if len(sections) == 1 and (tonic := _find_blues_tonic(notes, section_keys[0])) is not None:
        section_keys = [Key.from_tonic(tonic)]
    # Six sharps or six flats: the kind that the other signatures have.
    balance = sum(key.fifths for key in section_keys if abs(key.fifths) < 6)
    keys = []
    for (start, stop), key in zip(sections, section_keys, strict=True):
        fifths = -key.fifths if abs(key.fifths) == 6 and key.fifths * balance < 0 else key.fifths
        keys += [Key(fifths, key.is_minor)] * (stop - start)
    return keys


def _find_blues_tonic(notes: QuantizedNotes, key: Key) -> int | None:
    """The dominant of a major `key`, if the bass begins, ends and mostly stays on it.

    The flat sevenths of a blues suggest the subdominant, but it is printed in the key of its tonic.
    """
    pitch = notes["pitch"]
    context = get_neighbor_indices(len(pitch), range(-3, 4))
    bass, dominant = pitch[pitch == pitch[context].min(axis=1)] % 12, 7 * (key.fifths + 1) % 12
    is_tonic = bass[0] == bass[-1] == dominant and np.mean(bass == dominant) > _MIN_TONIC_BASS_SHARE
    return dominant if is_tonic and not key.is_minor and len(bass) >= _MIN_BASS_COUNT else None


def _is_minor(notes: QuantizedNotes, major_tonic: int) -> bool:
    """From the pitch classes of the section, of its opening and of its last bass note."""
    evidence = _MINOR_EVIDENCE[(notes["pitch"] - major_tonic) % 12]
    last_bass = evidence[-6:][notes["pitch"][-6:].argmin()]
    return bool(evidence.mean() + evidence[:32].mean() + 0.15 * last_bass > 0)


def compute_key_features(notes: QuantizedNotes, centers: NDArray) -> NDArray[np.float32]:
    """(len(centers), 12, feature_count): pitch-class histograms around the note indices `centers`.

    Axis 1 is the major tonic of the signature. The histograms are rotated to it, so the network
    is equivariant under transposition.
    """
    pitch, count = notes["pitch"], len(notes)
    weight = np.sqrt(np.clip(notes["duration_sec"], 0.1, 1.5))
    is_bass = pitch == pitch[get_neighbor_indices(count, range(-3, 4))].min(axis=1)
    all_totals, bass_totals = (accumulate_pitch_classes(pitch, weight * w) for w in (1, is_bass))
    start = np.where(centers < _PIECE_NOTE_COUNT, 0, count)
    stop = np.where(count - centers < _PIECE_NOTE_COUNT, count, 0)
    windows = [(centers - size, centers) for size in _WINDOW_NOTE_COUNTS]
    windows += [(centers, centers + size) for size in _WINDOW_NOTE_COUNTS]
    windows += [(start, start + 16), (start, start + 96), (stop - 64, stop)]
    bass_windows = [(centers - size, centers + size) for size in (96, 1536)]
    bass_windows += [(start, start + 24), (stop - 10, stop)]
    histograms = np.stack(
        [
            *(compute_histograms(all_totals, *window) for window in windows),
            *(compute_histograms(bass_totals, *window) for window in bass_windows),
        ],
        axis=1,
    )
    rotation = (np.arange(12)[:, None] + np.arange(12)) % 12
    return 3 * histograms[:, :, rotation].swapaxes(1, 2).reshape(len(centers), 12, -1) - 0.7
