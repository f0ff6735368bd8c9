"""Single notes and extreme dynamics, rendered with the held-out pianos.

python -m benchmarks.plain_cases DATA
"""

from pathlib import Path

import numpy as np
import typer

import pianotrans
from benchmarks.tables import print_table
from models.rendering.examples import PIECES, read_events, render_events
from models.rendering.performance import VELOCITY, KeyEvents
from models.rendering.samples import list_sources
from pianotrans import Performance
from pianotrans.audio.spectrogram import SAMPLE_RATE

TARGETS = {
    "Notes after exact silence that are detected, %": 98,
    "Dry notes with no pedal, %": 90,
    "Bass notes at the first sample that are detected, %": 90,
    "Fortissimo (102) minus pianissimo (32)": 40,
}


def transcribe_note(data_directory: Path, piano: str, pitch: int, onset_sec: float) -> Performance:
    velocity = 50 + pitch * 17 % 50
    events = KeyEvents(np.array([[onset_sec, onset_sec + 1, pitch, velocity]]), np.zeros((1, 2)))
    samples = render_events(data_directory, events, piano, None, onset_sec + 2)
    return pianotrans.transcribe(samples, sample_rate=SAMPLE_RATE)


def contains_note(result: Performance, pitch: int, onset_sec: float) -> bool:
    notes = result.notes
    return bool(((notes["pitch"] == pitch) & (np.abs(notes["onset_sec"] - onset_sec) < 0.05)).any())


def measure_mean_velocity(data_directory: Path, true_mean: float) -> float:
    """The mean transcribed velocity of the sample pieces, played around `true_mean`."""
    means = []
    for performance, piano, room, _ in PIECES.values():
        events = read_events(data_directory / "performances/vienna4x22" / f"{performance}.mid", 20)
        velocity = events.rows[:, VELOCITY]
        velocity[:] = (true_mean + 0.5 * (velocity - velocity.mean())).round().clip(1, 127)
        samples = render_events(data_directory, events, piano, room, 21)
        means.append(
            pianotrans.transcribe(samples, sample_rate=SAMPLE_RATE).notes["velocity"].mean()
        )
    return float(np.mean(means))


def main(data_directory: Path) -> None:
    is_detected, is_unpedalled, is_detected_at_start = [], [], []
    for piano in list_sources(data_directory, "pianos", held_out=True):
        for pitch in range(21, 109):
            result = transcribe_note(data_directory, piano.name, pitch, 1)
            is_detected.append(contains_note(result, pitch, 1))
            is_unpedalled.append(not len(result.pedal))
        for pitch in range(21, 48):
            result = transcribe_note(data_directory, piano.name, pitch, 0)
            is_detected_at_start.append(contains_note(result, pitch, 0))
    soft, loud = (measure_mean_velocity(data_directory, mean) for mean in (32, 102))
    values = [
        *(100 * float(np.mean(x)) for x in (is_detected, is_unpedalled, is_detected_at_start)),
        loud - soft,
    ]
    rows = zip(TARGETS.items(), values, strict=True)
    table = {name: {"measured": value, "target": target} for (name, target), value in rows}
    print_table(table | {"Pianissimo": {"measured": soft}, "Fortissimo": {"measured": loud}})


if __name__ == "__main__":
    typer.run(main)
