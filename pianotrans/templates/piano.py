"""A piano profile: the layout of the columns of W, and the file that stores them."""

import io
import os
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

import numpy as np

from pianotrans.audio.spectrogram import ROW_COUNT
from pianotrans.music.keyboard import A4_HZ, KEY_COUNT, PITCHES
from pianotrans.outputs.writing import write_atomic
from pianotrans.runtime.arrays import Matrix
from pianotrans.runtime.errors import PianotransError, check_file_size, wrap_file_errors

# V is the magnitude to this power, so that soft notes and high partials affect the fit.
COMPRESSION = 0.6

# Columns of W: every key's attack, every key's decay, then hammer and noise.
ATTACKS = slice(0, KEY_COUNT)
DECAYS = slice(KEY_COUNT, 2 * KEY_COUNT)
PITCHED = slice(0, 2 * KEY_COUNT)
UNPITCHED_COLUMNS = 8
COLUMN_COUNT = 2 * KEY_COUNT + UNPITCHED_COLUMNS
COLUMN_PITCHES = np.tile(PITCHES, 2)

FORMAT_VERSION = 1
DEFAULT_PROFILE_PATH = Path(__file__).parents[1] / "data" / "templates.npz"
MAX_MEBIBYTES = 16


@dataclass(frozen=True, eq=False)
class Piano:
    """A profile of one piano in one room.

    Attributes:
        templates: (ROW_COUNT, COLUMN_COUNT) spectra that each sum to 1.
        strikes: (KEY_COUNT,) how many strikes of each key the templates were learned from.
        tuning_hz: A4 when it was learned, or None for an average of many pianos.
        velocity_offsets_db: (KEY_COUNT,) how much too loud the learned decoder measures each key.
    """

    templates: Matrix
    strikes: np.ndarray
    tuning_hz: float | None = None
    velocity_offsets_db: np.ndarray = field(default_factory=lambda: np.zeros(KEY_COUNT))

    def save(self, path: str | os.PathLike) -> None:
        with io.BytesIO() as file:
            np.savez_compressed(
                file,
                pianotrans_profile=FORMAT_VERSION,
                templates=self.templates,
                strikes=self.strikes,
                tuning_hz=self.tuning_hz or 0.0,
                velocity_offsets_db=self.velocity_offsets_db,
            )
            write_atomic(path, file.getvalue())


def load_piano(path: str | os.PathLike) -> Piano:
    """Read a profile that `Piano.save` wrote."""
    error_types = (ValueError, KeyError, TypeError, EOFError, BadZipFile, ZlibError, MemoryError)
    with wrap_file_errors(path, "not a piano profile", *error_types), open(path, "rb") as file:
        check_file_size(
            path, sum(part.file_size for part in ZipFile(file).infolist()), MAX_MEBIBYTES
        )
        stored = np.lib.npyio.NpzFile(file, allow_pickle=False)
        if (version := int(stored["pianotrans_profile"])) > FORMAT_VERSION:
            raise PianotransError(
                f"{path}: unsupported profile version {version} (maximum {FORMAT_VERSION}); "
                "upgrade pianotrans"
            )
        W, strikes = stored["templates"].astype(np.float32), stored["strikes"].astype(int)
        if W.shape != (ROW_COUNT, COLUMN_COUNT) or strikes.shape != (KEY_COUNT,):
            raise ValueError
        if not (W.min() >= 0 and np.allclose(W.sum(axis=0), 1, atol=1e-3)):
            raise ValueError
        tuning_hz = float(stored["tuning_hz"])
        if tuning_hz and not A4_HZ / 2 < tuning_hz < 2 * A4_HZ:
            raise ValueError
        offsets_db = np.asarray(stored.get("velocity_offsets_db", np.zeros(KEY_COUNT)), float)
        if offsets_db.shape != (KEY_COUNT,) or not np.isfinite(offsets_db).all():
            raise ValueError
        return Piano(W, strikes, tuning_hz or None, offsets_db)


@cache
def load_default_piano() -> Piano:
    return load_piano(DEFAULT_PROFILE_PATH)


def resolve_piano(piano: Piano | str | os.PathLike | None) -> Piano:
    if piano is None:
        return load_default_piano()
    return piano if isinstance(piano, Piano) else load_piano(piano)


def sum_key_activations(H: Matrix) -> Matrix:
    """Return the sum of each key's attack and decay rows, as (KEY_COUNT, frames)."""
    return H[ATTACKS] + H[DECAYS]


def make_column_weights(
    key_mask: np.ndarray, masked_weight: float, unpitched_weight: float = 1.0
) -> Matrix:
    """Return weights for H: 1 in both rows of a key where `key_mask` (keys, frames) is true."""
    weights = np.full((COLUMN_COUNT, key_mask.shape[1]), unpitched_weight, np.float32)
    weights[ATTACKS] = weights[DECAYS] = np.where(
        key_mask, np.float32(1), np.float32(masked_weight)
    )
    return weights
