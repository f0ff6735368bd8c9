"""The options and the result of `notate`."""

import html
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pianotrans.api.saving import encode_derived_midi, save_by_suffix
from pianotrans.formats.beat_table import BeatSource, load_beats
from pianotrans.formats.loading import MIDI_SUFFIXES
from pianotrans.formats.tables import encode_table_csv
from pianotrans.music.sequence import NoteSequence
from pianotrans.music.spelling import parse_key
from pianotrans.music.tempo_map import MetricGrid
from pianotrans.music.tracks import TrackSelection, parse_track_numbers
from pianotrans.notation import tables
from pianotrans.notation.engraving.engraver import Engraving, engrave, engrave_silence
from pianotrans.notation.engraving.options import EngravingOptions, parse_split
from pianotrans.notation.engraving.staves import LOWER_STAFF
from pianotrans.notation.meter import parse_time_signature
from pianotrans.notation.printing.layout import DEFAULT_STAFF_SIZE_MM, Layout, sanitize_title
from pianotrans.notation.printing.musicxml import compress_musicxml, encode_musicxml
from pianotrans.notation.rhythm.estimation import Rhythm, estimate_rhythm
from pianotrans.notation.rhythm.hints import TEMPO_RANGE_BPM, RhythmHints
from pianotrans.outputs.signature import sign_musicxml
from pianotrans.outputs.writing import PathLike
from pianotrans.runtime.errors import emit_warning
from pianotrans.runtime.paths import make_absolute
from pianotrans.runtime.progress import ProgressCallback, ignore_progress
from pianotrans.runtime.validation import check_range, validate_time_range


@dataclass(frozen=True, kw_only=True)
class NotationOptions:
    """The keywords of `notate`. Each hint that is None is estimated.

    Attributes:
        time_signature: Such as "6/8", for the whole piece.
        tempo: The rough tempo in beats a minute. In 6/8 a beat is a dotted quarter.
        key: Such as "F minor", for the whole piece.
        upbeat_beats: The beats from the first note to the first downbeat.
        min_note_value: The shortest value to write, such as 16 for a sixteenth.
        beats: Some or all of the beats: the path of a beat table or a label file, an array such as
            `Notation.beats`, or the times of downbeats in seconds.
        steady: The pulse does not vary.
        swing: Whether the eighths are swung.
        start, end: Write only the notes that start in this range of seconds.
        title: By default the performance's.
        tracks: The numbers of the MIDI tracks that are the piano. By default, the keyboards.
        chords: Print chord symbols.
        lead_sheet: Print only the melody, under chord symbols.
        transpose: In semitones. `key` and `split` refer to the notes as played.
        max_voices: On each staff, 1 or 2.
        split: The lowest note of the right hand, such as "C4", or its MIDI pitch.
        hands: 1 (right) or 2 (left) for single rows of `Notation.notes`. It overrides `split`.
        note_names: Print each note's letter under its staff.
        staff_size: The height of a staff in millimetres.
        page_size: "A4" or "Letter".
        composer: Printed under the title.
        pedal, dynamics: False leaves out those marks.
    """

    time_signature: str | None = None
    tempo: float | None = None
    key: str | None = None
    upbeat_beats: float | None = None
    min_note_value: int | None = None
    beats: BeatSource | None = None
    steady: bool = False
    swing: bool | None = None
    start: float = 0.0
    end: float | None = None
    title: str | None = None
    tracks: TrackSelection = None
    chords: bool = False
    lead_sheet: bool = False
    transpose: int = 0
    max_voices: int = 2
    split: str | int | None = None
    hands: Mapping[int, int] | None = None
    note_names: bool = False
    staff_size: float | None = None
    page_size: str = "A4"
    composer: str | None = None
    pedal: bool = True
    dynamics: bool = True

    def __post_init__(self) -> None:  # An invalid option is an error before the input is read.
        self.rhythm_hints  # noqa: B018
        validate_time_range(self.start, self.end)
        self.parse_engraving_options()
        self.parse_layout("")
        object.__setattr__(self, "tracks", parse_track_numbers(self.tracks))

    @cached_property
    def rhythm_hints(self) -> RhythmHints:
        text = self.time_signature
        signature = None if text is None else parse_time_signature(text)
        beats = None if self.beats is None else load_beats(self.beats)
        swing = None if self.swing is None else bool(self.swing)
        values = self.tempo, self.upbeat_beats, self.min_note_value, beats, bool(self.steady), swing
        return RhythmHints(signature, *values)

    def parse_engraving_options(self) -> EngravingOptions:
        return EngravingOptions(
            key=None if self.key is None else parse_key(self.key),
            min_note_value=self.rhythm_hints.min_note_value,
            transpose=self.transpose,
            max_voices=self.max_voices,
            split_pitch=None if self.split is None else parse_split(self.split),
            hands=dict(self.hands or {}),
            has_chord_symbols=self.chords,
            is_lead_sheet=self.lead_sheet,
            has_note_names=self.note_names,
            has_pedal=self.pedal,
            has_dynamics=self.dynamics,
        )

    def parse_layout(self, default_title: str) -> Layout:
        title = default_title if self.title is None else str(self.title)
        staff_size_mm = DEFAULT_STAFF_SIZE_MM if self.staff_size is None else self.staff_size
        return Layout(title, str(self.composer or ""), self.page_size, staff_size_mm)


