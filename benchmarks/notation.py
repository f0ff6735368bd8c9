"""Accuracy and speed of beat tracking and rhythm quantization.

    python -m benchmarks.notation DATA WORK

WORK caches the parsed corpus. All figures are per cent, averaged over performances:

- beat, downbeat: the F-measure within 70 ms.
- rhythm: written distances between successive notes that are the printed ones, up to one factor
  for the whole piece. Pairs that are one chord on both sides are left out.
- bar lines: F1 of the notes that start a bar.
- metre: the beats in a bar and their subdivision are the printed ones, so 3/4 matches 3/8.
"""

import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import mir_eval
import numpy as np
import typer
from numpy.typing import NDArray

import pianotrans
from benchmarks.rhythm_references import Reference, iter_asap, iter_vienna, play_hymn, play_pop_song
from benchmarks.tables import average_rows, print_table
from models.notation.corpus import load_corpus
from models.rendering.examples import render_midi
from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.music.notes import Notes, crop_notes
from pianotrans.notation.rhythm.estimation import NoteRole, Rhythm, estimate_rhythm

TARGETS = {"beat": 80.0, "downbeat": 62.0, "rhythm": 75.0, "bar lines": 62.0}
HINTED_TARGETS = {"beat": 88.0, "downbeat": 75.0, "rhythm": 80.0, "bar lines": 75.0}
TARGET_CPU_SEC = 0.7  # For four minutes of playing.
AUDIO_EXCERPT_SEC = 60
_TEMPO_HINT_ERROR = 1.1  # The hint is alternately this much too fast and too slow.
SCALES = (1, 2, 1 / 2, 3 / 2, 2 / 3, 4, 1 / 4, 3, 1 / 3, 3 / 4, 4 / 3)
_MAX_GAP_QUARTERS = 8  # A longer distance is a jump at a repeat sign.
_ONSET_TOLERANCE_SEC = 0.1

Scores = dict[str, float]


def score_rhythm(reference: Reference, rhythm: Rhythm) -> Scores:
    beat_sec, signature = rhythm.beats["time_sec"], rhythm.time_signature
    downbeat_sec = reference.beat_sec[reference.is_downbeat]
    expected = reference.time_signature
    scores = {
        "beat": mir_eval.beat.f_measure(reference.beat_sec, beat_sec),
        "downbeat": mir_eval.beat.f_measure(downbeat_sec, beat_sec[rhythm.beats["beat"] == 1]),
        "metre": (signature.beat_count, signature.is_compound)
        == (expected.beat_count, expected.is_compound),
    }
    if (links := reference.links) is not None:
        index = find_linked_notes(links, reference.notes)
        is_found = (index >= 0) & (rhythm.role[index] != NoteRole.TRILL)
        true_gap, gap = np.diff(links["quarter"]), np.diff(rhythm.onset_tick[index]) / 48
        has_both = is_found[1:] & is_found[:-1]
        is_counted = (abs(true_gap) < _MAX_GAP_QUARTERS) & (
            (true_gap != 0) | (gap != 0) | ~has_both
        )
        scores["rhythm"] = max(
            np.mean((has_both & (abs(gap - scale * true_gap) < 0.01))[is_counted])
            for scale in SCALES
        )
        starts_bar = is_found & np.isin(rhythm.onset_tick[index], rhythm.bars["start_tick"])
        correct_count = (starts_bar & links["starts_bar"]).sum()
        scores["bar lines"] = 2 * correct_count / (starts_bar.sum() + links["starts_bar"].sum())
    return {name: 100 * float(value) for name, value in scores.items()}


def find_linked_notes(links: NDArray, notes: Notes) -> NDArray:
    """Return the index of the nearest note with each link's pitch, or -1."""
    index = np.full(len(links), -1)
    for pitch in np.intersect1d(links["pitch"], notes["pitch"]):
        rows, candidates = links["pitch"] == pitch, np.flatnonzero(notes["pitch"] == pitch)
        distance = abs(links["onset_sec"][rows, None] - notes["onset_sec"][candidates])
        is_near = distance.min(axis=1) < _ONSET_TOLERANCE_SEC
        index[rows] = np.where(is_near, candidates[distance.argmin(axis=1)], -1)
    return index


