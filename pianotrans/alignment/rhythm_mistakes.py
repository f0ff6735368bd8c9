"""Wrong rhythms: note values that are misread, hesitations, and long notes that are cut short.

An interval between chords is wrong if it leaves the pulse abruptly, and by much more than this
player's intervals usually differ. Rubato leaves it gradually, or makes the player unsteady.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pianotrans.alignment.locations import compute_beat_quarters, find_covering_intervals
from pianotrans.alignment.note_alignment import NoteAlignment
from pianotrans.alignment.note_values import format_beats, name_note_value
from pianotrans.alignment.pulse import Pulse
from pianotrans.alignment.unfolding import POSITION_TOLERANCE, find_bar_indices
from pianotrans.music.notes import Notes, find_next_onsets

# Log ratios of the played length to the due one. Lower limits mark more rubato.
_MIN_LENGTHENING, _MIN_SHORTENING = 0.36, 0.24
# The limit is at least this multiple of `Pulse.unsteadiness`: for each interval of a run, and for
# the root of the sum of their squares.
_INTERVAL_FACTOR, _RUN_FACTOR = 3.5, 6.2
_CONTEXT_LENGTH = 4  # The intervals before a run. Rubato leans into its longest note.
_MAX_SHORTENING = 0.8  # A chord that merges with the next is no more significant than this.
_MIN_ERROR_BEATS, _PULSE_BREAK_SEC = 0.4, 0.6  # A run must gain or lose one of these.
_MIN_ENTRY_SHARE = 0.8  # Of the limit: the step from the interval before, if it is abrupt.
_MIN_ERROR_SEC, _MIN_DISPLACEMENT_SEC = 0.25, 0.1  # The time gained or lost; a note's own shift.
_MIN_DISPLACEMENT_BEATS = 0.25
_MAX_COMPENSATION_SHARE = 0.4  # Of a displaced note's error, that the next interval leaves.
_RATIO_TOLERANCE = 0.2  # A log ratio, around double and half speed.
_MIN_RUN_LENGTH = 3  # In intervals. A shorter slow run before a close is a ritardando.
_MIN_LONG_BEATS, _MAX_CUT_SHARE, _MIN_HELD_SHARE = 2, 0.55, 0.85  # Of the written length.


class RhythmMistake(NamedTuple):
    """`score_index` is a note of the unfolded score. `label` is short, for the marked score."""

    score_index: int
    time_sec: float
    duration_sec: float
    description: str
    label: str


def find_rhythm_mistakes(
    alignment: NoteAlignment, notes: Notes, pulse: Pulse, has_exact_releases: bool
) -> list[RhythmMistake]:
    """Early releases are only marked if `has_exact_releases`."""
    mistakes = list(_IntervalJudge(alignment, pulse).iter_mistakes())
    if has_exact_releases:
        mistakes += _iter_early_releases(alignment, notes, pulse)
    return mistakes


class _IntervalJudge:
    """The deviations of the intervals from the pulse, and their grouping into mistakes."""

    def __init__(self, alignment: NoteAlignment, pulse: Pulse) -> None:
        timeline, self._pulse = alignment.timeline, pulse
        self._notes, self._lengths, self._played_sec = (
            timeline.notes,
            pulse.lengths,
            pulse.played_sec,
        )
        self._errors_sec = self._played_sec - pulse.due_sec
        self._deviations = np.log(self._played_sec / pulse.due_sec)
        minimums = np.where(self._deviations > 0, _MIN_LENGTHENING, _MIN_SHORTENING)
        self._limits = np.maximum(minimums, _INTERVAL_FACTOR * pulse.unsteadiness)
        self._is_deviant = (np.abs(self._deviations) > self._limits) & ~pulse.is_free
        self._bar_indices = find_bar_indices(timeline.bars, pulse.positions)
        self._beat_quarters = compute_beat_quarters(timeline.bars)[self._bar_indices]
        # Grace notes and ornaments take time from the chords on both sides.
        graces, ornaments = timeline.notes["onset"][timeline.notes["grace"] > 0], timeline.ornaments
        starts = np.r_[graces, ornaments["onset"]] - 2 * POSITION_TOLERANCE
        ends = np.r_[graces + 2 * POSITION_TOLERANCE, ornaments["onset"] + ornaments["duration"]]
        self._is_ornamented = find_covering_intervals(pulse.positions, starts, ends)
        # The last interval before the end, a new tempo, a fermata or a double bar may be held.
        fermatas = find_covering_intervals(pulse.positions, timeline.fermatas, timeline.fermatas)
        self._is_closing = np.r_[(pulse.is_section_start | fermatas)[1:], True]

    def iter_mistakes(self) -> Iterator[RhythmMistake]:
        is_deviant = self._is_deviant
        signs = (np.sign(self._deviations) * is_deviant).astype(int)
        for index in np.flatnonzero(is_deviant[:-1] | is_deviant[1:]).tolist():
            if signs[index : index + 2].any() and self._is_displacement(index):
                signs[index : index + 2] = 0
                if mistake := self._describe_displacement(index):
                    yield mistake
        for sign, group in groupby(range(len(signs)), signs.__getitem__):
            if sign and self._is_wrong_run(run := list(group)):
                for _, bar_run in groupby(run, self._bar_indices.__getitem__):
                    yield self._describe_run(list(bar_run), len(run))

    def _is_displacement(self, index: int) -> bool:
        """Whether the chord after interval `index` is early or late, and the next one in time."""
        errors_sec = self._errors_sec[index : index + 2]
        is_compensated = abs(errors_sec.sum()) < _MAX_COMPENSATION_SHARE * np.abs(errors_sec).max()
        return bool(is_compensated and not self._pulse.is_free[index : index + 2].any())

    def _is_significant(self, run: list[int]) -> bool:
        """Whether `run` stands out from the player's unsteadiness, and from its own context."""
        before = slice(max(run[0] - _CONTEXT_LENGTH, 0), run[0])
        context = np.abs(self._deviations[before][~self._is_deviant[before]])
        noise = max(self._pulse.unsteadiness[run].mean(), context.mean() if len(context) else 0)
        deviations = self._deviations[run].clip(-_MAX_SHORTENING)
        return bool(np.linalg.norm(deviations) > _RUN_FACTOR * noise)

    def _is_wrong_run(self, run: list[int]) -> bool:
        """Whether successive intervals that are all long, or all short, are no rubato."""
        first, deviations = run[0], self._deviations[run]
        periods = (
            self._played_sec[max(first - 1, 0) : first + 1]
            / self._lengths[max(first - 1, 0) : first + 1]
        )
        has_previous = first > 0 and not self._pulse.is_free[first - 1]
        step = np.log(periods[-1] / periods[0]) if has_previous else deviations[0]
        is_abrupt = step * np.sign(deviations[0]) > _MIN_ENTRY_SHARE * self._limits[first]
        is_misreading = len(run) >= _MIN_RUN_LENGTH and np.ptp(deviations) < _RATIO_TOLERANCE
        error_sec = abs(self._errors_sec[run].sum())
        beat_sec = self._pulse.due_sec[first] / self._lengths[first] * self._beat_quarters[first]
        is_ritardando = deviations[0] > 0 and self._is_closing[run].any()
        return bool(
            error_sec > np.clip(_MIN_ERROR_BEATS * beat_sec, _MIN_ERROR_SEC, _PULSE_BREAK_SEC)
            and self._is_significant(run)
            and is_abrupt
            and (is_misreading or not is_ritardando)
            and (is_misreading or not self._is_ornamented[run].all())
        )

    def _describe_displacement(self, index: int) -> RhythmMistake | None:
        errors_sec = self._errors_sec[index : index + 2]
        if (
            np.abs(errors_sec).min() < _MIN_DISPLACEMENT_SEC
            or self._is_ornamented[index : index + 2].any()
            or not self._is_significant([index, index + 1])
        ):
            return None
        moved = self._find_chord_note(index + 1)
        ends = self._notes["onset"][:moved] + self._notes["duration"][:moved]
        is_before = np.abs(ends - self._pulse.positions[index + 1]) < POSITION_TOLERANCE
        is_before &= self._notes["staff"][:moved] == self._notes["staff"][moved]
        shift = errors_sec[0] * self._lengths[index] / self._pulse.due_sec[index]
        for before in np.flatnonzero(is_before).tolist():
            duration = self._notes["duration"][before]
            name = name_note_value(duration) or ""
            if name.startswith("dotted") and 0.2 < -shift / duration < 0.45:
                return self._make_mistake(
                    before, index, index + 2, f"the dot of the {name} was ignored", "dot ignored"
                )
        if abs(shift) < _MIN_DISPLACEMENT_BEATS * self._beat_quarters[index]:
            return None
        direction = "early" if shift < 0 else "late"
        amount = format_beats(abs(shift) / self._beat_quarters[index])
        name = name_note_value(self._notes["duration"][moved]) or "note"
        return self._make_mistake(
            moved, index + 1, index + 2, f"the {name} came {amount} {direction}", direction
        )

    def _describe_run(self, run: list[int], total_length: int) -> RhythmMistake:
        """`run` is the part in one bar of a run of `total_length` intervals."""
        first, note = run[0], self._find_chord_note(run[0])
        length, deviation = self._lengths[first], float(np.median(self._deviations[run]))
        ratio, name = np.exp(deviation), name_note_value(length)
        is_note = abs(self._notes["duration"][note] - length) < POSITION_TOLERANCE
        factor = 2 if deviation > 0 else 0.5
        is_misread = abs(deviation - np.log(factor)) < _RATIO_TOLERANCE
        label = "too slow" if deviation > 0 else "too fast"
        if total_length > 1 and (len(run) > 1 or is_misread):
            played_name = name_note_value(factor * length)
            if is_misread and name and played_name and np.allclose(self._lengths[run], length):
                text = f"the {name}s were played as {played_name}s"
                if len(run) == 1:
                    text = (
                        f"the {name} was played as a{'n' * (played_name[0] == 'e')} {played_name}"
                    )
            elif is_misread:
                text = f"played at {'half' if deviation > 0 else 'double'} speed"
            else:
                text = f"{'slowed' if deviation > 0 else 'rushed'} to {1 / ratio:.0%} of the tempo"
            return self._make_mistake(note, first, run[-1] + 1, text, label)
        written, played = (
            format_beats(x * length / self._beat_quarters[first]) for x in (1, ratio)
        )
        text = f"the {name} got {played}" if name and is_note else f"{played} in place of {written}"
        if deviation < 0:
            return self._make_mistake(note, first, first + 1, text, "too short")
        error_sec = float(self._errors_sec[first])
        time_sec = self._pulse.times_sec[first] + self._pulse.due_sec[first]
        return RhythmMistake(
            note, time_sec, error_sec, f"hesitation of {error_sec:.1f} s: {text}", "hesitation"
        )

    def _find_chord_note(self, index: int) -> int:
        """Return the chord's note whose length is nearest to its interval's. Ties go to the top."""
        limits = self._pulse.positions[index] + np.array([-1, 1]) * POSITION_TOLERANCE
        indices = np.arange(*np.searchsorted(self._notes["onset"], limits))[::-1]
        return int(
            indices[np.abs(self._notes["duration"][indices] - self._lengths[index]).argmin()]
        )

    def _make_mistake(
        self, note: int, start: int, stop: int, text: str, label: str
    ) -> RhythmMistake:
        start_sec, end_sec = self._pulse.times_sec[[start, stop]]
        return RhythmMistake(note, start_sec, end_sec - start_sec, text, label)


