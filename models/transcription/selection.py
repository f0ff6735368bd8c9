"""Replacing the committed weights, and the shipped network, only with better ones."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy import EXCERPT_SEC, evaluate_datasets, find_acoustic_datasets
from models.transcription.clips import DURATION_SEC, FRAMES, Clip, make_rendered_clip
from models.transcription.export import export_network, write_parameters
from models.transcription.network import BEST_WEIGHTS, load_weights
from pianotrans import transcribe
from pianotrans.analysis.evaluation import compute_metric_scores, match_notes
from pianotrans.audio.spectrogram import FRAME_RATE
from pianotrans.decoding import learned
from pianotrans.decoding.candidates import find_candidates
from pianotrans.decoding.decoders import load_decoder
from pianotrans.decoding.note_construction import build_notes
from pianotrans.music.notes import crop_notes
from pianotrans.runtime.workers import WorkerPool

STAGES_PATH = Path(__file__).with_name("stages.json")
_HELD_OUT_SEED = 1_000_000
_RECORDINGS_TOLERANCE = 0.05  # Per cent of F1. Nearly equal weights differ by this much.


def make_held_out_clips(data_directory: Path, clip_count: int) -> list[Clip]:
    rngs = (np.random.default_rng([_HELD_OUT_SEED, index]) for index in range(clip_count))
    return [make_rendered_clip(rng, data_directory, held_out=True) for rng in rngs]


def promote_checkpoint(weights_path: Path, stage: dict, clips: list[Clip]) -> bool:
    """Replace the committed weights if the new ones have a higher onset F1 on `clips`.

    Args:
        stage: How they were trained from the committed weights. It is appended to STAGES_PATH.
    """
    f1, committed_f1 = (measure_weights(path, clips) for path in (weights_path, BEST_WEIGHTS))
    print(f"Held-out onset F1: {100 * f1:.2f}, against {100 * committed_f1:.2f} committed")
    if f1 > committed_f1:
        shutil.copyfile(weights_path, BEST_WEIGHTS)
        stages = [
            *json.loads(STAGES_PATH.read_bytes()),
            stage | {"held_out_f1": round(100 * f1, 1)},
        ]
        STAGES_PATH.write_text(json.dumps(stages, indent=2) + "\n", encoding="utf-8")
    return f1 > committed_f1


def export_best_checkpoint(clips: list[Clip], recordings_directory: Path) -> bool:
    """Export the committed weights to the package, if they beat the shipped network on `clips`.

    Those have other sounds in them. On the recordings of a piano alone, they must be level.
    """
    parameters = learned.load_decoder_parameters()
    datasets = find_acoustic_datasets(recordings_directory)

    def measure_recordings(directory: Path) -> float:
        with patch.object(learned, "MODEL_DIRECTORY", directory):
            learned.load_decoder_parameters.cache_clear()
            table = evaluate_datasets(datasets, lambda x: transcribe(x.audio, end=EXCERPT_SEC))
        learned.load_decoder_parameters.cache_clear()
        return table["mean"]["onset"]

    with TemporaryDirectory() as name:
        directory, shipped = Path(name), learned.MODEL_DIRECTORY
        export_network(load_weights(BEST_WEIGHTS), parameters, directory)
        f1, lag_sec = measure_onsets(directory, clips)
        delay_frames = round(parameters.delay_frames - lag_sec * FRAME_RATE, 3)
        write_parameters(replace(parameters, delay_frames=delay_frames), directory)
        gains = [
            100 * (f1 - measure_onsets(shipped, clips)[0]),
            measure_recordings(directory) - measure_recordings(shipped),
        ]
        print(f"Onset F1 gain: {gains[0]:+.2f} on held-out clips, {gains[1]:+.2f} on recordings")
        is_better = gains[0] >= 0 and gains[1] >= -_RECORDINGS_TOLERANCE
        if is_better:
            shutil.copytree(directory, shipped, dirs_exist_ok=True)
    return is_better


def measure_weights(weights_path: Path, clips: list[Clip]) -> float:
    """The onset F1 of the trainable weights at `weights_path`."""
    with TemporaryDirectory() as name:
        export_network(load_weights(weights_path), learned.load_decoder_parameters(), Path(name))
        return measure_onsets(Path(name), clips)[0]


def measure_onsets(model_directory: Path, clips: list[Clip]) -> tuple[float, float]:
    """The onset F1 over all notes of `clips`, and the median timing error in seconds."""
    network = learned.Network(model_directory)
    decoder = replace(
        load_decoder("learned", "mu"),
        compute_draft=network.compute_draft,
        rescore_peaks=network.rescore_peaks,
        context_frames=network.context_frames,
    )
    errors, true_count, found_count = [], 0, 0
    with WorkerPool() as workers:
        for clip in clips:
            evidence = decoder.decode_features([clip.features], len(FRAMES), workers)
            candidates = find_candidates(evidence, FRAMES.start, decoder.parameters)
            is_accepted = candidates.peaks["logit"] > decoder.parameters.threshold
            notes, pedal = build_notes(candidates, is_accepted, decoder.velocity_calibration)
            truth, notes = (crop_notes(x, pedal, 0, DURATION_SEC)[0] for x in (clip.notes, notes))
            true_index, found_index = match_notes(truth, notes)
            errors += list(notes["onset_sec"][found_index] - truth["onset_sec"][true_index])
            true_count, found_count = true_count + len(truth), found_count + len(notes)
    f1 = compute_metric_scores(len(errors), true_count, found_count).f1
    return f1, float(np.median(errors)) if errors else 0.0
