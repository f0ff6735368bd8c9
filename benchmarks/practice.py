"""Score following on practice takes, and the detection of mistakes.

python -m benchmarks.practice DATA
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer
from numpy.typing import NDArray

import pianotrans
from benchmarks.practice_takes import (
    PAUSE_SEC,
    AnnotatedPerformance,
    inject_pitch_errors,
    load_annotated_performances,
    splice_take,
)
from benchmarks.tables import average_rows, print_table
from models.rendering.examples import render_midi
from pianotrans import Performance, PianotransError
from pianotrans.analysis.evaluation import compute_metric_scores
from pianotrans.audio.spectrogram import SAMPLE_RATE

_WRONG_NOTE_TAKE_SEC = 60
_ONSET_TOLERANCE_SEC = 0.1
_SCENARIOS = (
    "back two bars",
    "loop of one bar",
    "loop of four bars",
    "loop with no pause",
    "restarts inside bars",
    "right hand",
    "left hand",
)


def make_take(
    item: AnnotatedPerformance, scenario: str, rng: np.random.Generator
) -> tuple[Performance, list[int]]:
    """Return a take from the start of the piece, and its sequence of bars."""
    first = int(rng.integers(4, 12))
    second = first + int(rng.integers(5, 10))
    end = second + 6
    ranges: list[tuple[float, float]] = [(0, first), (first - 2, second), (second - 2, end)]
    if scenario.startswith("loop"):
        length = {"loop of one bar": 1, "loop of four bars": 4}.get(scenario, 2)
        ranges = [(0, second), *[(second - length, second)] * 2, (second - length, end)]
    elif scenario == "restarts inside bars":
        ranges = [(0, first + 0.5), (first - 1, second + 0.5), (second - 1.5, end + 0.5)]
    pause_sec = 0 if scenario == "loop with no pause" else PAUSE_SEC
    return splice_take(item, ranges, pause_sec, {"right hand": 1, "left hand": 2}.get(scenario))


def measure_takes(items: list[AnnotatedPerformance], scenario: str, seed: int) -> Iterator[dict]:
    rng = np.random.default_rng(seed)
    for item in items:
        take, expected_bars = make_take(item, scenario, rng)
        try:
            alignment = pianotrans.align(take, item.score)
        except PianotransError:
            yield {"right bars %": 0.0}
            continue
        yield {
            "right bars %": 100.0 * (alignment.bars["bar"].tolist() == expected_bars),
            "missed per 100 notes": 100 * len(alignment.missed) / len(take.notes),
        }


def count_detected_errors(
    mistakes: NDArray[np.void], injected: list[tuple[float, int, int]]
) -> tuple[int, int, int]:
    """Return the numbers of wrong notes that are correctly detected, injected, and reported."""
    wrong = mistakes[mistakes["mistake_type"] == "wrong"]
    correct_count = sum(
        np.any(
            (np.abs(wrong["time_sec"] - onset_sec) < _ONSET_TOLERANCE_SEC)
            & (wrong["score_pitch"] == score_pitch)
            & (wrong["performed_pitch"] == performed_pitch)
        )
        for onset_sec, score_pitch, performed_pitch in injected
    )
    return int(correct_count), len(injected), len(wrong)


def measure_wrong_notes(
    data_directory: Path, items: list[AnnotatedPerformance], seed: int, audio: bool
) -> dict[str, dict[str, float]]:
    """Every second performance is rendered. The pianists' own wrong notes count as false."""
    counts = defaultdict(list)
    for index, item in enumerate(items):
        rng = np.random.default_rng(seed + index)
        take, injected = inject_pitch_errors(item, rng, _WRONG_NOTE_TAKE_SEC)
        counts["MIDI"].append(
            count_detected_errors(pianotrans.align(take, item.score).mistakes, injected)
        )
        if audio and index % 2 == 0:
            piano = ("upright_kw", "fluid_r3")[index // 2 % 2]
            with TemporaryDirectory() as directory:
                take.save(path := Path(directory, "take.mid"))
                samples, _ = render_midi(
                    data_directory, path, piano, "ranch_house_open_living_room"
                )
            mistakes = pianotrans.align(samples, item.score, sample_rate=SAMPLE_RATE).mistakes
            counts["audio"].append(count_detected_errors(mistakes, injected))
            confident = mistakes[mistakes["is_confident"]]
            counts["audio, confident only"].append(count_detected_errors(confident, injected))
    table = {}
    for name, rows in counts.items():
        totals = np.sum(rows, axis=0).tolist()
        scores = compute_metric_scores(*totals)._asdict()
        table[name] = {"injected": totals[1]} | {key: 100 * x for key, x in scores.items()}
    return table


def measure_false_mistakes(directory: Path) -> dict[str, float]:
    """Align each recording with its own MIDI, so that every mistake is false."""
    note_count, tables = 0, []
    for path in sorted([*directory.glob("*.mp3"), *directory.glob("*.flac")]):
        alignment = pianotrans.align(path, path.with_suffix(".mid"))
        note_count += len(alignment.score.notes)
        tables.append(alignment.mistakes["is_confident"])
    is_confident = np.concatenate(tables)
    return {
        "notes": note_count,
        "confident per 1,000": 1000 * is_confident.sum() / note_count,
        "uncertain per 1,000": 1000 * (~is_confident).sum() / note_count,
    }


def main(data_directory: Path, seed: int = 0, audio: bool = True) -> None:
    items = load_annotated_performances(data_directory)
    table = {name: average_rows(list(measure_takes(items, name, seed))) for name in _SCENARIOS}
    print_table(
        table | {"mean": average_rows(list(table.values())), "target": {"right bars %": 90}}
    )
    print()
    print_table(measure_wrong_notes(data_directory, items, seed, audio) | {"target": {"f1": 90}})
    if audio:
        directories = (data_directory / "recordings" / name for name in ("smd", "maestro"))
        table = {directory.name: measure_false_mistakes(directory) for directory in directories}
        print()
        print_table(table | {"target": {"confident per 1,000": 3}})


if __name__ == "__main__":
    typer.run(main)
