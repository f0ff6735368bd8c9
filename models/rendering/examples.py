"""The rendered pieces in `samples/`. Their pianos and rooms are held out of training."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import soundfile
import soxr

from models.rendering.action import render_piano
from models.rendering.instrument import Instrument
from models.rendering.performance import ONSET, RELEASE, KeyEvents
from models.rendering.room import convolve
from models.rendering.samples import load_impulse_response, load_piano_samples
from pianotrans import Performance
from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.formats.midi import read_note_rows
from pianotrans.runtime.arrays import Matrix

SAMPLES_DIRECTORY = Path(__file__).parents[2] / "samples"
PIECES = {  # The performance, its piano and room, and the maximum duration in seconds.
    "schubert": ("Schubert_D783_no15_p01", "upright_kw", "ranch_house_open_living_room", np.inf),
    "mozart": ("Mozart_K331_1st-mov_p01", "upright_kw", "college_house_office", 16),
    "chopin": ("Chopin_op10_no3_p01", "fluid_r3", "sunnybrook_farm_willowdale_church", 16),
}
_FILE_SAMPLE_RATE = 22_050
_TAIL_SEC = 1.0
_CONTAINER = '<container><rootfiles><rootfile full-path="score.xml"/></rootfiles></container>'


def read_events(midi_path: Path, max_duration_sec: float = np.inf) -> KeyEvents:
    """The start of a MIDI file. Its last control lifts the pedal at the end."""
    rows, controls = read_note_rows(midi_path)
    end_sec = min(max_duration_sec, rows[:, RELEASE].max() + 1)
    rows = rows[rows[:, ONSET] < end_sec - 0.2]
    rows[:, RELEASE] = np.minimum(rows[:, RELEASE], end_sec)
    return KeyEvents(rows, np.vstack([controls[controls[:, 0] < end_sec], [end_sec, 0]]))


def render_events(
    data_directory: Path, events: KeyEvents, piano: str, room: str | None, duration_sec: float
) -> Matrix:
    """The piano as it was sampled, dry or a few steps away in `room`, at SAMPLE_RATE."""
    rng = np.random.default_rng(0)
    instrument = Instrument(rng, load_piano_samples(data_directory / "pianos" / piano), variation=0)
    sound = render_piano(rng, instrument, events, duration_sec)
    if room:
        response = load_impulse_response(data_directory / "rooms" / f"{room}.flac")
        response[0] += 1
        sound = convolve(sound, response)
    return 0.7 * sound / np.abs(sound).max()


def render_midi(
    data_directory: Path, midi_path: Path, piano: str, room: str, max_duration_sec: float = np.inf
) -> tuple[Matrix, KeyEvents]:
    events = read_events(midi_path, max_duration_sec)
    duration_sec = events.controls[-1, 0] + _TAIL_SEC
    return render_events(data_directory, events, piano, room, duration_sec), events


def write_examples(data_directory: Path) -> None:
    performances = data_directory / "performances" / "vienna4x22"
    for name, (performance, *setting) in PIECES.items():
        sound, events = render_midi(data_directory, performances / f"{performance}.mid", *setting)  # type: ignore[arg-type]
        sound = soxr.resample(sound, SAMPLE_RATE, _FILE_SAMPLE_RATE)
        soundfile.write(SAMPLES_DIRECTORY / f"{name}.wav", sound, _FILE_SAMPLE_RATE)
        Performance(events.notes, events.pedal, name).save(SAMPLES_DIRECTORY / f"{name}.mid")
    for number in range(1, 6):
        copy = SAMPLES_DIRECTORY / "five-pianists" / f"pianist-{number}.mid"
        shutil.copyfile(performances / f"Schubert_D783_no15_p0{number}.mid", copy)
    score = data_directory / "scores" / "vienna4x22" / "Schubert_D783_no15.musicxml"
    with zipfile.ZipFile(SAMPLES_DIRECTORY / "schubert.mxl", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("META-INF/container.xml", _CONTAINER)
        archive.write(score, "score.xml")
