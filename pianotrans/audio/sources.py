"""Audio sources, and the (channels, samples) chunks that they are read as."""

import os
from collections.abc import Generator
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.notes import check_duration
from pianotrans.runtime.errors import PianotransError
from pianotrans.runtime.paths import make_absolute

Source = str | os.PathLike | BinaryIO | NDArray


CHUNK_SAMPLES = 1 << 17
MAX_CHANNELS = 64
SAMPLE_RATE_RANGE = (4_000, 768_000)


class Chunk(NamedTuple):
    samples: NDArray  # (channels, n), in the source's dtype.
    rate: float


def iter_array_chunks(samples: NDArray, rate: float | None) -> Generator[Chunk, None, None]:
    """Yield views of `samples`. The shorter axis of a 2-D array is the channel axis."""
    if rate is None:
        raise PianotransError("sample_rate is required for an array of samples")
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "iuf":
        raise PianotransError(
            f"samples must be real numbers in 1 or 2 dimensions, got dtype {samples.dtype} "
            f"and shape {samples.shape}"
        )
    if not samples.size:
        return
    if samples.ndim == 2 and samples.shape[0] > samples.shape[1]:
        samples = samples.T
    samples = np.atleast_2d(samples)
    check_duration(samples.shape[1] / max(rate, SAMPLE_RATE_RANGE[0]), "the samples")
    for start in range(0, samples.shape[1], CHUNK_SAMPLES):
        yield Chunk(samples[:, start : start + CHUNK_SAMPLES], rate)


def check_source(source: object) -> None:
    """Raise PianotransError for a value that is no path, open binary file or array of samples."""
    if isinstance(source, bytes | bytearray):
        raise PianotransError(
            f"source is {len(source)} bytes; wrap the content of a file in io.BytesIO(source), "
            "or pass its path as a str"
        )
    if source is None:
        raise PianotransError("source must be a path, an open binary file or an array, not None")


def get_source_paths(source: object) -> tuple[str, ...]:
    """Return the absolute path of a path or of an open file, as a tuple. Otherwise, ()."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return (make_absolute(name),) if isinstance(name, str | bytes | os.PathLike) else ()


def get_source_name(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    return (
        "the samples" if isinstance(source, np.ndarray) else str(getattr(source, "name", "audio"))
    )


def check_start(source: Source, start_sec: float, end_sec: float) -> None:
    if start_sec and start_sec >= end_sec:
        name = get_source_name(source)
        raise PianotransError(
            f"{name}: start is {start_sec:g} s, but the audio ends at {end_sec:.1f} s"
        )
