"""Clips on disk as 8-bit arrays, written by a pool of processes while training reads them."""

import multiprocessing
import os
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from models.rendering.interference import TONE_CATEGORIES
from models.rendering.samples import list_sources, load_audio, load_piano_samples
from models.rendering.tones import extract_tones
from models.transcription.clips import Clip, make_montage_clip, make_real_clip, make_rendered_clip
from pianotrans.decoding import evidence as ev
from pianotrans.decoding.features import INPUT_ROWS, RESIDUAL
from pianotrans.music.keyboard import KEY_COUNT
from pianotrans.outputs.writing import open_atomic
from pianotrans.runtime.workers import count_available_cores

UNKNOWN = 255  # The code of a target that is NaN.
CLIP_CYCLE = (*(make_rendered_clip, make_real_clip) * 5, make_montage_clip)

# A stored row is (value - OFFSETS) * SCALES: the features, then the targets.
SCALES = np.r_[np.full(INPUT_ROWS, 32), np.full(ev.EVIDENCE_ROWS, UNKNOWN - 1)].astype(np.float32)
OFFSETS = np.zeros_like(SCALES)
_FORCE_ROWS = slice(INPUT_ROWS + ev.LEVEL * KEY_COUNT, INPUT_ROWS + ev.PEDAL_ROW)
SCALES[_FORCE_ROWS] = 32
OFFSETS[_FORCE_ROWS] = OFFSETS[RESIDUAL] = -4


@contextmanager
def write_clips_in_background(
    data_directory: Path, clip_directory: Path, seed: int, clip_count: int
) -> Iterator[None]:
    """Render on all cores but one, at low priority, until the block ends or all clips exist."""
    clip_directory.mkdir(parents=True, exist_ok=True)
    preload_recordings(data_directory)
    process_count = max(1, count_available_cores() - 1)
    write = partial(write_clip, data_directory, clip_directory, seed)
    with threadpool_limits(1):
        pool = multiprocessing.get_context("fork").Pool(process_count, os.nice, (15,))
    with pool:
        for index in range(clip_count):
            pool.apply_async(write, (index,), error_callback=traceback.print_exception)
        yield


def preload_recordings(data_directory: Path) -> None:
    """Fill the caches of decoded recordings, which forked processes then share."""
    pianos = list_sources(data_directory, "pianos", held_out=False)
    with ThreadPoolExecutor() as threads:
        list(threads.map(load_piano_samples, pianos))
        for pattern in ("others/*/*.opus", "unlabelled/*.flac"):
            list(threads.map(load_audio, data_directory.glob(pattern)))
        for category in TONE_CATEGORIES:
            list(threads.map(extract_tones, data_directory.glob(f"others/{category}/*.opus")))


def write_clip(data_directory: Path, clip_directory: Path, seed: int, index: int) -> None:
    """Create the clip with this index, unless its file exists."""
    path = clip_directory / f"{index:06}.npy"
    if not path.exists():
        make_clip = CLIP_CYCLE[index % len(CLIP_CYCLE)]
        clip = make_clip(np.random.default_rng([seed, index]), data_directory)
        with open_atomic(path) as file:
            np.save(file, encode_clip(clip))


def encode_clip(clip: Clip) -> NDArray[np.uint8]:
    """(frames, rows), so that a crop is contiguous."""
    codes = (np.vstack([clip.features, clip.target]).T - OFFSETS) * SCALES
    codes = np.nan_to_num(codes.round().clip(0, UNKNOWN - 1), nan=UNKNOWN)
    return codes.astype(np.uint8, order="C")


def read_new_clips(directory: Path, known_names: set[str]) -> Iterator[NDArray[np.uint8]]:
    """Yield the codes of each clip that is not in `known_names`, and add its name there."""
    for name in sorted(set(os.listdir(directory)) - known_names):
        if name.endswith(".npy"):
            known_names.add(name)
            yield np.load(directory / name)
