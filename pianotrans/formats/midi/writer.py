"""Encoding of a note sequence as a Standard MIDI File."""

import heapq
import io
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from operator import itemgetter

import mido
import numpy as np
from numpy.typing import NDArray

from pianotrans.formats.midi.events import CHANNEL_COUNT, DRUM_CHANNEL
from pianotrans.formats.midi.ticks import (
    MIDI_TICKS_PER_QUARTER,
    TickGrid,
    compute_note_ticks,
    quantize_grid,
)
from pianotrans.music.controls import Controls, find_sustain_presses, reconcile_controls
from pianotrans.music.notes import (
    Notes,
    compute_damping_times,
    compute_sound_ends,
    fill_unknown_velocities,
)
from pianotrans.music.sequence import NoteSequence
from pianotrans.music.tempo_map import MetricGrid

# (tick, message) pairs in order. They are generated lazily, since an hour's take much memory.
_EventStream = Iterable[tuple[int, mido.Message]]
_make_message = partial(mido.Message, skip_checks=True)


def encode_midi(
    sequence: NoteSequence,
    grid: MetricGrid,
    *,
    tracks: Mapping[str, NDArray] | None = None,
    comment: str = "",
) -> bytes:
    """Encode `sequence` for an acoustic grand. At equal ticks: pedals, note-offs, then note-ons.

    Args:
        grid: The tempo map and signatures. It never changes the times in seconds.
        tracks: For each track name, a mask or indices into `sequence.notes`. These tracks follow
            one that holds the title and the grid, and the last has the pedals. By default
            everything is in a single track.
        comment: The content of a text event at the start of the first track.
    """
    sequence.validate()
    notes, tick_grid = sequence.notes, quantize_grid(grid)
    controls, channels = resolve_controls(sequence)
    onsets, releases = compute_note_ticks(notes, tick_grid)
    rows = np.column_stack(
        [onsets, releases, notes["pitch"], fill_unknown_velocities(notes), channels]
    )

    header = [mido.MetaMessage("track_name", name=sequence.title)]
    header += [
        _make_message("program_change", program=0, channel=channel)
        for channel in np.unique(channels).tolist() or [0]
    ]
    header += [mido.MetaMessage("text", text=comment)] if comment else []
    first_track = [[(0, message) for message in header], *_make_grid_streams(grid, tick_grid)]
    pedals = _iter_control_events(controls, tick_grid)
    if not tracks:
        streams_by_track = [[*first_track, pedals, *_make_note_streams(rows)]]
    else:
        streams_by_track = [first_track]
        for name, selection in tracks.items():
            title = [(0, mido.MetaMessage("track_name", name=name))]
            streams_by_track.append([title, *_make_note_streams(rows[selection])])
        streams_by_track[-1].insert(1, pedals)
    # A press that no event releases lasts until the end of the file.
    end_tick = int(tick_grid.seconds_to_ticks(sequence.pedal["up_sec"].max(initial=0)))
    streams_by_track[-1].append([(end_tick, mido.MetaMessage("end_of_track"))])

    file = io.BytesIO()
    merged = [_merge_streams(streams) for streams in streams_by_track]
    mido.MidiFile(ticks_per_beat=MIDI_TICKS_PER_QUARTER, charset="utf-8", tracks=merged).save(
        file=file
    )
    return file.getvalue()


def resolve_controls(sequence: NoteSequence) -> tuple[Controls, NDArray[np.int64]]:
    """Return the controller events to write, and the channel of each note."""
    notes, controls = sequence.notes, reconcile_controls(sequence.controls, sequence.pedal)
    if len(controls) and controls is sequence.controls:
        return controls, _assign_channels(notes, controls, sequence.pedal["up_sec"].max(initial=0))
    return controls, np.zeros(len(notes), np.int64)


def _assign_channels(notes: Notes, controls: Controls, end_sec: float) -> NDArray[np.int64]:
    """Give each note the first channel whose sustain pedal reproduces its `sounding_sec`.

    The candidates are the channels of `controls`, the busiest first, and one with no pedal.
    """
    counts = np.bincount(controls["channel"], minlength=CHANNEL_COUNT)
    ranked = [x for x in np.argsort(-counts, kind="stable").tolist() if x != DRUM_CHANNEL]
    onset_sec = notes["onset_sec"]
    release_sec = onset_sec + notes["duration_sec"]
    channels = np.full(len(notes), ranked[0])
    for channel in reversed(ranked[: np.count_nonzero(counts) + 1]):
        pedal = find_sustain_presses(controls[controls["channel"] == channel], end_sec)
        # The margin undoes the rounding of onset + duration at a release on a pedal event.
        damping_sec = compute_damping_times(release_sec + 1e-9, pedal)
        ends = compute_sound_ends(onset_sec, release_sec, damping_sec, notes["pitch"])
        channels[np.abs(ends - onset_sec - notes["sounding_sec"]) < 1e-6] = channel
    return channels


def _make_grid_streams(grid: MetricGrid, tick_grid: TickGrid) -> list[_EventStream]:
    """The first signature of each kind also covers the lead-in bars."""
    make_meta = mido.MetaMessage
    time_signatures = [
        (quarter, make_meta("time_signature", numerator=numerator, denominator=denominator))
        for quarter, numerator, denominator in grid.time_signatures
        if numerator < 256 and int(denominator).bit_count() == 1  # MIDI can state no others.
    ]
    key_signatures = [
        (quarter, make_meta("key_signature", key=key.tonic_name + "m" * key.is_minor))
        for quarter, key in grid.key_signatures
    ]
    streams: list[_EventStream] = [
        [(int(tick_grid.quarters_to_ticks(x)) if x > 0 else 0, message) for x, message in events]
        for events in (time_signatures, key_signatures)
    ]
    tempos = (make_meta("set_tempo", tempo=tempo) for tempo in tick_grid.tempos.tolist())
    return [*streams, zip(tick_grid.tempo_ticks.tolist(), tempos, strict=True)]


def _iter_control_events(controls: Controls, tick_grid: TickGrid) -> _EventStream:
    ticks = tick_grid.seconds_to_ticks(controls["time_sec"]).tolist()
    for tick, (_, channel, number, value) in zip(ticks, controls.tolist(), strict=True):
        yield tick, _make_message("control_change", channel=channel, control=number, value=value)


def _make_note_streams(rows: NDArray) -> list[_EventStream]:
    """`rows` are (note-on tick, note-off tick, pitch, velocity, channel)."""
    by_onset, by_release = (rows[np.argsort(rows[:, x], kind="stable")] for x in (0, 1))
    note_offs = (
        (tick, _make_message("note_off", channel=channel, note=pitch))
        for _, tick, pitch, _, channel in map(np.ndarray.tolist, by_release)
    )
    note_ons = (
        (tick, _make_message("note_on", channel=channel, note=pitch, velocity=velocity))
        for tick, _, pitch, velocity, channel in map(np.ndarray.tolist, by_onset)
    )
    return [note_offs, note_ons]


def _merge_streams(streams: list[_EventStream]) -> Iterator[mido.Message]:
    """Yield the messages with delta times. At equal ticks, earlier streams come first."""
    previous_tick = 0
    for tick, message in heapq.merge(*streams, key=itemgetter(0)):
        message.time, previous_tick = tick - previous_tick, tick
        yield message
