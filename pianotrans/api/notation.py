"""The options and the result of `notate`."""

import html
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pianotrans.api.saving import encode_derived_midi, save_by_suffix
from pianotrans.formats.loading import MIDI_SUFFIXES
from pianotrans.formats.tables import encode_table_csv
from pianotrans.music.sequence import NoteSequence
from pianotrans.music.spelling import Key, parse_key
from pianotrans.music.tempo_map import MetricGrid
from pianotrans.music.tracks import TrackSelection, parse_track_numbers
from pianotrans.notation import tables
from pianotrans.notation.engraving.engraver import Engraving, engrave, engrave_silence
from pianotrans.notation.engraving.hand_tracks import find_track_staves
from pianotrans.notation.meter import parse_time_signature
from pianotrans.notation.printing.musicxml import compress_musicxml, encode_musicxml, sanitize_title
from pianotrans.notation.rhythm.estimation import Rhythm, estimate_rhythm
from pianotrans.notation.rhythm.quantized_onsets import RhythmHints
from pianotrans.outputs.signature import sign_musicxml
from pianotrans.outputs.writing import PathLike
from pianotrans.runtime.errors import emit_warning
from pianotrans.runtime.progress import ProgressCallback, ignore_progress


@dataclass(frozen=True, kw_only=True)
class NotationOptions:
    """The keywords of `notate`. Each hint that is None is estimated.

    Attributes:
        time_signature: Such as "6/8", for the whole piece.
        tempo: The rough tempo in beats a minute. In 6/8 a beat is a dotted quarter.
        key: Such as "F minor", for the whole piece.
        upbeat_beats: The beats from the first note to the first downbeat.
        min_note_value: The shortest value to write, such as 16 for a sixteenth.
        title: By default the performance's.
        tracks: The numbers of the MIDI tracks that are the piano. By default, the keyboards.
    """

    time_signature: str | None = None
    tempo: float | None = None
    key: str | None = None
    upbeat_beats: float | None = None
    min_note_value: int | None = None
    title: str | None = None
    tracks: TrackSelection = None

    def __post_init__(self) -> None:  # An invalid option is an error before the input is read.
        self.parse_rhythm_hints()
        self.parse_key()
        object.__setattr__(self, "tracks", parse_track_numbers(self.tracks))

    def parse_rhythm_hints(self) -> RhythmHints:
        text = self.time_signature
        signature = None if text is None else parse_time_signature(text)
        return RhythmHints(signature, self.tempo, self.upbeat_beats, self.min_note_value)

    def parse_key(self) -> Key | None:
        return None if self.key is None else parse_key(self.key)


@dataclass(frozen=True, eq=False, repr=False)
class Notation:
    """The result of `notate`: a score on one grand staff.

    Attributes:
        performance: The notes that are written, from `NoteSequence.extract_piano`.
        beats: bar, beat (1 is the downbeat) and time_sec of each beat.
        notes: For each played note, onset_sec, pitch, bar, beat, written_value (in quarter notes),
            staff (1 is the upper), voice (1 or 2), name and ornament.
        time_signature, key_signature: Those of the most bars, such as "6/8" and "F minor".
        tempo: The median tempo in beats a minute, or None without notes.
        upbeat_beats: The beats from the first note to the next downbeat; 0 if it is on one.
        is_from_grid: The bars and beats are those of the MIDI file.
    """

    performance: NoteSequence
    title: str
    beats: NDArray[np.void]
    notes: NDArray[np.void]
    time_signature: str
    key_signature: str
    tempo: float | None
    upbeat_beats: float
    is_from_grid: bool
    engraving: Engraving
    grid: MetricGrid

    def save(self, *paths: PathLike, progress: ProgressCallback = ignore_progress) -> None:
        """Write .musicxml, .mxl, .pdf, .svg, .beats.csv or .mid, as each path's suffix says."""
        save_by_suffix(paths, self.performance.inputs, NOTATION_ENCODERS, self, progress)

    def summary(self) -> str:
        if self.tempo is None:
            return "no notes"
        bar_count = self.engraving.measures[-1].number
        return (
            f"{bar_count} bar{'s' * (bar_count != 1)} of {self.time_signature} in "
            f"{self.key_signature}, {self.tempo:.0f} beats a minute"
        )

    def __repr__(self) -> str:
        return f"<Notation {self.title!r}: {self.summary()}>"

    def _repr_html_(self) -> str:
        page = next(_render_pages(self, ignore_progress))
        return f"<div>{html.escape(self.summary())}<br>{page}</div>"


