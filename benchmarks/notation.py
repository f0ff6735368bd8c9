"""Accuracy and speed of beat tracking and rhythm quantization.

    python -m benchmarks.notation DATA WORK

WORK caches the parsed corpus. `rhythm_measures.py` defines the figures, which are averaged over
performances.
"""

import itertools
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import typer

import pianotrans
from benchmarks.plain_tunes import iter_plain_tunes
from benchmarks.rhythm_measures import Scores, score_rhythm
from benchmarks.rhythm_references import Reference, iter_references, iter_simulated
from benchmarks.tables import average_rows, print_table
from models.notation.corpus import load_corpus
from models.rendering.examples import render_midi
from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.formats.beat_table import load_beats
from pianotrans.music.notes import crop_notes, make_notes
from pianotrans.notation.meter import parse_time_signature
from pianotrans.notation.rhythm.estimation import estimate_rhythm

TARGETS = {
    "pupils": {"barred": 85.0, "usable": 75.0},
    "vienna": {"barred": 82.0},
    "mozart": {"barred": 90.0},
    "asap": {"beat": 80.0, "downbeat": 66.0},
    "pupils, tapped": {"barred": 95.0},
    "pupils, best of three": {"usable": 85.0},
    "plain tunes": {"as written": 85.0},
}
TARGET_SEC = {"no hints": 2.0, "metre and bars given": 0.7}  # Four minutes, to MusicXML.
AUDIO_EXCERPT_SEC = 60
_DIRECTORIES = {name: f"everyday/{name}" for name in ("pupils", "vienna", "mozart")}
_TEMPO_HINT_ERROR = 1.1  # The hint is alternately this much too fast and too slow.
_TAP_DEVIATION_SEC = 0.03
_SIMULATED_COUNT, _SIMULATION_SEED = 1000, 11
_TUNE_COLLECTIONS = "tune", "blues", "openewld", "hymns"
HintMaker = Callable[[Reference, int], dict[str, Any]]


def make_rough_hints(reference: Reference, index: int) -> dict[str, Any]:
    """The time signature and, 10% off, the median tempo."""
    tempo_bpm = 60 / np.median(np.diff(reference.beat_sec)) * _TEMPO_HINT_ERROR ** (-1) ** index
    return {"time_signature": reference.time_signature, "tempo_bpm": tempo_bpm}


def make_tapped_hints(reference: Reference, index: int) -> dict[str, Any]:
    """The time signature, and every downbeat with a Gaussian error."""
    downbeat_sec = reference.beat_sec[reference.is_downbeat]
    downbeat_sec = downbeat_sec[np.diff(downbeat_sec, prepend=-1) > 0.3]
    errors = np.random.default_rng(index).normal(0, _TAP_DEVIATION_SEC, len(downbeat_sec))
    return {"time_signature": reference.time_signature, "beats": load_beats(downbeat_sec + errors)}


def evaluate(references: list[Reference], make_hints: HintMaker = lambda *_: {}) -> Scores:
    rhythms = (
        estimate_rhythm(x.notes, x.pedal, **make_hints(x, i)) for i, x in enumerate(references)
    )
    return average_rows([score_rhythm(*pair) for pair in zip(references, rhythms, strict=True)])


def score_best_of_three(reference: Reference) -> Scores:
    """Score the first reading and its first two alternatives, and return the best."""
    rhythms = [estimate_rhythm(reference.notes, reference.pedal)]
    for hints in rhythms[0].alternatives[:2]:
        rhythm = estimate_rhythm(
            reference.notes,
            reference.pedal,
            time_signature=parse_time_signature(str(hints["time_signature"])),
            tempo_bpm=hints["tempo"],
            upbeat_beats=hints["upbeat_beats"],
        )
        rhythms.append(rhythm)
    return max((score_rhythm(reference, x) for x in rhythms), key=lambda scores: scores["barred"])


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


def transcribe_reference(
    data_directory: Path, reference: Reference, piano: str, subdirectory: str = "asap"
) -> Reference:
    """Replace the notes and pedal by those transcribed from a rendering of the excerpt."""
    midi = data_directory / subdirectory / f"{reference.name}.mid"
    room = "ranch_house_open_living_room"
    samples, _ = render_midi(data_directory, midi, piano, room, AUDIO_EXCERPT_SEC + 0.2)
    performance = pianotrans.transcribe(samples, sample_rate=SAMPLE_RATE)
    return replace(reference, notes=performance.notes, pedal=performance.pedal)


