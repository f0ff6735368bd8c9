"""Events from overlapping windows of evidence. An event is final once it has been returned."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.spectrogram import FRAME_RATE
from pianotrans.decoding import evidence as ev
from pianotrans.decoding.candidates import PEAK_DTYPE, PEAK_RADIUS
from pianotrans.decoding.note_construction import MIN_NOTE_FRAMES
from pianotrans.decoding.pedal import CERTAIN_LOGIT, MIN_PRESS_SEC, decode_pedal
from pianotrans.decoding.releases import MAX_NOTE_FRAMES, select_releases, summarize_intervals
from pianotrans.decoding.velocity import VelocityCalibration, estimate_velocities
from pianotrans.live.events import EventRow
from pianotrans.music.keyboard import KEY_COUNT, LOWEST_PITCH
from pianotrans.runtime.arrays import Matrix

_VELOCITY_HISTORY_NOTES = 256  # The velocity scale and the keys' offsets come from these.
_MAX_LEVEL_CHANGE_DB = 18.0  # A larger one is another gain, or a loud noise, and not dynamics.
_MAX_LATE_FRAMES = 1.5  # An onset further before the last event is dropped, and not moved to it.
_PEDAL_TAIL_FRAMES = 2 * FRAME_RATE  # A press can start this long after the last key's release.
_MIN_EVIDENCE_FRAMES = 8  # After a note's onset, before its release is final.
_Change = tuple[float, str, int, int]  # The frame, kind, key and velocity.


class EventDecoder:
    """The state of the keys and the pedal. Events are returned in order of time."""

    def __init__(self, calibration: VelocityCalibration, has_pedal: bool) -> None:
        self._calibration, self._has_pedal = calibration, has_pedal
        self._onset_frames = np.full(KEY_COUNT, -np.inf)  # Of each key's last note.
        self._is_held = np.zeros(KEY_COUNT, bool)
        self._pedal_down_frame: float | None = None
        self._last_frame = 0.0  # Of the last event.
        self._last_held_frame = -np.inf
        self._recent_peaks = np.zeros(0, PEAK_DTYPE)

    def decode_window(
        self, evidence: Matrix, first_frame: int, stop_frame: int, peaks: NDArray[np.void]
    ) -> list[EventRow]:
        """Return the new events before `stop_frame`. The later frames are only lookahead.

        Args:
            evidence: A window that starts at `first_frame`.
            peaks: The accepted onset peaks in order of time. Known ones are ignored.
        """
        is_new = peaks["onset_frame"] > self._onset_frames[peaks["key"]] + PEAK_RADIUS
        peaks = peaks[is_new & (peaks["onset_frame"] >= self._last_frame - _MAX_LATE_FRAMES)]
        if self._is_held.any() or len(peaks):
            self._last_held_frame = stop_frame
        is_pedal_down, _ = decode_pedal(evidence[ev.PEDAL_ROW], 0)
        changes = self._find_pedal_change(evidence, is_pedal_down, first_frame, stop_frame)
        if self._pedal_down_frame is None and not changes:  # The keys replace a rejected press.
            is_pedal_down[:] = False
        releases = self._find_releases(evidence, is_pedal_down, first_frame, peaks)
        # A note's first frames may not look sounding yet, so an early release awaits more frames.
        is_confirmed = first_frame + evidence.shape[1] - self._onset_frames > _MIN_EVIDENCE_FRAMES
        changes += [
            (frame, "note_off", key, 0)
            for key, frame in releases
            if frame < stop_frame - 1 and is_confirmed[key]
        ]
        peaks = peaks[peaks["frame"] < stop_frame]
        onsets = peaks[["onset_frame", "key"]].tolist()
        for (frame, key), velocity in zip(onsets, self._estimate_velocities(peaks), strict=True):
            changes += [(frame, "note_off", key, 0), (frame, "note_on", key, velocity)]
        changes.sort(key=lambda change: change[0])
        return [row for change in changes if (row := self._apply_change(*change))]

    def release_all(self, frame: float) -> list[EventRow]:
        changes = [("note_off", key) for key in np.flatnonzero(self._is_held).tolist()]
        changes += [("pedal_up", 0)] * (self._pedal_down_frame is not None)
        return [row for kind, key in changes if (row := self._apply_change(frame, kind, key, 0))]

    def ignore_before(self, frame: float) -> None:
        self._last_frame = max(frame, self._last_frame)

    def _find_releases(
        self, evidence: Matrix, is_pedal_down: NDArray, first_frame: int, peaks: NDArray[np.void]
    ) -> list[tuple[int, float]]:
        """Return each held key, and its best release before the window's end or its next peak."""
        keys = np.flatnonzero(self._is_held)
        if not len(keys):
            return []
        onsets, last_index = np.ceil(self._onset_frames[keys]), evidence.shape[1] - 1
        start = np.clip(onsets - first_frame, 1, last_index - 1).astype(int)
        planes, rows = ev.get_planes(evidence)[:, keys], np.arange(len(keys))
        if not self._has_pedal:  # A note lasts as long as it sounds, however its key moves.
            planes[ev.HELD] = planes[ev.SOUNDING]
        next_onsets = np.full(KEY_COUNT, np.inf)
        np.minimum.at(next_onsets, peaks["key"], peaks["onset_frame"])
        next_onsets = next_onsets[keys]
        stop = np.clip(next_onsets.round() - first_frame, start + 1, last_index).astype(int)
        intervals = summarize_intervals(planes, is_pedal_down, rows, start, stop)
        frames = first_frame + select_releases(intervals, rows, start, np.ones(len(keys), bool))
        frames = np.clip(frames - 0.5, onsets + MIN_NOTE_FRAMES, onsets + MAX_NOTE_FRAMES)
        return list(zip(keys.tolist(), np.minimum(frames, next_onsets).tolist(), strict=True))

    def _estimate_velocities(self, peaks: NDArray[np.void]) -> list[int]:
        if not len(peaks):
            return []
        recent = self._recent_peaks[-_VELOCITY_HISTORY_NOTES:]
        changes_db = np.abs(recent["section_level_db"] - peaks["section_level_db"][0])
        self._recent_peaks = np.concatenate([recent[changes_db < _MAX_LEVEL_CHANGE_DB], peaks])
        velocities = estimate_velocities(self._recent_peaks, self._calibration)
        return velocities[-len(peaks) :].astype(int).tolist()

    def _find_pedal_change(
        self, evidence: Matrix, is_pedal_down: NDArray, first_frame: int, stop_frame: int
    ) -> list[_Change]:
        """As in `transcribe`, no press is very short, and one under a lone note must be certain."""
        index = stop_frame - first_frame - 1
        is_down, lookahead_logits = is_pedal_down[index], evidence[ev.PEDAL_ROW, index:]
        differing = np.flatnonzero(is_pedal_down[:index] != is_down)
        frame = first_frame + float(differing.max(initial=-1)) + 0.25
        if self._pedal_down_frame is not None:
            frame = max(frame, self._pedal_down_frame + MIN_PRESS_SEC * FRAME_RATE)
            return [] if is_down or frame >= stop_frame else [(frame, "pedal_up", 0, 0)]
        recent_frame = stop_frame - _PEDAL_TAIL_FRAMES
        if not (self._has_pedal and is_down and self._last_held_frame >= recent_frame):
            return []
        has_several_notes = np.count_nonzero(self._onset_frames > recent_frame) > 1
        is_kept = lookahead_logits.max() > CERTAIN_LOGIT
        is_kept |= has_several_notes and lookahead_logits.mean() > 0
        return [(frame, "pedal_down", 0, 0)] if is_kept else []

    def _apply_change(self, frame: float, kind: str, key: int, velocity: int) -> EventRow | None:
        """Update the state, and return the event unless it releases a key that is up."""
        if kind == "note_off" and not self._is_held[key]:
            return None
        frame = self._last_frame = max(frame, self._last_frame)
        if kind.startswith("pedal"):
            self._pedal_down_frame = frame if kind == "pedal_down" else None
            return frame / FRAME_RATE, kind, 0, 0
        self._is_held[key] = kind == "note_on"
        if kind == "note_on":
            self._onset_frames[key] = frame
        return frame / FRAME_RATE, kind, key + LOWEST_PITCH, velocity
