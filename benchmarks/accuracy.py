"""Accuracy on a directory of recordings with ground truth files.

    python -m benchmarks.accuracy DATA/recordings [--save SCORES.json] [--baseline SCORES.json]

The first 30 s of each file are transcribed, saved as MIDI, reloaded and evaluated. Scores are
averaged over each dataset, then over the datasets. A dataset is a MAPS piano or a subdirectory.
With a baseline, the exit status is 1 if a score that has a target regresses by over MAX_REGRESSION.
"""

import csv
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer

import pianotrans
from benchmarks.tables import average_rows, print_table
from pianotrans import Performance
from pianotrans.analysis.evaluation import compute_metric_scores
from pianotrans.datasets.recordings import (
    DatasetItem,
    find_recordings,
    get_maps_category,
    get_maps_piano,
)
from pianotrans.decoding.names import DecoderName
from pianotrans.music.notes import is_pedal_down
from pianotrans.pipeline.options import Options
from pianotrans.templates.solvers import SolverName

EXCERPT_SEC = 30
MAX_REGRESSION = 0.3
TARGETS: dict[str, dict[str, float]] = {
    "learned": {
        **{"onset": 94.2, "offset": 81, "velocity": 90, "frame": 89.5},
        **{"releases": 79, "presses": 72, "mean error": 3.5},
    },
    "threshold": {"onset": 77},
}
_PEER_COLUMNS = {
    "onset": "onset",
    "no lag": "onset_aligned",
    "offset": "onset_offset",
    "velocity": "onset_velocity",
    "frame": "frame",
}
Datasets = dict[str, list[DatasetItem]]
Scores = dict[str, float]


def find_acoustic_datasets(directory: Path) -> Datasets:
    """Group the recordings by dataset. Of MAPS, keep only the MUS category of the ENST pianos."""
    datasets = defaultdict(list)
    for item in find_recordings(directory):
        piano, parts = get_maps_piano(item.audio), item.audio.relative_to(directory).parts
        is_included = not piano or (
            piano.startswith("ENST") and get_maps_category(item.audio) == "MUS"
        )
        if item.truths and is_included:
            datasets[piano or (parts[0] if len(parts) > 1 else directory.name)].append(item)
    return dict(datasets)


def evaluate_datasets(
    datasets: Datasets, transcriber: Callable[[DatasetItem], Performance]
) -> dict[str, Scores]:
    """Return scores in percent for each dataset, followed by their mean."""
    table = {}
    for name, items in datasets.items():
        pairs = list(_iter_transcriptions(items, transcriber))
        table[name] = average_rows([_evaluate_piece(*pair) for pair in pairs]) | _evaluate_pedal(
            pairs
        )
    return table | {"mean": average_rows(list(table.values()))}


def _iter_transcriptions(
    items: list[DatasetItem], transcriber: Callable[[DatasetItem], Performance]
) -> Iterator[tuple[Performance, Performance]]:
    with TemporaryDirectory() as directory:
        for item in items:
            result = transcriber(item)
            result.save(Path(directory, "result.mid"))
            truth = pianotrans.load(item.truths[0]).select(0, result.end_sec)
            yield (
                truth,
                replace(pianotrans.load(Path(directory, "result.mid")), end_sec=result.end_sec),
            )


def _evaluate_piece(truth: Performance, result: Performance) -> Scores:
    scores = pianotrans.evaluate(truth, result)
    f1 = {name: 100 * value.f1 for name, value in scores.raw.items()}
    f1 |= {"no lag": 100 * scores.aligned["onset"].f1, "lag ms": 1000 * (scores.lag_sec or 0)}
    if "pedal" in f1:
        f1["presses"] = f1.pop("pedal")
    if "velocity" in f1:  # MIDI ground truth, which also has key release times.
        f1["mean error"] = abs(truth.notes["velocity"].mean() - result.notes["velocity"].mean())
        released_truth = _truncate_at_release(truth)
        f1["releases"] = (
            100 * pianotrans.evaluate(released_truth, _truncate_at_release(result)).raw["offset"].f1
        )
        f1["sound ends"] = 100 * pianotrans.evaluate(released_truth, result).raw["offset"].f1
    return f1


def _truncate_at_release(performance: Performance) -> Performance:
    notes = performance.notes.copy()
    notes["sounding_sec"] = notes["duration_sec"]
    return replace(performance, notes=notes)


def _evaluate_pedal(pairs: list[tuple[Performance, Performance]]) -> Scores:
    """Compute frame F1 over all `pairs` pooled, because some pieces have no pedal."""
    reference, estimate = np.hstack(
        [
            [
                is_pedal_down(performance.pedal, np.arange(0, pair[1].end_sec, 0.01))
                for performance in pair
            ]
            for pair in pairs
        ]
    )
    if not reference.any():
        return {}
    return {
        "pedal": 100
        * compute_metric_scores((reference & estimate).sum(), reference.sum(), estimate.sum()).f1,
        "always down": 100
        * compute_metric_scores(reference.sum(), reference.sum(), len(reference)).f1,
    }


def _read_peer_scores(directory: Path, datasets: Datasets) -> dict[str, Scores]:
    """Read and average `peers.tsv` in `directory`, which has one row per peer and file."""
    if not (directory / "peers.tsv").exists():
        return {}
    by_peer: dict[str, dict[Path, Scores]] = defaultdict(dict)
    with open(directory / "peers.tsv", encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            cells = {name: row[column] for name, column in _PEER_COLUMNS.items()}
            scores = {name: float(cell) for name, cell in cells.items() if cell[:1].isdigit()}
            by_peer[row["peer"]][directory / row["file"]] = scores
    return {
        peer: average_rows(
            [
                average_rows([scores_by_file.get(item.audio, {}) for item in items])
                for items in datasets.values()
            ]
        )
        for peer, scores_by_file in by_peer.items()
    }


def find_regressions(scores: Scores, baseline: Scores) -> list[str]:
    """Return the names of the scores with a target that are worse by over MAX_REGRESSION."""
    return [
        name
        for name in TARGETS["learned"]
        if name in baseline
        and (baseline[name] - scores[name]) * (-1 if name == "mean error" else 1) > MAX_REGRESSION
    ]


def main(
    directory: Path,
    decoder: DecoderName = Options.decoder,
    solver: SolverName = Options.solver,
    sensitivity: Annotated[float, typer.Option()] = Options.sensitivity,
    save: Path | None = None,
    baseline: Path | None = None,
) -> None:
    datasets = find_acoustic_datasets(directory)
    options: dict = {"decoder": decoder, "solver": solver, "sensitivity": sensitivity}
    table = evaluate_datasets(
        datasets, lambda item: pianotrans.transcribe(item.audio, end=EXCERPT_SEC, **options)
    )
    print_table(table | {"target": TARGETS[decoder]} | _read_peer_scores(directory, datasets))
    if save:
        save.write_text(json.dumps(table["mean"]), encoding="utf-8")
    if baseline and (names := find_regressions(table["mean"], json.loads(baseline.read_bytes()))):
        raise SystemExit(f"Worse than {baseline}: {', '.join(names)}")


if __name__ == "__main__":
    typer.run(main)