def load_tunes(data_directory: Path, work_directory: Path) -> dict[str, list[Reference]]:
    """Return simulated performances of held-out songs and of new tunes, by kind of player."""
    pieces = load_corpus(data_directory / "corpus", work_directory / "corpus")
    simulated = iter_simulated([x for x in pieces if x.is_held_out], _SIMULATION_SEED)
    tunes = defaultdict(list)
    for played, reference in itertools.islice(simulated, _SIMULATED_COUNT):
        if played.piece.collection in _TUNE_COLLECTIONS:
            kind = "beginner" if played.player.hesitancy else "free"
            tunes[f"tunes, {'steady' if played.player.is_steady else kind}"].append(reference)
    return tunes


def print_speed(references: list[Reference]) -> None:
    """Time `notate` and its MusicXML in this process, on four minutes and on an hour."""
    from pianotrans.api.notation import NOTATION_ENCODERS

    def time_notation(notes: Any, **hints: Any) -> tuple[float, Any]:
        performance, start = pianotrans.load(notes), time.perf_counter()
        notation = pianotrans.notate(performance, **hints)
        NOTATION_ENCODERS[".musicxml"](notation, lambda *_: None)
        return time.perf_counter() - start, notation

    excerpts = [crop_reference(x, 240).notes for x in references if x.beat_sec[-1] > 240]
    times = defaultdict(list)
    for notes in excerpts:
        elapsed_sec, notation = time_notation(notes)
        times["no hints"].append(elapsed_sec)
        downbeat_sec = notation.beats["time_sec"][notation.beats["beat"] == 1]
        hints = {"time_signature": notation.time_signature, "beats": downbeat_sec}
        times["metre and bars given"].append(time_notation(notes, **hints)[0])
    for name, values in times.items():
        print(
            f"Four minutes, {name}: median {np.median(values):.2f} s, "
            f"maximum {max(values):.2f} s, target {TARGET_SEC[name]} s"
        )
    parts = list(itertools.islice(itertools.cycle(excerpts), 15))
    onset_sec = np.concatenate([x["onset_sec"] + 240 * i for i, x in enumerate(parts)])
    hour = np.concatenate(parts)
    hour = make_notes(onset_sec, onset_sec + hour["duration_sec"], hour["pitch"], hour["velocity"])
    print(f"An hour, {len(hour)} notes: {time_notation(hour)[0]:.1f} s")


def main(
    data_directory: Path, work_directory: Path, audio_step: int = 1, speed: bool = True
) -> None:
    """AUDIO_STEP renders every so many performances to audio, or none if it is 0."""
    directories = _DIRECTORIES | {"asap": "asap"}
    sets = {name: list(iter_references(data_directory / x)) for name, x in directories.items()}
    table = {}
    for name, references in sets.items():
        table[name] = evaluate(references)
        table[f"{name}, hints"] = evaluate(references, make_rough_hints)
        table[f"{name}, tapped"] = evaluate(references, make_tapped_hints)
    table["pupils, best of three"] = average_rows([*map(score_best_of_three, sets["pupils"])])
    table["plain tunes"] = evaluate(list(iter_plain_tunes()))
    for name, references in sorted(load_tunes(data_directory, work_directory).items()):
        print(f"{name}: {len(references)} performances")
        table[name] = evaluate(references)
    for name, directory in directories.items() if audio_step else ():
        excerpts = [crop_reference(x, AUDIO_EXCERPT_SEC) for x in sets[name] if x.links is not None]
        excerpts = excerpts[::audio_step]
        transcribed = [
            transcribe_reference(data_directory, x, ("upright_kw", "fluid_r3")[i % 2], directory)
            for i, x in enumerate(excerpts)
        ]
        table[f"{name}, first minute"] = evaluate(excerpts)
        table[f"{name}, first minute, from audio"] = evaluate(transcribed)
    print_table(table | {f"target: {name}": row for name, row in TARGETS.items()})
    if speed:
        print_speed(sets["asap"])


if __name__ == "__main__":
    typer.run(main)
