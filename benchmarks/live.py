"""Accuracy, latency and processor time of `LiveTranscriber`, fed in blocks of 20 ms.

    python -m benchmarks.live recordings DATA [--latency 110] [--decoder threshold]
    python -m benchmarks.live other-sounds DATA
    python -m benchmarks.live hour DATA

Latency is the audio consumed when a note is returned, less the onset of the true note.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
import soundfile
import typer
from numpy.typing import NDArray

import pianotrans
from benchmarks.tables import average_rows, print_table
from models.rendering.samples import list_sources
from pianotrans import Performance
from pianotrans.datasets.recordings import find_recordings
from pianotrans.decoding.names import DecoderName
from pianotrans.live.events import Events, convert_events_to_notes
from pianotrans.live.latency import DEFAULT_LATENCY_MS
from pianotrans.music.notes import Notes

BLOCK_SEC, EXCERPT_SEC = 0.02, 30
TARGETS = {"onset loss": 2.5, "median ms": 200, "95% ms": 260, "core %": 30}
_ONSET_TOLERANCE_SEC = 0.05
app = typer.Typer()


class LiveResult(NamedTuple):
    events: Events
    return_sec: NDArray  # For each event, the audio consumed when it was returned.
    processor_sec: float


def iter_blocks(samples: NDArray, rate: int) -> Iterator[NDArray]:
    size = round(BLOCK_SEC * rate)
    return (samples[start : start + size] for start in range(0, len(samples), size))


def run_live(samples: NDArray, rate: int, **options: Any) -> LiveResult:
    transcriber, parts, return_sec = pianotrans.LiveTranscriber(rate, **options), [], []
    start_time = time.process_time()
    for block in (*iter_blocks(samples, rate), None):
        parts.append(transcriber.finish() if block is None else transcriber.process(block))
        return_sec += [transcriber.time_sec] * len(parts[-1])
    return LiveResult(np.concatenate(parts), np.array(return_sec), time.process_time() - start_time)


def find_true_onsets(note_ons: Events, truth: Notes) -> NDArray:
    """Return the onset of the true note that each of `note_ons` matches, or NaN."""
    errors = np.abs(note_ons["time_sec"][:, None] - truth["onset_sec"])
    errors[note_ons["pitch"][:, None] != truth["pitch"]] = np.inf
    is_matched = errors.min(axis=1) <= _ONSET_TOLERANCE_SEC
    return np.where(is_matched, truth["onset_sec"][errors.argmin(axis=1)], np.nan)


def load_excerpts(
    data_directory: Path, seconds: float
) -> Iterator[tuple[NDArray, int, Performance]]:
    """Yield the samples, the rate and the truth of each SMD and MAESTRO recording."""
    for name in ("smd", "maestro"):
        for item in find_recordings(data_directory / "recordings" / name):
            rate = soundfile.info(item.audio).samplerate
            samples, _ = soundfile.read(item.audio, int(seconds * rate), dtype="float32")
            yield samples, rate, pianotrans.load(item.truths[0]).select(0, len(samples) / rate)


def compute_f1_scores(truth: Performance, result: Performance) -> dict[str, float]:
    return {name: 100 * x.f1 for name, x in pianotrans.evaluate(truth, result).raw.items()}


@app.command("recordings")
def measure_recordings(
    data_directory: Path,
    latency: float = DEFAULT_LATENCY_MS,
    decoder: DecoderName = "learned",
    seconds: float = EXCERPT_SEC,
    file_step: int = 1,
) -> None:
    """Compare with `transcribe`, on the start of every `file_step`-th recording."""
    live_rows, offline_rows, latencies, processor_sec, audio_sec = [], [], [], 0.0, 0.0
    for samples, rate, truth in list(load_excerpts(data_directory, seconds))[::file_step]:
        result = run_live(samples, rate, latency=latency, decoder=decoder)
        live = Performance(*convert_events_to_notes(result.events), end_sec=truth.end_sec)
        offline = pianotrans.transcribe(samples, rate, decoder=decoder)
        live_rows.append(compute_f1_scores(truth, live))
        offline_rows.append(compute_f1_scores(truth, offline))
        is_on = result.events["kind"] == "note_on"
        onsets_sec = find_true_onsets(result.events[is_on], truth.notes)
        latencies.append(result.return_sec[is_on] - onsets_sec)
        processor_sec += result.processor_sec
        audio_sec += len(samples) / rate
    live_row, offline_row = average_rows(live_rows), average_rows(offline_rows)
    percentiles = 1000 * np.nanpercentile(np.concatenate(latencies), [50, 95, 99])
    live_row["onset loss"] = offline_row["onset"] - live_row["onset"]
    live_row |= dict(zip(("median ms", "95% ms", "99% ms"), percentiles, strict=True))
    live_row["core %"] = 100 * processor_sec / audio_sec
    print_table({"live": live_row, "transcribe": offline_row, "target": TARGETS})


@app.command("other-sounds")
def measure_other_sounds(data_directory: Path, seconds: float = 60) -> None:
    """Count the notes from the sounds without a piano that were held out of training."""
    table = {}
    for category in ("speech", "singing", "noises"):
        for path in list_sources(data_directory, f"others/{category}", held_out=True):
            samples, rate = soundfile.read(path, dtype="float32")
            samples = samples[: int(seconds * rate)]
            note_count = np.count_nonzero(run_live(samples, rate).events["kind"] == "note_on")
            table[f"{category}/{path.stem}"] = {"seconds": len(samples) / rate, "notes": note_count}
    print_table(table)


@app.command("hour")
def measure_hour(
    data_directory: Path, minutes: int = 60, latency: float = DEFAULT_LATENCY_MS
) -> None:
    """Loop one excerpt. Every ten minutes, report the memory and the median onset error."""
    samples, rate, truth = next(load_excerpts(data_directory, EXCERPT_SEC))
    transcriber, table = pianotrans.LiveTranscriber(rate, latency=latency), {}
    for index in range(minutes * 60 // EXCERPT_SEC):
        events = np.concatenate([transcriber.process(x) for x in iter_blocks(samples, rate)])
        note_ons = events[events["kind"] == "note_on"]
        note_ons["time_sec"] -= index * EXCERPT_SEC
        errors_sec = note_ons["time_sec"] - find_true_onsets(note_ons, truth.notes)
        if index == 1 or transcriber.time_sec % 600 == 0:
            table[f"{transcriber.time_sec / 60:.0f} min"] = {
                "memory MiB": psutil.Process().memory_info().rss / 2**20,
                "onset error ms": 1000 * float(np.nanmedian(errors_sec)),
                "matched notes": np.count_nonzero(~np.isnan(errors_sec)),
            }
    print_table(table)


if __name__ == "__main__":
    app()
