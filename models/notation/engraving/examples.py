"""Training examples for the four networks, computed with the product's own features."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from models.notation.engraving.dataset import Piece
from models.notation.engraving.simulation import simulate_playing
from pianotrans.notation.engraving import durations
from pianotrans.notation.engraving.key_signatures import compute_key_features
from pianotrans.notation.engraving.quantized_notes import group_chords
from pianotrans.notation.engraving.spelling import compute_spelling_features, list_spellings
from pianotrans.notation.engraving.staves import compute_staff_features
from pianotrans.notation.meter import TICKS_PER_QUARTER

Examples = tuple[NDArray, ...]
ExampleFactory = Callable[[Iterator[NDArray], np.random.Generator], Examples]
SEQUENCE_LENGTH = 128
# Solo piano music is the target; song accompaniments are 40% of the corpus.
_SOURCE_WEIGHTS = {"lieder": 0.35, "polish": 0.6, "mutopia": 1.5, "piano-midi-de": 1.5}


def sample_scores(pieces: list[Piece], rng: np.random.Generator) -> Iterator[NDArray]:
    """An endless stream of the pieces' labels. Editions of one piece share its weight."""
    weights = np.array(
        [_SOURCE_WEIGHTS.get(p.source, 1) * len(p.labels) ** 0.6 / p.edition_count for p in pieces]
    )
    while True:
        for index in rng.choice(len(pieces), 1024, p=weights / weights.sum()):
            yield pieces[index].labels


def _crop_labels(labels: NDArray, count: int, rng: np.random.Generator) -> NDArray:
    start = rng.integers(max(len(labels) - count, 0) + 1)
    return labels[start : start + count]


def make_staff_examples(scores: Iterator[NDArray], rng: np.random.Generator) -> Examples:
    """Features (sequence_count, SEQUENCE_LENGTH, feature_count), and whether the staff is lower."""
    notes, labels = simulate_playing(_crop_labels(next(scores), 5 * SEQUENCE_LENGTH, rng), rng)
    notes["pitch"] += rng.integers(-3, 4)
    if rng.random() < 0.2:  # The beat tracker has failed.
        notes["bar_offset"] = (notes["bar_offset"] + 12 * rng.integers(8)) % notes["bar_ticks"]
    features = compute_staff_features(notes)
    rows = np.arange(len(notes) // SEQUENCE_LENGTH * SEQUENCE_LENGTH).reshape(-1, SEQUENCE_LENGTH)
    return features[rows], labels["staff"][rows].astype(np.float32)


def make_duration_examples(scores: Iterator[NDArray], rng: np.random.Generator) -> Examples:
    """Features (note_count, candidate_count, feature_count), their mask, and the true candidate."""
    all_notes, labels = simulate_playing(_crop_labels(next(scores), 1000, rng), rng)
    staves = labels["staff"]
    staff = int(rng.choice(staves))
    notes, labels = all_notes[staves == staff], labels[staves == staff]
    candidates = durations.find_duration_candidates(notes)
    rows = np.flatnonzero(rng.random(len(notes)) < 0.5)
    mask, values = durations.compute_duration_features(
        notes,
        rows,
        durations.compute_note_features(notes, staff),
        all_notes["onset_tick"][staves != staff],
        candidates,
    )
    features = np.zeros((*mask.shape, values.shape[1]), np.float32)
    features[mask] = values
    ticks = candidates.ticks[group_chords(notes["onset_tick"])[0][rows]]
    is_true = mask & (abs(ticks - labels["duration"][rows, None] * TICKS_PER_QUARTER) < 0.9)
    has_truth = is_true.any(axis=1)
    return features[has_truth], mask[has_truth], is_true[has_truth].argmax(axis=1)


def make_key_examples(scores: Iterator[NDArray], rng: np.random.Generator) -> Examples:
    """Features (count, 12, feature_count), and the major tonic of the signature.

    Users also record excerpts, and several pieces in a row.
    """
    parts = [next(scores) for _ in range(rng.choice([1, 2, 3], p=[0.85, 0.1, 0.05]))]
    if rng.random() < 0.35:
        count = int(np.exp(rng.uniform(np.log(16), np.log(1500))))
        parts = [parts[0][:count] if rng.random() < 0.6 else _crop_labels(parts[0], count, rng)]
    played = [simulate_playing(part, rng) for part in parts]
    notes, labels = (np.concatenate(arrays) for arrays in zip(*played, strict=True))
    centers = rng.integers(len(notes), size=24)
    return compute_key_features(notes, centers), 7 * labels["fifths"][centers].astype(int) % 12


def make_spelling_examples(scores: Iterator[NDArray], rng: np.random.Generator) -> Examples:
    """Features (count, feature_count), and the index of the true spelling."""
    notes, labels = simulate_playing(_crop_labels(next(scores), 600, rng), rng)
    fifths = labels["fifths"].astype(int)
    if rng.random() < 0.15:  # The estimated signature is that of a related key.
        fifths = np.clip(fifths + rng.choice([-3, -1, -1, 1, 1, 3]), -7, 7)
    is_true = list_spellings(notes["pitch"], fifths) == labels["tonal_pitch_class"][:, None]
    has_truth = is_true.any(axis=1)
    return compute_spelling_features(notes, fifths)[has_truth], is_true[has_truth].argmax(axis=1)
