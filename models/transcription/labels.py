"""Model-made labels of the real recordings that have no truth.

The teacher labels each recording at several transpositions, whose errors are partly independent.
The shipped network supplies the tuning, the timing and the gain, and disputes missed notes.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from models.rendering.samples import HELD_OUT, load_audio
from models.transcription.targets import LEVEL_OFFSET_DB
from pianotrans.analysis.evaluation import match_notes
from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.music.keyboard import A4_HZ
from pianotrans.music.notes import Notes, Pedal, velocity_to_db
from pianotrans.outputs.writing import open_atomic
from pianotrans.pipeline.options import Options
from pianotrans.pipeline.transcription import run_pipeline

TEACHER_SHIFTS = (0, -1, 1)  # In semitones.


@dataclass(frozen=True)
class Labels:
    """What is known about one recording.

    Attributes:
        passes: The teacher's notes and pedal at each transposition, without its lag.
        disputed_notes: The shipped network's notes that half of the passes or more lack.
        detuning: The semitones by which the recording lies above A4 = 440 Hz.
        gain_db: Its level against that of a rendered piano with the same velocities.
    """

    passes: list[tuple[Notes, Pedal]]
    disputed_notes: Notes
    detuning: float
    gain_db: float


@cache
def list_recordings(data_directory: Path, *, held_out: bool) -> list[Path]:
    paths = sorted(data_directory.glob("unlabelled/*.flac"))
    return [path for path in paths if (path.stem in HELD_OUT) == held_out]


def write_student_labels(audio_path: Path) -> None:
    """Store the shipped network's notes, their absolute levels and the tuning beside the audio."""
    analysis = run_pipeline(load_audio(audio_path), SAMPLE_RATE, Options()).analysis
    assert analysis is not None
    peaks = analysis.candidates.peaks[analysis.is_accepted]
    _write_arrays(
        audio_path.with_suffix(".student.npz"),
        notes=analysis.build_notes(analysis.is_accepted)[0],
        levels_db=peaks["level_db"] + peaks["section_level_db"] - LEVEL_OFFSET_DB,
        detuning=12 * np.log2(analysis.tuning_hz / A4_HZ),
    )


def write_teacher_labels(audio_path: Path, shift: int) -> None:
    """Store one pass of the teacher beside the audio and its student labels."""
    from models.transcription.teacher import run_teacher

    with np.load(audio_path.with_suffix(".student.npz")) as student:
        notes, pedal = run_teacher(load_audio(audio_path), shift, float(student["detuning"]))
    _write_arrays(audio_path.with_suffix(f".teacher{shift:+}.npz"), notes=notes, pedal=pedal)


@cache
def load_labels(audio_path: Path) -> Labels:
    with np.load(audio_path.with_suffix(".student.npz")) as student:
        student_notes, levels_db, detuning = (
            student[x] for x in ("notes", "levels_db", "detuning")
        )
    passes, gains_db, vote_counts = [], [], np.zeros(len(student_notes))
    for path in sorted(audio_path.parent.glob(f"{audio_path.stem}.teacher*.npz")):
        with np.load(path) as teacher:
            notes, pedal = teacher["notes"], teacher["pedal"]
        student_indices, indices = match_notes(student_notes, notes)
        lags_sec = notes["onset_sec"][indices] - student_notes["onset_sec"][student_indices]
        for times in (notes["onset_sec"], pedal["down_sec"], pedal["up_sec"]):
            times -= np.median(lags_sec)
        passes.append((notes, pedal))
        gains_db += list(levels_db[student_indices] - velocity_to_db(notes["velocity"][indices]))
        vote_counts[student_indices] += 1
    if not passes:
        raise FileNotFoundError(f"{audio_path} has no teacher labels; run `python -m models label`")
    disputed_notes = student_notes[vote_counts <= len(passes) / 2]
    return Labels(passes, disputed_notes, float(detuning), float(np.median(gains_db)))


def _write_arrays(path: Path, **arrays: np.ndarray) -> None:
    with open_atomic(path) as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)
