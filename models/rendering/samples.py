"""The recordings in the data directory, at the spectrogram's sample rate, and their split."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr

from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.runtime.arrays import Matrix

# File and directory stems that are in neither the training clips nor the templates.
HELD_OUT = (
    *("upright_kw", "fluid_r3"),
    *("college_house_office", "sunnybrook_farm_willowdale_church", "ranch_house_open_living_room"),
    *("librispeech_5", "children_2", "fleurs_fr"),
    *("vocadito_1", "vocadito_14", "solo_female_hildegard"),
    *("violin_minji_kim_bwv1003_mov3", "violin_minji_kim_bwv1003_mov4", "violin_notes"),
    *("sax_tenor_notes", "metronome_woodblock", "dogs"),
    *("wtc_prelude_846", "wtc_fugue_849", "debussy_arabesque_1_prati"),
    *("chopin_waltz_b150_higuchi", "ravel_tombeau_prelude_david"),
)
_MISTUNED_SAMPLES = ("iowa/106_070.ogg", "iowa/107_070.ogg", "iowa/108_070.ogg")  # 50 cents flat.
ATTACK_SAMPLE_COUNT = int(0.15 * SAMPLE_RATE)


@dataclass(frozen=True)
class PianoSample:
    """One recorded note. It starts at the hammer contact, and its first 150 ms have RMS 1."""

    pitch: float  # Including the piano's offset from A4 = 440 Hz.
    velocity: int
    samples: Matrix


@cache
def list_sources(data_directory: Path, category: str, *, held_out: bool) -> list[Path]:
    """The audio files or subdirectories of `category` on one side of the split."""
    paths = sorted((data_directory / category).iterdir())
    paths = [path for path in paths if path.suffix not in (".tsv", ".txt", ".md")]
    return [path for path in paths if (path.stem in HELD_OUT) == held_out]


@cache
def load_piano_samples(piano_directory: Path) -> list[PianoSample]:
    with open(piano_directory.parent / "MANIFEST.tsv", encoding="utf-8") as file:
        manifest = {row["name"]: row for row in csv.DictReader(file, delimiter="\t")}
    detuning = float(manifest[piano_directory.name]["tuning_cents"]) / 100
    piano_samples = []
    for path in sorted(piano_directory.glob("*.ogg")):
        if any(map(path.match, _MISTUNED_SAMPLES)):
            continue
        pitch, velocity = map(int, path.stem.split("_"))
        samples = read_mono(path)
        fade_length = min(len(samples) // 3, SAMPLE_RATE)  # A truncation would resemble a damper.
        samples[-fade_length:] *= np.linspace(1, 0, fade_length, dtype=np.float32)
        samples /= measure_attack_rms(samples)
        piano_samples.append(PianoSample(pitch + detuning, velocity, samples))
    return piano_samples


@cache
def load_release_samples(data_directory: Path) -> list[Matrix]:
    """The sounds of keys that return, each with an attack RMS of 0.5."""
    recordings = map(read_mono, sorted(data_directory.glob("releases/*.ogg")))
    return [samples / (2 * measure_attack_rms(samples)) for samples in recordings]


def load_impulse_response(path: Path) -> Matrix:
    """A room's impulse response of unit energy that starts with the direct sound."""
    response = load_audio(path)
    arrival_index = np.argmax(np.abs(response) > 0.2 * np.abs(response).max())
    response = response[max(0, arrival_index - 4) :]
    return response / np.linalg.norm(response)


@cache
def load_audio(path: Path) -> Matrix:
    """`read_mono`, cached. Callers must not modify the result."""
    return read_mono(path)


def read_mono(path: Path) -> Matrix:
    samples, sample_rate = soundfile.read(path, dtype="float32", always_2d=True)
    return soxr.resample(samples.mean(axis=1), sample_rate, SAMPLE_RATE)


def measure_attack_rms(samples: Matrix) -> np.float32:
    return np.sqrt(np.mean(np.square(samples[:ATTACK_SAMPLE_COUNT])))


def transpose(samples: Matrix, semitones: float) -> Matrix:
    """Resample, which changes the duration along with the pitch."""
    return soxr.resample(samples, SAMPLE_RATE * 2 ** (semitones / 12), SAMPLE_RATE, "LQ")
