"""Notes and sustain pedal presses as structured arrays."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pianotrans.music.keyboard import KEY_COUNT, LOWEST_PITCH, PITCHES
from pianotrans.runtime.errors import PianotransError

Notes = NDArray[np.void]
Pedal = NDArray[np.void]

NOTE_DTYPE = np.dtype(
    [
        ("onset_sec", "f8"),
        ("duration_sec", "f8"),  # To the key's release.
        ("sounding_sec", "f8"),  # To the end of the sound, which the pedal may delay.
        ("pitch", "i2"),
        ("velocity", "i2"),
        ("confidence", "f4"),
    ]
)
PEDAL_DTYPE = np.dtype([("down_sec", "f8"), ("up_sec", "f8")])
MIDDLE_VELOCITY = 64
_DOUBLING_SEC = 0.03  # Half the shortest interval at which a piano action repeats.
MAX_HOURS = 24
MAX_DURATION_SEC = MAX_HOURS * 3600


def check_duration(seconds: float, name: object) -> None:
    if seconds > MAX_DURATION_SEC:
        raise PianotransError(f"{name}: longer than the limit of {MAX_HOURS} hours")


def make_pedal(down_sec: ArrayLike = (), up_sec: ArrayLike = ()) -> Pedal:
    pedal = np.empty(np.size(down_sec), PEDAL_DTYPE)
    pedal["down_sec"], pedal["up_sec"] = down_sec, up_sec
    return pedal


def make_notes(
    onset_sec: ArrayLike = (),
    release_sec: ArrayLike = (),
    pitch: ArrayLike = (),
    velocity: ArrayLike = MIDDLE_VELOCITY,
    confidence: ArrayLike = 1.0,
    pedal: Pedal | None = None,
) -> Notes:
    """Build notes sorted by onset. `pedal` extends a note; the next onset of its pitch ends it."""
    notes = np.empty(np.size(onset_sec), NOTE_DTYPE)
    notes["onset_sec"], notes["pitch"] = onset_sec, pitch
    notes["velocity"], notes["confidence"] = velocity, confidence
    onset, release = notes["onset_sec"], np.asarray(release_sec, float)
    next_onsets = find_next_onsets(onset, notes["pitch"])
    sound_end = release if pedal is None else compute_damping_times(release, pedal)
    notes["duration_sec"] = np.minimum(release, next_onsets) - onset
    notes["sounding_sec"] = np.minimum(sound_end, next_onsets) - onset
    return sort_notes(notes)


def sort_notes(notes: Notes) -> Notes:
    return notes[np.lexsort((notes["pitch"], notes["onset_sec"]))]


def merge_doubled_notes(notes: Notes) -> Notes:
    """Merge notes of one pitch with nearly equal onsets, as from layered sounds or a MIDI echo.

    The result has the earliest onset, and the maximum of the ends, velocities and confidences.
    """
    notes = notes[np.lexsort((notes["onset_sec"], notes["pitch"]))]
    is_first = np.diff(notes["onset_sec"], prepend=-np.inf) > _DOUBLING_SEC
    is_first |= np.diff(notes["pitch"], prepend=-1) != 0
    merged, starts = notes[is_first], np.flatnonzero(is_first)
    delay_sec = notes["onset_sec"] - merged["onset_sec"][np.cumsum(is_first) - 1]
    for field in ("duration_sec", "sounding_sec"):
        merged[field] = np.maximum.reduceat(notes[field] + delay_sec, starts)
    for field in ("velocity", "confidence"):
        merged[field] = np.maximum.reduceat(notes[field], starts)
    return sort_notes(merged)


def fill_unknown_velocities(notes: Notes) -> NDArray[np.int16]:
    """Return the velocities, with MIDDLE_VELOCITY in place of 0."""
    return np.where(notes["velocity"] > 0, notes["velocity"], MIDDLE_VELOCITY)


def find_next_onsets(onset: NDArray, pitch: NDArray) -> NDArray[np.float64]:
    """Return the next onset of each note's pitch, or infinity."""
    order = np.lexsort((onset, pitch))
    next_onsets = np.full(len(onset), np.inf)
    is_same_pitch = pitch[order[1:]] == pitch[order[:-1]]
    next_onsets[order[:-1][is_same_pitch]] = onset[order[1:][is_same_pitch]]
    return next_onsets


