"""Chord recognition: an LSTM scores the chords of each beat, and Viterbi joins them."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.engraving.chord_qualities import QUALITIES
from pianotrans.notation.engraving.networks import run_sequence_network
from pianotrans.notation.engraving.quantized_notes import (
    QuantizedNotes,
    describe_position,
    group_chords,
)
from pianotrans.runtime.viterbi import decode_viterbi

STEP_DTYPE = np.dtype([(name, "i8") for name in ("tick", "bar_offset", "bar_ticks", "beat_ticks")])
# The network's outputs for each step and pitch class: a logit for each of QUALITIES on that root,
# for no chord, for that bass note, and for a change of chord.
NO_CHORD, BASS, CHANGE = range(len(QUALITIES), len(QUALITIES) + 3)
_CHANGE_COST = 1.0  # In nats, besides the network's own. A higher cost gives fewer symbols.
_CHANGE_WEIGHT = 0.6
_INVERSION_COST = 0.7  # In nats for each step of a slash chord.
_CONTEXT_STEP_COUNT = 64


def list_steps(bars: list[tuple[int, int, int, int]]) -> NDArray[np.void]:
    """The positions at which a chord may start, for (downbeat, first offset, bar, beat) ticks."""
    rows = []
    for downbeat, first_offset, bar_ticks, beat_ticks in bars:
        step = beat_ticks if beat_ticks < 96 else beat_ticks // (2 if beat_ticks % 9 else 3)
        offsets = sorted({max(offset, first_offset) for offset in range(0, bar_ticks, step)})
        rows += [(downbeat + offset, offset, bar_ticks, beat_ticks) for offset in offsets]
    return np.array(rows, STEP_DTYPE)


def recognize_chords(notes: QuantizedNotes, steps: NDArray) -> Iterator[tuple[int, int, int, int]]:
    """Yield (step index, root, index of QUALITIES or -1, bass) at each change, in pitch classes."""
    logits = run_sequence_network("chords", compute_chord_features(notes, steps))[0]
    chord_logits = np.c_[
        logits[..., :NO_CHORD].reshape(len(steps), -1), logits[..., NO_CHORD].mean(1)
    ]
    costs = _CHANGE_COST - _CHANGE_WEIGHT * logits[..., CHANGE].mean(axis=1)
    path = decode_viterbi(-chord_logits, np.maximum(costs, 0.1))
    for start, stop in pairwise(np.flatnonzero(np.diff(path, prepend=-1, append=-1)).tolist()):
        root, quality = divmod(int(path[start]), len(QUALITIES))
        if root == 12:
            yield start, 0, -1, 0
            continue
        bass_costs = _INVERSION_COST * (np.arange(12) != root) - logits[start:stop, :, BASS]
        bass = decode_viterbi(bass_costs, np.maximum(costs[start:stop], 0) + 4 * _CHANGE_COST)
        for index in np.flatnonzero(np.diff(bass, prepend=-1)).tolist():
            yield start + index, root, quality, int(bass[index])


def compute_chord_features(notes: QuantizedNotes, steps: NDArray) -> NDArray[np.float32]:
    """(step_count, 12, feature_count): pitch-class profiles of each step, rotated to each root.

    The network reads the 12 rotations with the same weights, so it is equivariant under
    transposition.
    """
    edges = np.r_[steps["tick"], steps["tick"][-1] + steps["beat_ticks"][-1]]
    count, pitch = len(steps), notes["pitch"]
    chord, _, last = group_chords(notes["onset_tick"])
    onset, held_end, sounding_end = (
        np.interp(notes["onset_tick"] + length, edges, np.arange(count + 1))
        for length in (
            0,
            np.maximum(notes["held_ticks"], 6),
            np.maximum(notes["sounding_ticks"], 6),
        )
    )
    onset_step = np.minimum(onset.astype(int), count - 1)
    lengths = np.clip(np.ceil(sounding_end).astype(int) - onset_step, 1, 16)
    note = np.repeat(np.arange(len(notes)), lengths)
    age = np.arange(len(note)) - (lengths.cumsum() - lengths)[note]
    step = np.minimum(onset_step[note] + age, count - 1)
    held, sounding = (
        np.clip(np.minimum(end[note], step + 1) - np.maximum(onset[note], step), 0, 1)
        for end in (held_end, sounding_end)
    )
    is_struck, is_on_step = age == 0, onset[note] == step
    lowest, lowest_struck = np.full((2, count), 128)
    np.minimum.at(lowest, step, np.where(is_struck | (sounding > 0.4), pitch[note], 128))
    np.minimum.at(lowest_struck, onset_step, pitch)
    is_top = (np.arange(len(notes)) == last[chord]) & (pitch > np.median(pitch))
    weights = [
        held,
        sounding * 0.8**age,
        is_on_step,
        is_struck & ~is_on_step,
        is_struck * np.clip((66 - pitch[note]) / 18, 0, 1.5),
        (held + 0.3 * is_struck) * ~is_top[note],
        (pitch[note] == lowest[step]) * (1 - 0.6 * ~is_struck),
    ]
    cells = 12 * step + pitch[note] % 12
    profiles = [np.sqrt(np.bincount(cells, w, 12 * count)).reshape(count, 12) for w in weights]
    totals = np.r_[np.zeros((1, 12)), profiles[0].cumsum(axis=0)]
    bounds = np.clip(np.arange(count) + _CONTEXT_STEP_COUNT * np.array([[-1], [1]]), 0, count)
    context = totals[bounds[1]] - totals[bounds[0]]
    profiles.append(context / (context.max(axis=1, keepdims=True) + 1e-6))
    rotation = (np.arange(12)[:, None] + np.arange(12)) % 12
    rotated = np.stack(profiles, axis=1, dtype=np.float32)[:, :, rotation].swapaxes(1, 2)
    shared = [
        *describe_position(steps["bar_offset"], steps["bar_ticks"], steps["beat_ticks"])[:3],
        steps["bar_ticks"] % 9 == 0,
        *(np.tanh((x - np.quantile(pitch, 0.15)) / 8) for x in (lowest, lowest_struck)),
        np.tanh((lowest - 50) / 10),
    ]
    columns = np.broadcast_to(np.array(shared, np.float32).T[:, None], (count, 12, len(shared)))
    return np.concatenate([rotated.reshape(count, 12, -1), columns], axis=2)
