"""Training examples, computed with the product's own features."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from models.notation.engraving.arrangement import arrange_song, make_exercise
from models.notation.engraving.dataset import Piece
from models.notation.engraving.lead_sheets import Song
from models.notation.engraving.simulation import BEGINNER, PIANIST, simulate_playing
from pianotrans.notation.engraving import durations
from pianotrans.notation.engraving.key_signatures import compute_key_features
from pianotrans.notation.engraving.quantized_notes import QuantizedNotes, group_chords
from pianotrans.notation.engraving.spelling import compute_spelling_features, list_spellings
from pianotrans.notation.engraving.staves import compute_staff_features
from pianotrans.notation.meter import TICKS_PER_QUARTER

Example = tuple[NDArray, ...]
SEQUENCE_LENGTH = 128
# Solo piano music is the target; song accompaniments are 40% of the corpus.
_SOURCE_WEIGHTS = {"lieder": 0.3, "polish": 0.6, "mutopia": 2.5, "hymns": 1.2, "piano-midi-de": 0.7}
_CLASSICAL_COMPOSERS = (
    "Mozart",
    "Haydn",
    "Beethoven",
    "Clementi",
    "Kuhlau",
    "Diabelli",
    "Schubert",
)
_CLASSICAL_WEIGHT = 2.0  # The corpus is mostly Romantic and Baroque, unlike what pupils play.
_ARRANGEMENT_SHARE, _EXERCISE_SHARE = 0.2, 0.015


@dataclass(frozen=True, eq=False)
class Corpus:
    pieces: list[Piece]
    songs: list[Song]

    def select_split(self, is_validation: bool) -> "Corpus":
        pieces = [piece for piece in self.pieces if piece.is_validation == is_validation]
        return Corpus(pieces, [song for song in self.songs if song.is_validation == is_validation])

    @cached_property
    def _cumulative_weights(self) -> NDArray:
        """Editions of one piece share its weight."""
        weights = [
            _SOURCE_WEIGHTS.get(piece.source, 1)
            * _CLASSICAL_WEIGHT ** any(name in piece.name for name in _CLASSICAL_COMPOSERS)
            * len(piece.labels) ** 0.6
            / piece.edition_count
            for piece in self.pieces
        ]
        return np.cumsum(weights) / sum(weights)

    def draw_piece(self, rng: np.random.Generator) -> Piece:
        return self.pieces[np.searchsorted(self._cumulative_weights[:-1], rng.random())]

    def draw_song(self, rng: np.random.Generator, pop_share: float = 0.3) -> Song:
        is_pop = rng.random() < pop_share
        songs = [song for song in self.songs if bool(song.midi) == is_pop] or self.songs
        return songs[rng.integers(len(songs))]


def crop_labels(labels: NDArray, count: int, rng: np.random.Generator) -> NDArray:
    """A crop at either end is as likely as any other."""
    start = np.clip(rng.integers(-count // 2, len(labels) - count // 2 + count), 0, None)
    return labels[min(start, max(len(labels) - count, 0)) :][:count]


def iter_note_examples(corpus: Corpus, rng: np.random.Generator) -> Iterator[Example]:
    """The sequences of one excerpt, for `collate_note_examples`."""
    kind, has_values = rng.random(), True
    if kind < _EXERCISE_SHARE:
        labels, beginner_share = make_exercise(rng), 0.3
    elif kind < _EXERCISE_SHARE + _ARRANGEMENT_SHARE:
        labels, beginner_share = arrange_song(corpus.draw_song(rng), rng)[0], 0.65
    else:
        piece = corpus.draw_piece(rng)
        labels, has_values = piece.labels, piece.source != "piano-midi-de"
        beginner_share = 0.5 if piece.source == "hymns" else 0.08
    player = BEGINNER if rng.random() < beginner_share else PIANIST
    labels = crop_labels(labels, (3 if beginner_share > 0.1 else 4) * SEQUENCE_LENGTH + 24, rng)
    notes, labels, _ = simulate_playing(labels, rng, player)
    notes["pitch"] += rng.integers(-2, 3)
    if rng.random() < 0.06:  # The bar lines are wrong.
        shift = notes["beat_ticks"][0] * rng.integers(1, 4)
        notes["bar_offset"] = (notes["bar_offset"] + shift) % notes["bar_ticks"]
    staff, features = labels["staff"], compute_staff_features(notes)
    by_staff = np.argsort(staff, kind="stable")
    parts = [_make_staff_targets(notes, labels, x) for x in np.unique(staff).tolist()]
    note_features, mask, target, candidates, steps = map(np.concatenate, zip(*parts, strict=True))
    rank, starts = np.argsort(by_staff), np.r_[0, mask.sum(axis=1).cumsum()]
    for start in range(0, max(len(notes) - SEQUENCE_LENGTH, 0) + 1, SEQUENCE_LENGTH):
        rows = (start + np.arange(SEQUENCE_LENGTH)) % len(notes)
        order = np.argsort(staff[rows], kind="stable")
        ranks = rank[rows[order]]
        position, column = np.nonzero(mask[ranks])
        cells = starts[ranks][position] + (mask[ranks].cumsum(axis=1) - 1)[position, column]
        links = np.c_[position, np.minimum(position + steps[cells], SEQUENCE_LENGTH - 1)]
        targets = target[ranks] if has_values else np.full(SEQUENCE_LENGTH, -1)
        inputs = note_features[ranks], candidates[cells], links, mask[ranks]
        yield features[rows], staff[rows], order, *inputs, targets


def _make_staff_targets(all_notes: QuantizedNotes, labels: NDArray, staff: int) -> Example:
    """Note features, the candidates' mask, the true one or -1, their features and successors."""
    is_own = labels["staff"] == staff
    notes, other_onsets = all_notes[is_own], all_notes["onset_tick"][~is_own]
    candidates = durations.find_duration_candidates(notes)
    mask, features, links = durations.compute_candidate_features(
        notes, np.arange(len(notes)), other_onsets, candidates
    )
    ticks = candidates.ticks[group_chords(notes["onset_tick"])[0]]
    is_true = mask & (abs(ticks - labels["duration"][is_own, None] * TICKS_PER_QUARTER) < 0.9)
    target = np.where(is_true.any(axis=1), is_true.argmax(axis=1), -1)
    note_features = durations.compute_note_features(notes, staff, other_onsets)
    return note_features, mask, target, features, np.maximum(links[:, 1] - links[:, 0], 0)


