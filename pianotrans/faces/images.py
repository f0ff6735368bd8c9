"""Loading face images from a directory or an .npz archive."""

import re
from pathlib import Path
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

import numpy as np
from numpy.typing import NDArray

from pianotrans.outputs.writing import PathLike
from pianotrans.runtime.errors import PianotransError, wrap_file_errors

MAX_PIXELS = 500_000_000
_SUFFIXES = (".pgm", ".png")


def find_image_files(path: PathLike) -> list[Path]:
    """Find PGM and PNG files recursively, in natural order (s2 before s10)."""
    files = [x for x in Path(path).rglob("[!.]*") if x.suffix.lower() in _SUFFIXES and x.is_file()]
    return sorted(
        files, key=lambda file: re.sub(r"\d+", lambda match: match[0].zfill(9), str(file))
    )


def load_faces(path: PathLike) -> NDArray:
    """Load (image_count, height, width) grey levels from a directory or an .npz's `images`."""
    if not Path(path).is_dir():
        return _load_archive(path)
    files = find_image_files(path)
    if not files:
        raise PianotransError(f"{path}: no PGM or PNG images in this directory")
    images = [_load_image(files[0])]
    _check_pixel_count(path, len(files) * images[0].size)
    for file in files[1:]:
        images.append(_load_image(file))
        if images[-1].shape != images[0].shape:
            sizes = ["{1} × {0}".format(*images[index].shape) for index in (-1, 0)]
            raise PianotransError(f"{file}: {sizes[0]} pixels, but {files[0].name} has {sizes[1]}")
    return np.array(images)


def _load_image(path: Path) -> NDArray:
    from PIL import Image

    error_types = (ValueError, SyntaxError, Image.DecompressionBombError)
    with (
        wrap_file_errors(path, "not an image, or corrupt", *error_types),
        Image.open(path) as image,
    ):
        is_16_bit = image.mode.startswith("I")  # Rescaled to the 8-bit range.
        return np.asarray(image, np.float32) / 257 if is_16_bit else np.asarray(image.convert("L"))


def _load_archive(path: PathLike) -> NDArray:
    error_types = (ValueError, KeyError, EOFError, BadZipFile, ZlibError)
    cause = "expected a directory, or an .npz file with a 3-dimensional array 'images'"
    with wrap_file_errors(path, cause, *error_types), open(path, "rb") as file:
        archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
        _check_pixel_count(path, ZipFile(file).getinfo("images.npy").file_size)
        images = archive["images"]
        if images.ndim != 3 or not images.size:
            raise ValueError
        return images


def _check_pixel_count(path: PathLike, pixel_count: int) -> None:
    if pixel_count > MAX_PIXELS:
        raise PianotransError(f"{path}: {pixel_count:,} pixels exceed the limit of {MAX_PIXELS:,}")
