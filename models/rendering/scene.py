"""A piano, and sometimes other sources, in one room and through one recording chain."""

from pathlib import Path

import numpy as np
import soxr
from numpy.random import Generator
from numpy.typing import NDArray

from models.rendering import degradation
from models.rendering.interference import draw_interference
from models.rendering.room import Room
from models.rendering.samples import list_sources, load_impulse_response
from models.rendering.signals import draw_weighted
from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.runtime.arrays import Matrix

_MEDIUM_PROBABILITIES = {"mono": 0.58, "stereo": 0.22, "phone": 0.16, "disc": 0.04}
_SOURCE_COUNT_PROBABILITIES = (0.5, 0.44, 0.06)  # Of 0, 1 and 2 sources beside the piano.
_NOISELESS_PROBABILITY = 0.16
_SAMPLE_RATE_PROBABILITIES = {SAMPLE_RATE: 0.56, 16_000: 0.4, 11_025: 0.02, 8_000: 0.02}


def record_scene(
    rng: Generator,
    data_directory: Path,
    piano_sound: Matrix,
    piano_rows: NDArray,
    reverberate: bool,
    *,
    held_out: bool,
) -> tuple[Matrix, int]:
    """(channels, samples) in which the piano keeps its level, and their sample rate.

    Args:
        piano_rows: The onset, release and tuned pitch of the notes, which other parts follow.
        reverberate: False leaves the piano's sound outside the room.
    """
    medium = draw_weighted(rng, _MEDIUM_PROBABILITIES)
    rooms = list_sources(data_directory, "rooms", held_out=held_out)
    response = load_impulse_response(rooms[rng.integers(len(rooms))])
    room = Room(rng, response, phone=medium == "phone")
    channel_count = 2 if medium == "stereo" and reverberate else 1
    sound = room.record(piano_sound, channel_count) if reverberate else piano_sound[None]

    rms, source_count = piano_sound.std(), rng.choice(3, p=_SOURCE_COUNT_PROBABILITIES)
    if not rms and rng.random() < 0.9:
        source_count = max(source_count, 1)
    for _ in range(source_count):
        source = draw_interference(
            rng, data_directory, piano_rows, len(piano_sound), held_out=held_out
        )
        source = room.record(source, channel_count) if rng.random() < 0.7 else source
        sound = sound + (rms or np.float32(1)) * source

    if medium == "phone" or rng.random() > _NOISELESS_PROBABILITY:
        sound = degradation.add_noise(rng, sound, loud=medium == "phone" and rng.random() < 0.5)
    if medium == "disc":
        sound = degradation.simulate_disc(rng, sound)
    if rng.random() < (0.6 if medium == "phone" else 0.02):
        sound = degradation.compress_dynamics(rng, sound)
    if rng.random() < 0.03:
        sound = degradation.saturate(rng, sound)
    if rng.random() < (0.6 if medium == "phone" else 0.1):
        sample_rate = int(rng.choice([16_000, 24_000]))
        return degradation.apply_codec(rng, sound, sample_rate), sample_rate
    return resample_scene(rng, sound)


def resample_scene(rng: Generator, sound: Matrix) -> tuple[Matrix, int]:
    """(channels, samples) at a random sample rate, and that rate."""
    sample_rate = draw_weighted(rng, _SAMPLE_RATE_PROBABILITIES)
    return soxr.resample(sound.T.astype(np.float32), SAMPLE_RATE, sample_rate).T, sample_rate