def build_notation(
    performance: NoteSequence, options: NotationOptions, progress: ProgressCallback
) -> Notation:
    hints, parsed_key = options.parse_rhythm_hints(), options.parse_key()
    performance = _prepare_notes(performance, options)
    notes, grid, tracks = performance.notes, performance.grid, performance.tracks
    progress("Notating", 0, None)
    rhythm = _estimate_rhythm(performance, hints)
    if rhythm:
        engraving = engrave(
            notes,
            performance.pedal,
            rhythm,
            key=parsed_key,
            min_note_value=options.min_note_value,
            staves=find_track_staves(tracks.find_rows(notes)) if tracks else None,
            file_keys=[key for _, key in grid.key_signatures] if grid else (),
            is_transcription=performance.is_transcription,
        )
    else:
        emit_warning(f"{performance.title or 'the performance'}: no notes, so the score is empty")
        engraving = engrave_silence(hints.time_signature, parsed_key)
    return Notation(
        performance=performance,
        title=performance.title if options.title is None else str(options.title),
        beats=tables.make_beat_table(rhythm),
        notes=tables.make_note_table(notes, engraving, rhythm),
        time_signature=str(
            rhythm.time_signature if rhythm else engraving.measures[0].time_signature
        ),
        key_signature=engraving.get_main_key().name,
        tempo=rhythm.tempo_bpm if rhythm else None,
        upbeat_beats=engraving.count_upbeat_beats(),
        is_from_grid=bool(rhythm and rhythm.is_from_grid),
        engraving=engraving,
        grid=tables.make_metric_grid(engraving.measures, rhythm),
    )


def track_beats(performance: NoteSequence, options: NotationOptions) -> NDArray[np.void]:
    performance = _prepare_notes(performance, options)
    return tables.make_beat_table(_estimate_rhythm(performance, options.parse_rhythm_hints()))


def _prepare_notes(performance: NoteSequence, options: NotationOptions) -> NoteSequence:
    performance.validate()
    if (np.diff(performance.notes["onset_sec"]) < 0).any():  # An edit may have reordered them.
        performance = replace(performance, notes=np.sort(performance.notes, order="onset_sec"))
    return performance.extract_piano(options.tracks)


def _estimate_rhythm(performance: NoteSequence, hints: RhythmHints) -> Rhythm | None:
    """Return None if there are no notes."""
    if not len(performance.notes):
        return None
    return estimate_rhythm(
        performance.notes, performance.pedal, **vars(hints), grid=performance.grid
    )


def _render_pages(notation: Notation, progress: ProgressCallback) -> Iterator[str]:
    from pianotrans.notation.printing.rendering import render_pages

    return render_pages(notation.engraving.measures, notation.title, progress)


def _encode_musicxml(notation: Notation, _: ProgressCallback) -> bytes:
    return sign_musicxml(encode_musicxml(notation.engraving.measures, notation.title))


def _encode_pdf(notation: Notation, progress: ProgressCallback) -> bytes:
    from pianotrans.notation.printing.pdf import convert_pages_to_pdf

    return convert_pages_to_pdf(_render_pages(notation, progress), sanitize_title(notation.title))


def _encode_svg(notation: Notation, progress: ProgressCallback) -> bytes:
    from pianotrans.notation.printing.rendering import join_pages

    return join_pages(_render_pages(notation, progress))


def _encode_midi(notation: Notation, _: ProgressCallback) -> bytes:
    staff = notation.notes["staff"]
    tracks = {"Right hand": staff == 1, "Left hand": staff == 2}
    performance = replace(notation.performance, title=notation.title)
    return encode_derived_midi(performance, notation.grid, tracks=tracks)


NOTATION_ENCODERS: dict[str, Callable[[Notation, ProgressCallback], bytes]] = {
    ".musicxml": _encode_musicxml,
    ".mxl": lambda notation, progress: sign_musicxml(
        compress_musicxml(_encode_musicxml(notation, progress))
    ),
    ".pdf": _encode_pdf,
    ".svg": _encode_svg,
    ".beats.csv": lambda notation, _: encode_table_csv(notation.beats),
    **dict.fromkeys(MIDI_SUFFIXES, _encode_midi),
}


def bind_encoder(
    suffix: str, notation: Notation, progress: ProgressCallback
) -> Callable[..., bytes]:
    """Return an encoder of `notation` that ignores its arguments."""
    return lambda *_: NOTATION_ENCODERS[suffix](notation, progress)
