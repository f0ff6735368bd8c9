"""Splitting frame ranges into blocks, and block streams into overlapping windows."""

from collections.abc import Iterable, Iterator

import numpy as np

from pianotrans.runtime.arrays import Matrix

BLOCK_FRAMES = 192


def split_range(frames: range, size: int) -> list[range]:
    return [frames[start : start + size] for start in range(0, len(frames), size)]


def iter_windows(blocks: Iterable[Matrix], size: int, before: int, after: int) -> Iterator[Matrix]:
    """Split a stream of (rows, frames) blocks into windows that overlap by `before + after` frames.

    Windows start `size` frames apart. The last one may be shorter than the others.
    """
    window_length = before + size + after
    buffer: list[Matrix] = []
    buffer_length = 0
    for block in blocks:
        buffer.append(block)
        buffer_length += block.shape[1]
        while buffer_length >= window_length:
            joined = np.concatenate(buffer, axis=1) if len(buffer) > 1 else buffer[0]
            yield joined[:, :window_length]
            buffer, buffer_length = [joined[:, size:]], buffer_length - size
    if buffer_length > before + after:
        yield np.concatenate(buffer, axis=1)
