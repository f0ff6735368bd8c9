"""Online score following: the forward pass of `align`'s model, which sees no later notes."""

from collections import deque
from typing import NamedTuple

import numpy as np

from pianotrans.alignment.chord_states import build_chord_states
from pianotrans.alignment.locations import locate_positions
from pianotrans.alignment.parts import iter_part_selections
from pianotrans.alignment.score_following import ForwardPass, compute_note_steps, estimate_pauses
from pianotrans.alignment.unfolding import get_chord_positions
from pianotrans.live.events import Events
from pianotrans.music.score import Score

_HISTORY_NOTES = 64  # A pause is measured against the intervals between the last of these.


class ScorePosition(NamedTuple):
    """The chord that was just played. Positions are in quarter notes, as in `Score.notes`.

    Attributes:
        bar_index: The row of `Score.bars`.
        bar: The printed number.
        beat: 1 is the downbeat.
        note_ids: The ids of the chord's notes.
        next_position, next_bar_index: The chord that is written next, or this one if it is last.
    """

    position: float
    bar_index: int
    bar: int
    beat: float
    note_ids: list[str]
    next_position: float
    next_bar_index: int


class ScoreFollower:
    """Tracks the position in `score` through stops, restarts, repeats and one hand alone.

    Args:
        part: The name of the pianist's part. By default, the keyboard parts.
    """

    def __init__(self, score: Score, part: str | None = None) -> None:
        self._score, _ = next(iter_part_selections(score, part))
        self._states = build_chord_states(self._score)
        self._chord_positions = get_chord_positions(self._score.notes)
        self._forward = ForwardPass(self._states)
        self._onsets_sec: deque[float] = deque(maxlen=_HISTORY_NOTES)
        self._position: ScorePosition | None = None

    def process(self, events: Events) -> ScorePosition | None:
        """Observe the note-ons in `events`. Return the position, or None before the first note."""
        note_ons = events[events["kind"] == "note_on"]
        for onset_sec, pitch in note_ons[["time_sec", "pitch"]].tolist():
            self._onsets_sec.append(max([onset_sec, *self._onsets_sec]))
            onsets_sec = np.array(self._onsets_sec)
            steps = compute_note_steps(onsets_sec[-2:], estimate_pauses(onsets_sec)[-2:])
            self._forward.observe_note(pitch, steps[-1])
        if len(note_ons):
            self._position = self._describe_state(self._forward.best_state)
        return self._position

    def _describe_state(self, state: int) -> ScorePosition:
        states, score = self._states, self._score
        onset, bar_index = states.onset[state], states.bar_index[state]
        location = locate_positions(score.bars[bar_index : bar_index + 1], np.array([onset]))
        is_later = (states.chain == states.chain[state]) & (states.onset > onset)
        next_state = is_later.argmax() if is_later.any() else state
        return ScorePosition(
            float(onset),
            int(bar_index),
            int(location["bar"][0]),
            float(location["beat"][0]),
            score.notes["id"][self._chord_positions == states.position[state]].tolist(),
            float(states.onset[next_state]),
            int(states.bar_index[next_state]),
        )
