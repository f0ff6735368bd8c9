"""Onset F1 on real pianos with other sounds mixed in, and false notes where there is no piano.

    python -m benchmarks.interference DATA [--peer PATH/TO/transkun]

The pianos are the first 20 s of every second recording in DATA/recordings that has MIDI truth.
The other sounds and the room are held out of training. Levels are RMS against the piano's.
"""

import io
import subprocess
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
import typer
from numpy.random import Generator

import pianotrans
from benchmarks.robustness import SAMPLE_RATE as PHONE_SAMPLE_RATE, simulate_phone
from benchmarks.tables import print_table
from models.rendering.degradation import simulate_disc
from models.rendering.interference import derive_chords, derive_melody, render_part
from models.rendering.room import convolve
from models.rendering.samples import list_sources, load_audio, load_impulse_response
from models.rendering.signals import db_to_gain, scale_to_rms
from models.rendering.tones import extract_tones
from pianotrans import Performance
from pianotrans.audio.recording import open_recording
from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.datasets.recordings import find_recordings
from pianotrans.runtime.arrays import Matrix

EXCERPT_SEC = 20
MAX_FALSE_NOTES_PER_MINUTE = 6
_ROOM = "rooms/ranch_house_open_living_room.flac"


class Excerpt(NamedTuple):
    samples: Matrix
    truth: Performance


Transcriber = Callable[[list[Matrix]], list[Performance]]


def cut_recording(pattern: str, rng: Generator, data_directory: Path, excerpt: Excerpt) -> Matrix:
    """A random part of the held-out recordings whose path in `others` matches `pattern`."""
    paths = list_sources(data_directory, f"others/{Path(pattern).parent}", held_out=True)
    samples = np.concatenate([load_audio(path) for path in paths if path.match(pattern)])
    return np.resize(np.roll(samples, rng.integers(len(samples))), len(excerpt.samples))


def follow_piano(
    name: str, derive_rows: Callable, rng: Generator, data_directory: Path, excerpt: Excerpt
) -> Matrix:
    """A part in tune and in time with the piano, played with the tones of one recording."""
    notes, tones = excerpt.truth.notes, extract_tones(data_directory / "others" / name)
    assert tones is not None
    rows = np.column_stack([notes["onset_sec"], notes["onset_sec"], notes["pitch"]])
    return render_part(rng, tones, derive_rows(rng, rows), len(excerpt.samples))


# Each sound, its level in dB, and the target onset F1.
SOUNDS: dict[str, tuple[Callable[..., Matrix], float, float]] = {
    "Speech": (partial(cut_recording, "speech/*"), -3, 93),
    "Singer": (partial(cut_recording, "singing/*"), 0, 95),
    "Solo violin": (partial(cut_recording, "instruments/violin_minji*"), 0, 95),
    "Saxophone that follows the piano": (
        partial(follow_piano, "instruments/sax_tenor_notes.opus", derive_melody),
        0,
        95,
    ),
    "Metronome": (partial(cut_recording, "noises/metronome*"), -6, 98),
    "String chords": (
        partial(follow_piano, "instruments/violin_notes.opus", derive_chords),
        -15,
        95,
    ),
}


def record_on_phone(rng: Generator, data_directory: Path, samples: Matrix) -> Matrix:
    samples = convolve(samples, load_impulse_response(data_directory / _ROOM))
    samples = samples + samples.std() * db_to_gain(-30) * rng.standard_normal(len(samples))
    file = simulate_phone(soxr.resample(samples, SAMPLE_RATE, PHONE_SAMPLE_RATE)[:, None])
    return read_samples(file)[: len(samples)]


def read_samples(source: Path | io.BytesIO) -> Matrix:
    with open_recording(source, end_sec=EXCERPT_SEC) as recording:
        return recording.read_mono(0, int(recording.end_sec * SAMPLE_RATE))


def load_excerpts(data_directory: Path) -> list[Excerpt]:
    items = list(find_recordings(data_directory / "recordings"))
    excerpts = []
    for item in [item for item in items if item.truths and item.truths[0].suffix == ".mid"][::2]:
        samples = scale_to_rms(read_samples(item.audio), 0.03)
        truth = pianotrans.load(item.truths[0]).select(0, len(samples) / SAMPLE_RATE)
        excerpts.append(Excerpt(samples, truth))
    return excerpts


def transcribe_clips(clips: list[Matrix]) -> list[Performance]:
    return [pianotrans.transcribe(clip, sample_rate=SAMPLE_RATE) for clip in clips]


def run_peer(command: Path, clips: list[Matrix]) -> list[Performance]:
    """Run `command IN.wav OUT.mid` once, on the clips joined with 1 s of silence."""
    starts = np.cumsum([0, *(len(clip) + SAMPLE_RATE for clip in clips)]) / SAMPLE_RATE
    joined = np.concatenate([np.pad(clip, (0, SAMPLE_RATE)) for clip in clips])
    with TemporaryDirectory() as directory:
        wav_path, midi_path = Path(directory, "in.wav"), Path(directory, "out.mid")
        soundfile.write(wav_path, soxr.resample(joined, SAMPLE_RATE, 44_100).clip(-1, 1), 44_100)
        subprocess.run([command, wav_path, midi_path], check=True, capture_output=True)
        result = pianotrans.load(midi_path)
    results = []
    for start, end in zip(starts, starts[1:] - 1, strict=False):
        notes = result.select(max(0, start - 0.05), end).notes
        notes["onset_sec"] = np.maximum(notes["onset_sec"] - start, 0)
        results.append(replace(result, notes=notes))
    return results


def main(data_directory: Path, peer: Path | None = None) -> None:
    transcribe: Transcriber = partial(run_peer, peer) if peer else transcribe_clips
    excerpts, table = load_excerpts(data_directory), {}

    def measure_onsets(clips: list[Matrix]) -> float:
        pairs = zip(excerpts, transcribe(clips), strict=True)
        scores = [pianotrans.evaluate(excerpt.truth, result) for excerpt, result in pairs]
        return 100 * float(np.mean([score.raw["onset"].f1 for score in scores]))

    pianos = [excerpt.samples for excerpt in excerpts]
    table["Clean"] = {"onset": measure_onsets(pianos), "target": 98.3}
    for name, (make_sound, level_db, target) in SOUNDS.items():
        rng = np.random.default_rng(0)
        sounds = [scale_to_rms(make_sound(rng, data_directory, x), 0.03) for x in excerpts]
        mixes = [x + db_to_gain(level_db) * y for x, y in zip(pianos, sounds, strict=True)]
        row = table[f"{name}, {level_db} dB"] = {"onset": measure_onsets(mixes), "target": target}
        if not peer:
            note_count = sum(len(result.notes) for result in transcribe(sounds))
            row["notes a minute alone"] = note_count * 60 * SAMPLE_RATE / sum(map(len, sounds))
            row["at most"] = MAX_FALSE_NOTES_PER_MINUTE
    rng = np.random.default_rng(0)
    phones = [scale_to_rms(record_on_phone(rng, data_directory, x), 0.03) for x in pianos]
    table["Phone across a room"] = {"onset": measure_onsets(phones), "target": 96}
    discs = [simulate_disc(rng, samples[None])[0] for samples in pianos]
    table["78 rpm disc"] = {"onset": measure_onsets(discs), "target": 97}
    print_table(table)


if __name__ == "__main__":
    typer.run(main)