def _iter_early_releases(
    alignment: NoteAlignment, notes: Notes, pulse: Pulse
) -> Iterator[RhythmMistake]:
    """Yield the long notes that stop sounding early, if this player usually holds long notes."""
    score_notes, bars = alignment.timeline.notes, alignment.timeline.bars
    onsets, ends = score_notes["onset"], score_notes["onset"] + score_notes["duration"]
    beats = score_notes["duration"] / compute_beat_quarters(bars)[find_bar_indices(bars, onsets)]
    is_long = (beats > _MIN_LONG_BEATS - POSITION_TOLERANCE) & (alignment.matches >= 0)
    is_long &= ends < pulse.positions[-1] + POSITION_TOLERANCE
    for staff in np.unique(score_notes["staff"]):  # A hand that plays on may have to release it.
        is_staff = score_notes["staff"] == staff
        later = np.searchsorted(onsets[is_staff], onsets[is_staff] + POSITION_TOLERANCE)
        is_long[is_staff] &= (
            ends[is_staff] < np.r_[onsets[is_staff], np.inf][later] + POSITION_TOLERANCE
        )
    is_long &= ends < find_next_onsets(onsets, score_notes["pitch"]) + POSITION_TOLERANCE
    is_long &= ~np.isin(onsets, alignment.timeline.ornaments["onset"])
    indices = np.flatnonzero(is_long)
    if not len(indices):
        return
    played = notes[alignment.matches[indices]]
    spans_sec = np.minimum(
        *(
            np.interp(ends[indices], pulse.positions, times)
            - np.interp(onsets[indices], pulse.positions, times)
            for times in (pulse.times_sec, np.r_[0, np.cumsum(pulse.due_sec)])
        )
    )
    shares = played["sounding_sec"] / np.maximum(spans_sec, POSITION_TOLERANCE)
    if np.median(shares) < _MIN_HELD_SHARE:
        return
    is_cut = (shares < _MAX_CUT_SHARE) & (spans_sec - played["sounding_sec"] > _MIN_ERROR_SEC)
    # A chord is cut short only if all its long notes on that staff are.
    chords = score_notes[["onset", "staff"]][indices].tolist()
    is_chord_held = {chord for chord, flag in zip(chords, is_cut, strict=True) if not flag}
    for chord, row in {chord: row for row, chord in enumerate(chords)}.items():
        if chord not in is_chord_held:
            index, note = int(indices[row]), played[row]
            name = name_note_value(score_notes["duration"][index]) or "long note"
            text = f"the {name} was held for {format_beats(shares[row] * beats[index])}"
            yield RhythmMistake(index, note["onset_sec"], spans_sec[row], text, "too short")
