"""Wrong rhythms: note values that are misread, notes that come early or late, and hesitations.

An interval between chords is wrong if it leaves the pulse abruptly, and by much more than this
player's intervals usually differ. Rubato leaves it gradually, or makes the player unsteady.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pianotrans.alignment.locations import compute_beat_quarters, find_covering_intervals
from pianotrans.alignment.note_alignment import NoteAlignment
from pianotrans.alignment.note_values import (
    MIN_COUNTED_BEATS,
    format_beats,
    name_note_value,
    pluralize_note_value,
)
from pianotrans.alignment.pulse import Pulse
from pianotrans.alignment.unfolding import POSITION_TOLERANCE, find_bar_indices

# Log ratios of the played length to the due one. Lower limits mark more rubato.
_MIN_LENGTHENING, _MIN_SHORTENING = 0.36, 0.24
# The limit is at least this multiple of `Pulse.unsteadiness`: for each interval of a run, and for
# the root of the sum of their squares.
_INTERVAL_FACTOR, _RUN_FACTOR = 3.5, 6.2
_CUT_NOTE_SCALE = 0.6  # Of `_RUN_FACTOR`, for one short interval, which rubato rarely makes.
_CONTEXT_LENGTH = 4  # The intervals before a run. Rubato leans into its longest note.
_MAX_SHORTENING = 0.8  # A chord that merges with the next is no more significant than this.
_MIN_ENTRY_SHARE = 0.8  # Of the limit: the step from the interval before, if it is abrupt.
# A run must gain or lose this many beats, clipped to this range of seconds.
_MIN_ERROR_BEATS, _ERROR_RANGE_SEC = 0.4, (0.25, 0.6)
_MIN_DISPLACEMENT_SEC = 0.1  # Of a chord that is early or late.
_JITTER_FACTOR = 4.5  # Its error is also at least this multiple of the player's median one.
_MAX_COMPENSATION_SHARE = 0.4  # Of such a chord's error, that the next interval leaves.
_DOT_SHARE_RANGE = (0.2, 0.45)  # Of a dotted note's length, that is lost with its dot.
_RATIO_TOLERANCE = 0.2  # The log ratio within which two speeds are the same.
_MIN_RUN_LENGTH = 3  # In intervals. A shorter slow run before a close is a ritardando.


class RhythmMistake(NamedTuple):
    """`score_index` is a note of the unfolded score. `label` is short, for the marked score."""

    score_index: int
    time_sec: float
    duration_sec: float
    description: str
    label: str


def find_rhythm_mistakes(alignment: NoteAlignment, pulse: Pulse) -> list[RhythmMistake]:
    return list(_IntervalJudge(alignment, pulse).iter_mistakes())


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
        self._median_due_sec = np.median(pulse.due_sec)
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
        # The last interval before the end, a new tempo or a fermata may be held.
        fermatas = find_covering_intervals(pulse.positions, timeline.fermatas, timeline.fermatas)
        self._may_be_held = np.r_[(pulse.is_section_start | fermatas)[1:], True]
        self._may_be_held[:1] |= timeline.bars["offset"][0] > 0  # So may the opening upbeat.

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
                yield from self._describe_runs(run)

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
        if len(run) == 1 and self._deviations[run[0]] < 0:
            noise *= _CUT_NOTE_SCALE
        deviations = self._deviations[run].clip(-_MAX_SHORTENING)
        return bool(np.linalg.norm(deviations) > _RUN_FACTOR * noise)

    def _is_wrong_run(self, run: list[int]) -> bool:
        """Whether successive intervals that are all long, or all short, are no rubato."""
        first, deviations = run[0], self._deviations[run]
        beat_sec = self._pulse.due_sec[first] / self._lengths[first] * self._beat_quarters[first]
        min_error_sec = np.clip(_MIN_ERROR_BEATS * beat_sec, *_ERROR_RANGE_SEC)
        is_even = np.ptp(deviations) < _RATIO_TOLERANCE
        is_misreading = is_even and len(run) >= _MIN_RUN_LENGTH
        is_held = deviations[0] > 0 and self._may_be_held[run].any()
        return bool(
            abs(self._errors_sec[run].sum()) > min_error_sec
            and self._is_significant(run if is_even else run[:1])
            and self._is_abrupt(first)
            and (is_misreading or not (is_held or self._is_ornamented[run].all()))
        )

    def _is_abrupt(self, index: int) -> bool:
        if not index or self._pulse.is_free[index - 1]:
            return True
        periods = self._played_sec[index - 1 : index + 1] / self._lengths[index - 1 : index + 1]
        step = np.log(periods[1] / periods[0]) * np.sign(self._deviations[index])
        return bool(step > _MIN_ENTRY_SHARE * self._limits[index])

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
        low, high = _DOT_SHARE_RANGE
        for before in np.flatnonzero(is_before).tolist():
            duration = self._notes["duration"][before]
            name = name_note_value(duration) or ""
            if name.startswith("dotted") and low < -shift / duration < high:
                return self._make_mistake(
                    before, index, index + 2, f"the dot of the {name} was ignored", "dot ignored"
                )
        # A player's error in seconds is no smaller on a short note, whose ratio overstates it.
        jitter_sec = self._pulse.unsteadiness[index] * self._median_due_sec
        if np.abs(errors_sec).mean() < _JITTER_FACTOR * jitter_sec:
            return None
        direction, beats = "early" if shift < 0 else "late", abs(shift) / self._beat_quarters[index]
        amount = format_beats(beats) if beats > MIN_COUNTED_BEATS else "a little"
        name = name_note_value(self._notes["duration"][moved]) or "note"
        return self._make_mistake(
            moved, index + 1, index + 2, f"the {name} came {amount} {direction}", direction
        )

    def _describe_runs(self, run: list[int]) -> Iterator[RhythmMistake]:
        """Divide `run` where its speed changes, as at a hesitation, and a long part at each bar."""
        steps = np.abs(np.diff(self._deviations[run]))
        for even_run in np.split(run, np.flatnonzero(steps > 2 * _RATIO_TOLERANCE) + 1):
            bar_changes = np.diff(self._bar_indices[even_run]) * (len(even_run) >= _MIN_RUN_LENGTH)
            for bar_run in np.split(even_run, np.flatnonzero(bar_changes) + 1):
                yield self._describe_run(bar_run.tolist(), len(even_run))

    def _describe_run(self, run: list[int], total_length: int) -> RhythmMistake:
        """`run` is the part in one bar of a run of `total_length` intervals at one speed."""
        first, deviation = run[0], float(np.median(self._deviations[run]))
        factor = 2 if deviation > 0 else 0.5
        is_misread = abs(deviation - np.log(factor)) < _RATIO_TOLERANCE
        if len(run) == 1 and not (is_misread and total_length > 1):
            return self._describe_interval(first)
        written, played = (name_note_value(x * self._lengths[first]) for x in (1, factor))
        if not is_misread:
            label, verb = ("too slow", "slowed") if deviation > 0 else ("too fast", "rushed")
            text = f"{verb} to {np.exp(-deviation):.0%} of the tempo"
        elif (
            written and played and len(run) > 1 and np.ptp(self._lengths[run]) < POSITION_TOLERANCE
        ):
            label = f"{pluralize_note_value(written)} as {pluralize_note_value(played)}"
            text = f"{pluralize_note_value(written)} played as {pluralize_note_value(played)}"
        else:
            label = f"{'half' if deviation > 0 else 'double'} speed"
            text = f"played at {label}"
        return self._make_mistake(self._find_chord_note(first), first, run[-1] + 1, text, label)

    def _describe_interval(self, index: int) -> RhythmMistake:
        note, length = self._find_chord_note(index), self._lengths[index]
        beats = length / self._beat_quarters[index]
        written, played = format_beats(beats), format_beats(beats * np.exp(self._deviations[index]))
        name = name_note_value(length)
        is_note = name and abs(self._notes["duration"][note] - length) < POSITION_TOLERANCE
        text = f"the {name} got {played}" if is_note else f"{played} in place of {written}"
        if (error_sec := float(self._errors_sec[index])) < 0:
            return self._make_mistake(note, index, index + 1, text, "cut short")
        time_sec = self._pulse.times_sec[index] + self._pulse.due_sec[index]
        text = f"hesitation of {error_sec:.1f} s" + f" ({text})" * (played != written)
        return RhythmMistake(note, time_sec, error_sec, text, "hesitation")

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
