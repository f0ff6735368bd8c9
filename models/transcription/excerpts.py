"""Transposed excerpts of the real recordings, with their model-made labels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from models.rendering.samples import load_audio, transpose
from models.rendering.signals import scale_to_rms
from models.transcription.labels import list_recordings, load_labels
from models.transcription.targets import average_targets, make_targets, mask_notes
from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.music.keyboard import PITCHES
from pianotrans.music.notes import Notes, Pedal, make_pedal
from pianotrans.runtime.arrays import Matrix

_SHIFT_STD, _MAX_SHIFT = 2.3, 5  # In semitones.
_EDGE_SEC = 12  # Widens the range of starts, so that a recording's ends are drawn often.
_ONSET_START_PROBABILITY = 0.3


@dataclass(frozen=True)
class Excerpt:
    """A sound of RMS 1, and the fields of `Labels` for it."""

    sound: Matrix
    passes: list[tuple[Notes, Pedal]]
    disputed_notes: Notes
    gain_db: float

    def make_target(self, gain_db: float, frames: range) -> Matrix:
        """The mean target of the passes, for the sound amplified by `gain_db`."""
        gain_db += self.gain_db
        target = average_targets([make_targets(*x, gain_db, frames) for x in self.passes])
        mask_notes(target, self.disputed_notes, frames)
        return target


def draw_excerpt(
    rng: Generator, data_directory: Path, duration_sec: int, tuning_cents: float, *, held_out: bool
) -> Excerpt:
    paths = list_recordings(data_directory, held_out=held_out)
    weights = np.array([len(load_audio(path)) for path in paths])
    path = paths[rng.choice(len(paths), p=weights / weights.sum())]
    samples, labels = load_audio(path), load_labels(path)
    shift = int(np.clip(round(rng.normal(0, _SHIFT_STD)), -_MAX_SHIFT, _MAX_SHIFT))
    semitones = shift + tuning_cents / 100 - labels.detuning
    speed = 2 ** (semitones / 12)
    last_start_sec = max(0, len(samples) / SAMPLE_RATE - duration_sec * speed)
    start_sec = np.clip(rng.uniform(-_EDGE_SEC, last_start_sec + _EDGE_SEC), 0, last_start_sec)
    if rng.random() < _ONSET_START_PROBABILITY:
        onsets_sec = labels.passes[0][0]["onset_sec"]
        start_sec = max(0, onsets_sec[np.abs(onsets_sec - start_sec).argmin()])
    length = duration_sec * SAMPLE_RATE
    sound = transpose(samples[round(start_sec * SAMPLE_RATE) :][: int(length * speed)], semitones)
    sound = np.pad(sound[:length], (0, max(0, length - len(sound))))

    def convert_notes(source_notes: Notes) -> Notes:
        notes = source_notes.copy()
        notes["onset_sec"] -= start_sec
        for field in ("onset_sec", "duration_sec", "sounding_sec"):
            notes[field] /= speed
        notes["pitch"] += shift
        is_inside = notes["onset_sec"] + notes["sounding_sec"] > 0
        is_inside &= notes["onset_sec"] < duration_sec
        return notes[is_inside & np.isin(notes["pitch"], PITCHES)]

    def convert_pedal(pedal: Pedal) -> Pedal:
        return make_pedal(*((pedal[x] - start_sec) / speed for x in ("down_sec", "up_sec")))

    return Excerpt(
        scale_to_rms(sound, 1),
        [(convert_notes(notes), convert_pedal(pedal)) for notes, pedal in labels.passes],
        convert_notes(labels.disputed_notes),
        labels.gain_db - 20 * np.log10(sound.std()),
    )
