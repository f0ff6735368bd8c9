"""Changes to a piece's bars: excerpts, restarts, and other metres for the same notes."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from models.notation.corpus import Piece
from models.notation.score_events import Mark


def cut_bars(piece: Piece, generator: Generator, bar_count: int) -> Piece:
    """Return `bar_count` bars and their upbeat. Most excerpts start where a phrase may."""
    notes, downbeats = piece.notes, np.flatnonzero(piece.beats["index"] == 0)
    melody = notes[notes["marks"] & Mark.VOCAL > 0]
    position = (melody if len(melody) > 20 else notes)["position"]
    after_rests = position[np.diff(position, prepend=-9) > 3]
    start = position[0] if generator.random() < 0.5 else generator.choice(after_rests)
    if generator.random() < 0.25:
        start = downbeats[generator.integers(max(len(downbeats) - bar_count, 1))]
    first_bar = np.searchsorted(downbeats, start, "right") - 1
    stop_bar = first_bar + bar_count + (start - downbeats[first_bar] >= 1)
    stop = downbeats[stop_bar] if stop_bar < len(downbeats) else len(piece.beats)
    excerpt = _select_range(piece, start, stop)
    return excerpt if len(excerpt.notes) > 20 else _select_range(piece, 0, len(piece.beats))


def cut_notes(piece: Piece, generator: Generator, note_count: int) -> Piece:
    """Return about `note_count` successive notes. The true start and end are the most frequent."""
    position, margin = piece.notes["position"], len(piece.notes) // 3
    if len(position) <= note_count:
        return piece
    first = generator.integers(-margin, len(position) - note_count + margin // 2)
    first = np.clip(first, 0, len(position) - note_count)
    start = position[first]
    if generator.random() < 0.6:
        start = int(start) - int(piece.beats["index"][int(start)])
    return _select_range(piece, start, position[first + note_count - 1] + 1e-3)


def _select_range(piece: Piece, start: float, stop: float) -> Piece:
    origin = int(start) - int(piece.beats["index"][int(start)])
    position, is_harmony = piece.notes["position"], piece.notes["marks"] & Mark.HARMONY > 0
    notes = piece.notes[(position >= np.where(is_harmony, origin, start)) & (position < stop)]
    notes["position"] -= origin
    pedal = piece.pedal[(piece.pedal[:, 0] >= start) & (piece.pedal[:, 0] < stop)] - origin
    return replace(piece, notes=notes, beats=piece.beats[origin : int(np.ceil(stop))], pedal=pedal)


def add_restart(piece: Piece, generator: Generator) -> tuple[Piece, float]:
    """Break off within a bar and play that bar again. Also return the restart's position."""
    notes, beats = piece.notes, piece.beats
    stop = generator.choice(notes["position"])
    start = int(stop) - int(beats["index"][int(stop)])
    bar = beats[start : start + int(beats["beat_count"][start])]
    if len(bar) < bar["beat_count"][0]:
        return piece, -1.0
    repeated = notes[notes["position"] >= start]
    repeated["position"] += len(bar)
    notes = np.concatenate([notes[notes["position"] <= stop], repeated])
    beats = np.concatenate([beats[:start], bar, beats[start:]])
    return replace(piece, notes=notes, beats=beats, pedal=piece.pedal[:0]), repeated["position"][0]


def rescale_beats(piece: Piece, scale: float, beat_count: int, is_compound: bool) -> Piece:
    """Write `piece` with `scale` new beats for each old one."""
    beats = piece.beats[(np.arange(int(np.ceil(len(piece.beats) * scale))) / scale).astype(int)]
    beats["index"] = np.arange(len(beats)) % beat_count
    beats["beat_count"], beats["is_compound"] = beat_count, is_compound
    beats["period_sec"] /= scale
    notes = piece.notes.copy()
    for name in ("position", "deviation", "duration"):
        notes[name] *= scale
    position = notes["position"]
    notes["position"] = np.where(
        abs(position - position.round()) < 1e-3, position.round(), position
    )
    return replace(piece, notes=notes, beats=beats, pedal=piece.pedal * scale)


def has_one_meter(piece: Piece) -> bool:
    beats = piece.beats
    is_regular = beats["index"] == np.arange(len(beats)) % int(beats["beat_count"][0])
    return bool(is_regular.all() and (beats["is_compound"] == beats["is_compound"][0]).all())


def rebar_piece(piece: Piece, generator: Generator) -> Piece:
    """Write `piece` in an equivalent metre, such as 2/2 for 4/4. Return it if there is none.

    The network must follow a hint at any level, though it learns only the printed one unhinted.
    """
    if not has_one_meter(piece) or piece.is_swung:
        return piece
    _, beat_count, is_compound, *_ = piece.beats[0].item()
    phase = piece.notes["position"] % 1
    phase = phase[phase > 0]
    triplet_share = (abs(3 * phase - np.round(3 * phase)) < 0.01).sum() / (len(phase) + 1)
    # Rows of (new beats for each old beat, beats in a bar, compound time).
    options: list[tuple[float, int, bool]] = []
    if beat_count != 3:
        options.append((1, 6 - beat_count, is_compound))
    if is_compound:
        options.append((3, 3, False))
    if triplet_share > 0.6:
        options.append((1, beat_count, not is_compound))
    if not is_compound and triplet_share < 0.1:
        options += [(1 / 3, 2, True)] if beat_count == 3 else [(2, 4, False), (0.5, 2, False)]
        options += [(0.5, 4, False)] * (beat_count == 4)
    period_sec = np.median(piece.beats["period_sec"])
    options = [option for option in options if 0.18 < period_sec / option[0] < 2.5]
    return rescale_beats(piece, *options[generator.integers(len(options))]) if options else piece


def make_uneven_meter(piece: Piece) -> Piece:
    """Drop the last beat of every second bar, which gives five or seven beats in a bar."""
    _, beat_count, is_compound, *_ = piece.beats[0].item()
    if not has_one_meter(piece) or beat_count == 2 or is_compound:
        return piece
    bar, offset = np.divmod(piece.notes["position"], 2 * beat_count)
    notes = piece.notes.copy()
    notes["position"] -= bar
    notes = notes[offset < 2 * beat_count - 1]
    piece = replace(piece, notes=notes, pedal=piece.pedal[:0])
    return rescale_beats(piece, 1, 2 * beat_count - 1, False)
