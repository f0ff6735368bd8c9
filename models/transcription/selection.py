"""Scoring exported networks on held-out clips, and shipping only those that do not regress."""

import json
import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from models.transcription.clip_storage import CLIP_CYCLE
from models.transcription.clips import DURATION_SEC, FRAMES, Clip
from models.transcription.export import export_network, write_parameters
from models.transcription.network import BEST_WEIGHTS, load_weights
from pianotrans import Performance, evaluate
from pianotrans.analysis.evaluation import match_notes
from pianotrans.audio.spectrogram import FRAME_RATE
from pianotrans.decoding import learned
from pianotrans.decoding.candidates import find_candidates
from pianotrans.decoding.decoders import load_decoder
from pianotrans.decoding.note_construction import build_notes
from pianotrans.music.notes import crop_notes
from pianotrans.runtime.workers import WorkerPool

STAGES_PATH = Path(__file__).with_name("stages.json")
MAX_REGRESSION = 0.3  # In per cent of F1.
_HELD_OUT_SEED = 1_000_000


def make_held_out_clips(data_directory: Path, clip_count: int) -> list[Clip]:
    """Rendered and model-labelled clips whose pianos, rooms and other sounds are held out."""
    return [
        CLIP_CYCLE[index % len(CLIP_CYCLE)](
            np.random.default_rng([_HELD_OUT_SEED, index]), data_directory, held_out=True
        )
        for index in range(clip_count)
    ]


def promote_checkpoint(weights_path: Path, stage: dict, clips: list[Clip]) -> bool:
    """Commit and export the weights, unless a score on `clips` falls by over MAX_REGRESSION.

    Args:
        stage: How they were trained from the committed weights. It is appended to STAGES_PATH.
    """
    with TemporaryDirectory() as name:
        directory, parameters = Path(name), learned.load_decoder_parameters()
        export_network(load_weights(weights_path), parameters, directory)
        results = transcribe_clips(directory, clips)
        scores = compute_scores(clips, results)
        shipped_scores = compute_scores(clips, transcribe_clips(learned.MODEL_DIRECTORY, clips))
        for metric, score in scores.items():
            print(f"{metric}: {score:.2f}, against {shipped_scores[metric]:.2f} shipped")
        if any(scores[metric] < shipped_scores[metric] - MAX_REGRESSION for metric in scores):
            return False
        delay_frames = parameters.delay_frames - measure_lag_sec(clips, results) * FRAME_RATE
        write_parameters(replace(parameters, delay_frames=round(delay_frames, 3)), directory)
        shutil.copytree(directory, learned.MODEL_DIRECTORY, dirs_exist_ok=True)
    shutil.copyfile(weights_path, BEST_WEIGHTS)
    stages = [*json.loads(STAGES_PATH.read_bytes()), stage]
    STAGES_PATH.write_text(json.dumps(stages, indent=2) + "\n", encoding="utf-8")
    return True


def transcribe_clips(model_directory: Path, clips: list[Clip]) -> list[Performance]:
    """Decode each clip's features with the network in `model_directory`."""
    network = learned.Network(model_directory)
    decoder = replace(
        load_decoder("learned", "mu"),
        compute_draft=network.compute_draft,
        rescore_peaks=network.rescore_peaks,
        context_frames=network.context_frames,
    )
    results = []
    with WorkerPool() as workers:
        for clip in clips:
            evidence = decoder.decode_features([clip.features], len(FRAMES), workers)
            candidates = find_candidates(evidence, FRAMES.start, decoder.parameters)
            is_accepted = candidates.peaks["logit"] > decoder.parameters.threshold
            notes, pedal = build_notes(candidates, is_accepted, decoder.velocity_calibration)
            results.append(Performance(*crop_notes(notes, pedal, 0, DURATION_SEC)))
    return results


def compute_scores(clips: list[Clip], results: list[Performance]) -> dict[str, float]:
    """Each metric's mean F1 in per cent, over the clips whose truth defines it."""
    scores = defaultdict(list)
    for clip, result in zip(clips, results, strict=True):
        truth = Performance(*crop_notes(clip.notes, clip.pedal, 0, DURATION_SEC))
        if len(truth.notes):
            for metric, score in evaluate(truth, result).raw.items():
                scores[metric].append(100 * score.f1)
    return {metric: float(np.mean(values)) for metric, values in scores.items()}


def measure_lag_sec(clips: list[Clip], results: list[Performance]) -> float:
    """The median by which the onsets of `results` follow the true ones."""
    lags_sec: list[float] = []
    for clip, result in zip(clips, results, strict=True):
        reference_indices, estimated_indices = match_notes(clip.notes, result.notes)
        onsets_sec = result.notes["onset_sec"][estimated_indices]
        lags_sec += list(onsets_sec - clip.notes["onset_sec"][reference_indices])
    return float(np.median(lags_sec))