def evaluate(references: list[Reference], use_hints: bool = False) -> list[Scores]:
    """Score each reference. The hints are its time signature and, 10% off, its median tempo."""
    rows = []
    for index, reference in enumerate(references):
        tempo_bpm = 60 / np.median(np.diff(reference.beat_sec)) * _TEMPO_HINT_ERROR ** (-1) ** index
        rhythm = estimate_rhythm(
            reference.notes,
            reference.pedal,
            time_signature=reference.time_signature if use_hints else None,
            tempo_bpm=tempo_bpm if use_hints else None,
        )
        rows.append(score_rhythm(reference, rhythm))
    return rows


def crop_reference(reference: Reference, end_sec: float) -> Reference:
    notes, pedal = crop_notes(reference.notes, reference.pedal, 0, end_sec)
    is_kept, links = reference.beat_sec < end_sec, reference.links
    return replace(
        reference,
        notes=notes,
        pedal=pedal,
        beat_sec=reference.beat_sec[is_kept],
        is_downbeat=reference.is_downbeat[is_kept],
        links=None if links is None else links[links["onset_sec"] < end_sec],
    )


def transcribe_reference(data_directory: Path, reference: Reference, piano: str) -> Reference:
    """Replace the notes and pedal by those transcribed from a rendering of the excerpt."""
    midi = data_directory / "asap" / f"{reference.name}.mid"
    room = "ranch_house_open_living_room"
    samples, _ = render_midi(data_directory, midi, piano, room, AUDIO_EXCERPT_SEC + 0.2)
    performance = pianotrans.transcribe(samples, sample_rate=SAMPLE_RATE)
    return replace(reference, notes=performance.notes, pedal=performance.pedal)


def main(data_directory: Path, work_directory: Path, audio: bool = True) -> None:
    asap = list(iter_asap(data_directory / "asap"))
    rows = evaluate(asap)
    table = {"ASAP": average_rows(rows), "target": TARGETS}
    table |= {"ASAP, hints": average_rows(evaluate(asap, True)), "target, hints": HINTED_TARGETS}
    by_meter = defaultdict(list)
    for reference, row in zip(asap, rows, strict=True):
        signature = reference.time_signature
        name = (
            f"{3 * signature.beat_count}/8"
            if signature.is_compound
            else f"{signature.beat_count}/4"
        )
        by_meter[name].append(row)
    for name, group in sorted(by_meter.items()):
        table[f"ASAP in {name} or its like ({len(group)})"] = average_rows(group)

    datasets = defaultdict(list)
    for reference in iter_vienna(data_directory):
        datasets[f"Vienna 4x22, {reference.name.rpartition('_')[0]}"].append(reference)
    for piece in load_corpus(data_directory / "corpus", work_directory / "corpus"):
        if piece.is_held_out and piece.collection == "hymns":
            datasets["Held-out hymns"].append(play_hymn(piece))
        elif piece.is_held_out and piece.collection == "pop909":
            datasets["Held-out pop"].append(play_pop_song(piece))
    for name, references in datasets.items():
        table[f"{name} ({len(references)})"] = average_rows(evaluate(references))
        table[f"{name}, hints"] = average_rows(evaluate(references, True))

    if audio:
        excerpts = [crop_reference(x, AUDIO_EXCERPT_SEC) for x in asap if x.links is not None]
        transcribed = [
            transcribe_reference(data_directory, excerpt, ("upright_kw", "fluid_r3")[index % 2])
            for index, excerpt in enumerate(excerpts)
        ]
        for name, references in (("MIDI", excerpts), ("audio", transcribed)):
            label = f"ASAP, first {AUDIO_EXCERPT_SEC} s, from {name}"
            table[label] = average_rows(evaluate(references))
            table[f"{label}, hints"] = average_rows(evaluate(references, True))
    print_table(table)

    cpu_sec = []
    for reference in asap:
        if reference.beat_sec[-1] > 240:
            notes, pedal = crop_notes(reference.notes, reference.pedal, 0, 240)
            start = time.process_time()
            estimate_rhythm(notes, pedal)
            cpu_sec.append(time.process_time() - start)
    print(
        f"\nCPU time for four minutes: median {np.median(cpu_sec):.2f} s, "
        f"maximum {max(cpu_sec):.2f} s, target {TARGET_CPU_SEC} s"
    )


if __name__ == "__main__":
    typer.run(main)
