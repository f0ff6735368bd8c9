"""Pairing of note-on events with the events that end them."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from pianotrans.formats.midi.events import CONTROL_CHANGE, NOTE_ON, PROGRAM_CHANGE, Event

_ALL_NOTES_OFF = (120, 123, 124, 125, 126, 127)  # The mode changes imply "all notes off".


@dataclass(slots=True)
class _Note:
    event: Event
    program: int
    release_tick: int = 0


@dataclass(slots=True)
class _OverlapGroup:
    """The events of one pitch and channel since the last time that it had no open note."""

    notes: list[_Note] = field(default_factory=list)
    note_offs: list[Event] = field(default_factory=list)

    def pair_in_order(self) -> None:
        """Pair equal numbers of events first in, first out, within tracks where that is valid."""
        pairs = list(zip(self.notes, self.note_offs, strict=True))
        if len(pairs) > 1:
            notes = sorted(self.notes, key=attrgetter("event.track_index"))
            note_offs = sorted(self.note_offs, key=attrgetter("track_index"))
            by_track = list(zip(notes, note_offs, strict=True))
            if all(
                note.event.track_index == off.track_index and note.event.tick <= off.tick
                for note, off in by_track
            ):
                pairs = by_track
        for note, note_off in pairs:
            note.release_tick = note_off.tick

    def pair_with_next_event(self, end_tick: int) -> None:
        """End each note at the next event of its pitch, or at `end_tick`.

        This is for a group that lacks a note-off, where pairing in order would shift every later
        release by one note.
        """
        ticks = sorted(x.tick for x in [*self.note_offs, *(note.event for note in self.notes)])
        ticks.append(end_tick)
        for note in self.notes:
            note.release_tick = ticks[bisect_right(ticks, note.event.tick, hi=len(ticks) - 1)]


def pair_note_events(messages: list[Event], end_tick: int) -> NDArray[np.int64]:
    """Return rows of (onset tick, release tick, pitch, velocity, track index, channel, program)."""
    notes: list[_Note] = []
    groups_by_channel: dict[int, dict[int, _OverlapGroup]] = defaultdict(dict)
    programs: dict[object, int] = {}  # By channel, and with priority by (track index, channel).
    for event in messages:
        groups = groups_by_channel[event.channel]
        if event.status == CONTROL_CHANGE:
            while groups and event.number in _ALL_NOTES_OFF:
                groups.popitem()[1].pair_with_next_event(event.tick)
        elif event.status == PROGRAM_CHANGE:
            programs[event.channel] = programs[event.track_index, event.channel] = event.number
        elif event.status == NOTE_ON and event.value:
            default = programs.get(event.channel, 0)
            notes.append(_Note(event, programs.get((event.track_index, event.channel), default)))
            groups.setdefault(event.number, _OverlapGroup()).notes.append(notes[-1])
        elif group := groups.get(event.number):
            group.note_offs.append(event)
            if len(group.note_offs) == len(group.notes):
                groups.pop(event.number).pair_in_order()
    for groups in groups_by_channel.values():
        for group in groups.values():
            group.pair_with_next_event(end_tick)
    rows = [
        (x.tick, release_tick, x.number, x.value, x.track_index, x.channel, program)
        for x, release_tick, program in map(attrgetter("event", "release_tick", "program"), notes)
    ]
    return np.array(rows, np.int64).reshape(-1, 7)
