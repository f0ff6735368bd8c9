"""Notes from the accepted candidates. A rejected candidate has no effect on any note."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.spectrogram import FRAME_RATE
from pianotrans.decoding.candidates import Candidates
from pianotrans.decoding.pedal import remove_low_confidence_presses
from pianotrans.decoding.releases import select_releases
from pianotrans.decoding.velocity import VelocityCalibration, estimate_velocities
from pianotrans.music.keyboard import LOWEST_PITCH
from pianotrans.music.notes import Notes, Pedal, make_notes, make_pedal

MIN_NOTE_FRAMES = 1.5  # No key is released sooner, unless it is struck again.


def build_notes(
    candidates: Candidates, is_accepted: NDArray[np.bool_], calibration: VelocityCalibration
) -> tuple[Notes, Pedal]:
    """Return one note for each peak where `is_accepted` is true, in order, and the pedal."""
    if not is_accepted.any():
        return make_notes(), make_pedal()
    peaks, pedal, certain_pedal_sec = candidates
    release = select_releases(peaks["interval"], peaks["key"], peaks["frame"], is_accepted) - 0.5
    peaks = peaks[is_accepted]
    release = np.maximum(release, np.ceil(peaks["onset_frame"]) + MIN_NOTE_FRAMES)
    onset_sec, release_sec = peaks["onset_frame"] / FRAME_RATE, release / FRAME_RATE
    velocity = estimate_velocities(peaks, calibration)
    pitch = peaks["key"] + LOWEST_PITCH
    notes = make_notes(onset_sec, release_sec, pitch, velocity, peaks["confidence"], pedal)
    return remove_low_confidence_presses(notes, pedal, certain_pedal_sec)
