"""Notes, pedals and the metric grid of a Standard MIDI File."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pianotrans.formats.midi.events import (
    CONTROL_CHANGE,
    DRUM_CHANNEL,
    KEY_SIGNATURE,
    META,
    NOTE_ON,
    PARSE_ERRORS,
    SET_TEMPO,
    TIME_SIGNATURE,
    TRACK_NAME,
    Event,
    parse_events,
)
from pianotrans.formats.midi.note_pairing import pair_note_events
from pianotrans.formats.midi.ticks import DEFAULT_TEMPO
from pianotrans.music.controls import (
    PEDAL_CONTROLLERS,
    SUSTAIN,
    Controls,
    find_sustain_presses,
    make_controls,
    merge_channels,
)
from pianotrans.music.notes import (
    NOTE_DTYPE,
    check_duration,
    compute_damping_times,
    compute_sound_ends,
    sort_notes,
)
from pianotrans.music.sequence import NoteSequence
from pianotrans.music.spelling import MAX_FIFTHS, Key
from pianotrans.music.tempo_map import MetricGrid, TempoMap
from pianotrans.music.tracks import TRACK_ROW_DTYPE, Tracks
from pianotrans.outputs.writing import PathLike
from pianotrans.runtime.errors import check_file_size, emit_warning, wrap_file_errors

MAX_MEBIBYTES = 8  # About a million notes.
_RESET_CONTROLLERS = 121


@dataclass(frozen=True, eq=False)
class MidiContent:
    """The content of a MIDI file, without its drum channel.

    Attributes:
        notes: Rows of (onset, release, pitch, velocity) in order of onset, timed in quarter notes.
        track_indices: The index in the file of each note's track.
        tracks: Its rows are in the order of `notes`.
        controls: The pedal events.
        grid: The tempo map, which extends to the last event, and the signatures.
        end_sec: The time of the last event.
    """

    notes: NDArray[np.float64]
    track_indices: NDArray[np.int64]
    tracks: Tracks
    controls: Controls
    grid: MetricGrid
    end_sec: float

    def compute_rows_in_seconds(self) -> NDArray[np.float64]:
        times_sec = self.grid.tempo_map.to_seconds(self.notes[:, :2])
        return np.column_stack([times_sec, self.notes[:, 2:]])


def read_midi(path: PathLike) -> MidiContent:
    with wrap_file_errors(path, "not a MIDI file, or a damaged one", *PARSE_ERRORS):
        check_file_size(path, os.path.getsize(path), MAX_MEBIBYTES)
        events, ticks_per_quarter = parse_events(Path(path).read_bytes(), str(path))
    end_tick = events[-1].tick if events else 0
    grid = _build_grid([x for x in events if x.status == META], end_tick, ticks_per_quarter)
    end_sec = float(grid.tempo_map.to_seconds(end_tick / ticks_per_quarter))
    check_duration(end_sec, path)
    messages = [x for x in events if x.status != META and x.channel != DRUM_CHANNEL]
    rows = pair_note_events(messages, end_tick)
    if not len(rows) and any(event.status == NOTE_ON for event in events):
        emit_warning(f"{path}: notes on channel 10 (drums) are ignored, and the file has no others")
    ticks, *control_columns = np.reshape(list(_iter_pedal_events(messages)), (-1, 4)).T
    controls = make_controls(grid.tempo_map.to_seconds(ticks / ticks_per_quarter), *control_columns)
    notes = np.column_stack([rows[:, :2] / ticks_per_quarter, rows[:, 2:4]])
    tracks = _build_tracks(events, grid.tempo_map.to_seconds(notes[:, 0]), rows)
    return MidiContent(notes, rows[:, 4], tracks, controls, grid, end_sec)


def read_note_rows(path: PathLike) -> tuple[NDArray, NDArray]:
    """Return rows of (onset_sec, release_sec, pitch, velocity) and of (time_sec, sustain value).

    The last sustain row has the value 0, at the end of the file.
    """
    content = read_midi(path)
    sustain = np.vstack([merge_channels(content.controls, SUSTAIN), (content.end_sec, 0)])
    return content.compute_rows_in_seconds(), sustain


def load_midi(path: PathLike) -> NoteSequence:
    content = read_midi(path)
    rows = content.compute_rows_in_seconds()
    channels = content.tracks.rows["channel"]
    sequence = build_sequence(rows, channels, content.controls, content.end_sec)
    return replace(sequence, grid=content.grid, tracks=content.tracks)


def build_sequence(
    rows: NDArray, channels: NDArray, controls: Controls, end_sec: float
) -> NoteSequence:
    """`rows` are (onset_sec, release_sec, pitch, velocity). A pedal sustains its own channel."""
    onset_sec, release_sec, pitch, velocity = rows.T
    damping_sec = release_sec.copy()
    for channel in np.unique(controls["channel"]):
        pedal = find_sustain_presses(controls[controls["channel"] == channel], end_sec)
        in_channel = channels == channel
        damping_sec[in_channel] = compute_damping_times(release_sec[in_channel], pedal)
    sounding_sec = compute_sound_ends(onset_sec, release_sec, damping_sec, pitch) - onset_sec
    columns = [
        onset_sec,
        release_sec - onset_sec,
        sounding_sec,
        pitch,
        velocity,
        np.ones_like(pitch),
    ]
    notes = sort_notes(np.rec.fromarrays(columns, dtype=NOTE_DTYPE).view(NOTE_DTYPE, np.ndarray))
    pedal = find_sustain_presses(controls, end_sec)
    return NoteSequence(notes, pedal, controls=controls)


def _build_tracks(events: list[Event], onset_sec: NDArray, rows: NDArray) -> Tracks:
    """`rows` are those of `pair_note_events`."""
    table = np.empty(len(rows), TRACK_ROW_DTYPE)
    table["onset_sec"], table["pitch"] = onset_sec, rows[:, 2]
    table["channel"], table["program"] = rows[:, 5], rows[:, 6]
    if not any(event.track_index for event in events):
        table["track"] = table["channel"] + 1
        return Tracks(table, {})
    first_number = int(any(x.status == NOTE_ON and not x.track_index for x in events))
    table["track"] = rows[:, 4] + first_number
    names = {
        x.track_index + first_number: name
        for x in reversed(events)
        if (x.status, x.number) == (META, TRACK_NAME)
        and (name := x.payload[:60].decode(errors="replace").strip(" \0"))
    }
    return Tracks(table, names)


def _build_grid(meta_events: list[Event], end_tick: int, ticks_per_quarter: int) -> MetricGrid:
    """Malformed tempo and signature events are ignored."""
    tempos = {0: DEFAULT_TEMPO}
    time_signatures, key_signatures = [], []
    for event in meta_events:
        quarter, payload = event.tick / ticks_per_quarter, event.payload
        if event.number == SET_TEMPO and len(payload) >= 3 and any(payload[:3]):
            tempos[event.tick] = int.from_bytes(payload[:3])
        elif event.number == TIME_SIGNATURE and len(payload) >= 2 and payload[0]:
            time_signatures.append((quarter, payload[0], 2 ** payload[1]))
        elif event.number == KEY_SIGNATURE and len(payload) >= 2:
            fifths = int.from_bytes(payload[:1], signed=True)
            if abs(fifths) <= MAX_FIFTHS:
                key_signatures.append((quarter, Key(fifths, payload[1] == 1)))
    quarters = np.array([*tempos, end_tick + ticks_per_quarter]) / ticks_per_quarter
    tempo_map = TempoMap.from_tempos(quarters, np.array(list(tempos.values())) / 1e6)
    return MetricGrid(tempo_map, time_signatures, key_signatures)


def _iter_pedal_events(messages: list[Event]) -> Iterator[tuple[int, int, int, int]]:
    """Yield (tick, controller, value, channel). "Reset all controllers" releases the pedals."""
    values: dict[tuple[int, int], int] = {}
    for tick, _, status, channel, number, value, _ in messages:
        if status == CONTROL_CHANGE and number in PEDAL_CONTROLLERS:
            values[channel, number] = value
            yield tick, number, value, channel
        elif status == CONTROL_CHANGE and number == _RESET_CONTROLLERS:
            for controller in PEDAL_CONTROLLERS:
                if values.pop((channel, controller), 0):
                    yield tick, controller, 0, channel