def compute_damping_times(release_sec: NDArray, pedal: Pedal) -> NDArray[np.float64]:
    """Return each release time, or the end of the pedal press that contains it."""
    up_times = np.r_[-np.inf, pedal["up_sec"]]
    return np.maximum(
        release_sec, up_times[np.searchsorted(pedal["down_sec"], release_sec, "right")]
    )


def compute_sound_ends(
    onset_sec: NDArray, release_sec: NDArray, damping_sec: NDArray, pitch: NDArray
) -> NDArray[np.float64]:
    """Return the ends of notes that may overlap on one pitch.

    A later onset of the pitch ends the pedal's extension of a note, but never precedes its release.
    """
    strikes, inverse = np.unique(np.column_stack([onset_sec, pitch]), axis=0, return_inverse=True)
    next_onsets = find_next_onsets(*strikes.T)[inverse.ravel()]
    return np.maximum(release_sec, np.minimum(damping_sec, next_onsets))


def is_pedal_down(pedal: Pedal, time_sec: NDArray) -> NDArray[np.bool_]:
    return compute_damping_times(time_sec, pedal) > time_sec


def make_piano_roll(
    rows: NDArray, starts: NDArray, stops: NDArray, shape: tuple[int, int]
) -> NDArray:
    """Return a mask that is True in row `rows[i]` from frame `starts[i]` up to `stops[i]`."""
    edges = np.zeros((shape[0], shape[1] + 1), np.int16)
    for times, step in ((starts, 1), (stops, -1)):
        np.add.at(edges, (rows, np.clip(np.ceil(times), 0, shape[1]).astype(int)), step)
    return edges.cumsum(axis=1, dtype=np.int16)[:, :-1] > 0


_VELOCITIES = np.arange(1, 128)
_VELOCITY_LEVELS_DB = 30 * np.log10(_VELOCITIES / MIDDLE_VELOCITY) + 0.16 * (
    _VELOCITIES - MIDDLE_VELOCITY
)


def velocity_to_db(velocity: ArrayLike) -> NDArray[np.float64]:
    """Return an acoustic piano's level relative to velocity 64. It rises 45 dB from 15 to 115."""
    return np.interp(np.asarray(velocity), _VELOCITIES, _VELOCITY_LEVELS_DB)


def db_to_velocity(level_db: ArrayLike) -> NDArray[np.float64]:
    return np.interp(np.asarray(level_db), _VELOCITY_LEVELS_DB, _VELOCITIES)


def crop_notes(notes: Notes, pedal: Pedal, start_sec: float, end_sec: float) -> tuple[Notes, Pedal]:
    """Keep the notes with onsets in [start_sec, end_sec), and clip them and the pedal to it."""
    notes = notes[(notes["onset_sec"] >= start_sec) & (notes["onset_sec"] < end_sec)]
    for field in ("duration_sec", "sounding_sec"):
        notes[field] = np.minimum(notes[field], end_sec - notes["onset_sec"])
    pedal = pedal[(pedal["up_sec"] > start_sec) & (pedal["down_sec"] < end_sec)]
    down, up = (np.clip(pedal[field], start_sec, end_sec) for field in ("down_sec", "up_sec"))
    return notes, make_pedal(down, up)


def make_sounding_roll(notes: Notes, frames: range, rate: float, margin: float = 0) -> NDArray:
    """Return a (KEY_COUNT, frames) mask of sounding keys, widened by `margin` frames each way."""
    notes = notes[np.isin(notes["pitch"], PITCHES)]
    start = notes["onset_sec"] * rate - frames.start
    stop = start + notes["sounding_sec"] * rate
    shape = KEY_COUNT, len(frames)
    return make_piano_roll(notes["pitch"] - LOWEST_PITCH, start - margin, stop + margin, shape)