@dataclass(frozen=True, eq=False, repr=False)
class Notation:
    """The result of `notate`: a score on one staff or on a grand staff.

    Attributes:
        performance: The notes that are written, from `NoteSequence.extract_piano`.
        beats: bar, beat (1 is the downbeat) and time_sec of each beat.
        notes: For each played note, onset_sec, pitch, bar, beat, written_value (in quarter notes),
            staff (1 is the upper), voice (1 or 2), name and ornament. The MusicXML and SVG
            element of row 7 has the id "n7", and those that it is tied to "n7-1" and so on.
        time_signature, key_signature: Those of the most bars, such as "6/8" and "F minor".
        tempo: The median tempo in beats a minute, or None without notes.
        upbeat_beats: The beats from the first note to the next downbeat; 0 if it is on one.
        is_from_grid: The bars and beats are those of the MIDI file.
        is_swung: The eighths are played unequally, and written equally under a swing mark.
        alternatives: The next best readings, each as keywords for `notate`.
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
    is_swung: bool
    alternatives: list[dict[str, object]]
    engraving: Engraving
    grid: MetricGrid
    options: NotationOptions

    @cached_property
    def chords(self) -> NDArray[np.void]:
        """start_sec, end_sec, bar, beat, symbol and label (in Harte's syntax) of each chord."""
        return tables.make_chord_table(self.performance.notes, self.engraving, self.grid)

    @property
    def hints(self) -> dict[str, object]:
        """Keywords for `notate` that keep this reading, as after an edit of some notes.

        There are none for a MIDI file's own bars, or for bars in several metres.
        """
        signatures = {measure.time_signature for measure in self.engraving.measures}
        if self.tempo is None or self.is_from_grid or len(signatures) > 1:
            return {}
        tempo = float(np.clip(self.tempo, *TEMPO_RANGE_BPM))
        return {"time_signature": self.time_signature, "tempo": tempo, "swing": self.is_swung}

    @property
    def layout(self) -> Layout:
        return self.options.parse_layout(self.title)

    def render_page(
        self,
        first_measure_index: int = 0,
        *,
        page_number: int = 1,
        width_mm: float | None = None,
        is_first_system: bool = False,
    ) -> tuple[str, int]:
        """Return the SVG of the page that starts with a measure, and its number of measures.

        Args:
            page_number: Page 1 has the title, and the others this number.
            width_mm: Reflow the music for a screen of this width.
            is_first_system: Return only the page's first system, cropped.
        """
        from pianotrans.notation.printing.pagination import count_measures, render_page

        measures, layout = self.engraving.measures, replace(self.layout, width_mm=width_mm)
        check_range("first_measure_index", first_measure_index, 0, len(measures) - 1)
        page = render_page(
            measures, first_measure_index, layout, page_number, is_system=is_first_system
        )
        return page, count_measures(page)

    def save(self, *paths: PathLike, progress: ProgressCallback = ignore_progress) -> None:
        """Write .musicxml, .mxl, .pdf, .svg, .beats.csv, .chords.csv or .mid, by each suffix."""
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
        return f"<div>{html.escape(self.summary())}<br>{self.render_page()[0]}</div>"


def build_notation(
    performance: NoteSequence, options: NotationOptions, progress: ProgressCallback
) -> Notation:
    hints, engraving_options = options.rhythm_hints, options.parse_engraving_options()
    performance = _prepare_notes(performance, options)
    notes, grid, tracks = performance.notes, performance.grid, performance.tracks
    progress("Notating", 0, None)
    rhythm = _estimate_rhythm(performance, hints)
    if rhythm:
        engraving = engrave(
            notes,
            performance.pedal,
            rhythm,
            engraving_options,
            tracks=tracks.find_rows(notes) if tracks else None,
            grid=grid,
            is_transcription=performance.is_transcription,
        )
    else:
        emit_warning(f"{performance.title or 'the performance'}: no notes, so the score is empty")
        engraving = engrave_silence(hints.time_signature, engraving_options)
    return Notation(
        performance=performance,
        title=options.parse_layout(performance.title).title,
        beats=tables.make_beat_table(rhythm),
        notes=tables.make_note_table(notes, engraving, options.transpose),
        time_signature=str(
            rhythm.time_signature if rhythm else engraving.measures[0].time_signature
        ),
        key_signature=engraving.get_main_key().name,
        tempo=rhythm.tempo_bpm if rhythm else None,
        upbeat_beats=engraving.count_upbeat_beats(),
        is_from_grid=bool(rhythm and rhythm.is_from_grid),
        is_swung=bool(rhythm and rhythm.is_swung),
        alternatives=list(rhythm.alternatives) if rhythm else [],
        engraving=engraving,
        grid=tables.make_metric_grid(engraving.measures, rhythm),
        options=options,
    )


def track_beats(performance: NoteSequence, options: NotationOptions) -> NDArray[np.void]:
    performance = _prepare_notes(performance, options)
    return tables.make_beat_table(_estimate_rhythm(performance, options.rhythm_hints))


def _prepare_notes(performance: NoteSequence, options: NotationOptions) -> NoteSequence:
    performance.validate()
    if (np.diff(performance.notes["onset_sec"]) < 0).any():  # An edit may have reordered them.
        performance = replace(performance, notes=np.sort(performance.notes, order="onset_sec"))
    if options.start or options.end is not None:
        performance = performance.crop(*validate_time_range(options.start, options.end))
    if isinstance(options.beats, str | os.PathLike):  # Saving must not replace that file.
        performance = replace(
            performance, inputs=(*performance.inputs, make_absolute(options.beats))
        )
    return performance.extract_piano(options.tracks)


def _estimate_rhythm(performance: NoteSequence, hints: RhythmHints) -> Rhythm | None:
    """Return None if there are no notes."""
    if not len(performance.notes):
        return None
    return estimate_rhythm(
        performance.notes, performance.pedal, **vars(hints), grid=performance.grid
    )


def _render_pages(notation: Notation, progress: ProgressCallback) -> Iterator[str]:
    from pianotrans.notation.printing.pagination import render_pages

    return render_pages(notation.engraving.measures, notation.layout, progress)


def _encode_musicxml(notation: Notation, _: ProgressCallback) -> bytes:
    return sign_musicxml(encode_musicxml(notation.engraving.measures, notation.layout))


def _encode_pdf(notation: Notation, progress: ProgressCallback) -> bytes:
    from pianotrans.notation.printing.pdf import convert_pages_to_pdf

    return convert_pages_to_pdf(_render_pages(notation, progress), notation.title)


def _encode_svg(notation: Notation, progress: ProgressCallback) -> bytes:
    from pianotrans.notation.printing.rendering import join_pages

    return join_pages(_render_pages(notation, progress))


def _encode_midi(notation: Notation, _: ProgressCallback) -> bytes:
    is_left = notation.engraving.notes["staff"] == LOWER_STAFF
    tracks = {"Right hand": ~is_left, "Left hand": is_left}
    if notation.options.lead_sheet:
        tracks = {"Melody": (is_melody := notation.notes["staff"] > 0), "Accompaniment": ~is_melody}
    notes = notation.performance.notes.copy()
    notes["pitch"] = notation.notes["pitch"]
    title = sanitize_title(notation.title)
    performance = replace(notation.performance, notes=notes, title=title, pitch_range=(0, 127))
    return encode_derived_midi(performance, notation.grid, tracks=tracks)


NOTATION_ENCODERS: dict[str, Callable[[Notation, ProgressCallback], bytes]] = {
    ".musicxml": _encode_musicxml,
    ".mxl": lambda notation, progress: sign_musicxml(
        compress_musicxml(_encode_musicxml(notation, progress))
    ),
    ".pdf": _encode_pdf,
    ".svg": _encode_svg,
    ".beats.csv": lambda notation, _: encode_table_csv(notation.beats),
    ".chords.csv": lambda notation, _: encode_table_csv(notation.chords),
    **dict.fromkeys(MIDI_SUFFIXES, _encode_midi),
}


def bind_encoder(
    suffix: str, notation: Notation, progress: ProgressCallback
) -> Callable[..., bytes]:
    """Return an encoder of `notation` that ignores its arguments."""
    return lambda *_: NOTATION_ENCODERS[suffix](notation, progress)