def collate_note_examples(examples: list[Example]) -> list[NDArray]:
    """The batch of `NoteNetworks.compute_loss`. Links index the flattened (length, batch) axes."""
    *sequences, candidates, links, mask, target = zip(*examples, strict=True)
    flat_links = [x * len(examples) + index for index, x in enumerate(links)]
    ragged = map(np.concatenate, (candidates, flat_links, mask, target))
    return [*(np.stack(column, axis=1) for column in sequences), *ragged]


def collate_sequences(examples: list[Example]) -> list[NDArray]:
    return [np.stack(column, axis=1) for column in zip(*examples, strict=True)]


def collate_rows(examples: list[Example]) -> list[NDArray]:
    return [np.concatenate(column) for column in zip(*examples, strict=True)]


def iter_key_examples(corpus: Corpus, rng: np.random.Generator) -> Iterator[Example]:
    """Features (count, 12, feature_count), and the major tonic of the signature.

    Users also record excerpts, and several pieces in a row.
    """
    parts = [
        corpus.draw_piece(rng).labels for _ in range(rng.choice([1, 2, 3], p=[0.85, 0.1, 0.05]))
    ]
    if rng.random() < _ARRANGEMENT_SHARE:
        parts = [arrange_song(corpus.draw_song(rng), rng)[0]]
    if rng.random() < 0.35:
        count = int(np.exp(rng.uniform(np.log(16), np.log(1500))))
        parts = [parts[0][:count] if rng.random() < 0.6 else crop_labels(parts[0], count, rng)]
    played = [simulate_playing(part, rng)[:2] for part in parts]
    notes, labels = (np.concatenate(arrays) for arrays in zip(*played, strict=True))
    centers = rng.integers(len(notes), size=32)
    arrays = compute_key_features(notes, centers), 7 * labels["fifths"][centers].astype(int) % 12
    yield from zip(*(np.split(array, 8) for array in arrays), strict=True)


def iter_spelling_examples(corpus: Corpus, rng: np.random.Generator) -> Iterator[Example]:
    """Features (count, feature_count), and the index of the true spelling."""
    piece = corpus.draw_piece(rng)
    if piece.source == "piano-midi-de":
        return
    notes, labels, _ = simulate_playing(crop_labels(piece.labels, 600, rng), rng)
    fifths = labels["fifths"].astype(int)
    if rng.random() < 0.15:  # The estimated signature is that of a related key.
        fifths = np.clip(fifths + rng.choice([-3, -1, -1, 1, 1, 3]), -7, 7)
    is_true = list_spellings(notes["pitch"], fifths) == labels["tonal_pitch_class"][:, None]
    features = compute_spelling_features(notes, fifths)
    rows = rng.permutation(np.flatnonzero(is_true.any(axis=1)))
    for part in np.array_split(rows, len(rows) // 16 + 1):
        yield features[part], is_true[part].argmax(axis=1)
