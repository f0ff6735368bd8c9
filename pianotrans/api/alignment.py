"""The `align` entry point and its result class."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.bar_reports import make_worst_bar_table, report_bars, summarize_mistakes
from pianotrans.alignment.locations import count_passes
from pianotrans.alignment.mistake_text import format_mistake_counts, format_part_and_shift
from pianotrans.alignment.mistakes import Mistakes, find_mistakes
from pianotrans.alignment.note_alignment import NoteAlignment
from pianotrans.alignment.parts import name_selected_parts
from pianotrans.alignment.pitch_shifts import MAX_TRANSPOSITION
from pianotrans.alignment.progress import MarkedTake
from pianotrans.alignment.pulse import Pulse, estimate_pulse
from pianotrans.alignment.search import AlignmentHints, align_notes
from pianotrans.alignment.tempo_text import summarize_tempo
from pianotrans.alignment.timing import Timing
from pianotrans.analysis import expression
from pianotrans.api.performance import NoteSource, Performance, has_notes, load
from pianotrans.api.saving import encode_derived_midi, save_by_suffix
from pianotrans.api.transcription import transcribe
from pianotrans.audio.sources import Source
from pianotrans.formats.loading import MIDI_SUFFIXES
from pianotrans.formats.match import encode_match
from pianotrans.formats.musicxml import read_musicxml_text
from pianotrans.formats.score import load_score
from pianotrans.formats.tables import encode_table_csv
from pianotrans.music.notes import Notes
from pianotrans.music.score import Score
from pianotrans.music.spelling import Key
from pianotrans.music.tracks import TrackSelection, parse_track_numbers
from pianotrans.outputs.writing import PathLike
from pianotrans.pipeline.options import Options
from pianotrans.pipeline.score_guidance import align_candidates
from pianotrans.plots import render_figure_html, save_figure
from pianotrans.runtime.errors import PianotransError
from pianotrans.runtime.validation import check_range

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PerformanceInput: TypeAlias = "NoteSource | Source"


@dataclass(frozen=True, eq=False, repr=False)
class Alignment:
    """The result of `align`. Its tables are structured arrays, with NaN for unplayed notes."""

    performance: Performance
    pairing: NoteAlignment

    @property
    def score(self) -> Score:
        """The score, with only the notes of the parts that are due."""
        return self.pairing.score

    @property
    def part(self) -> str | None:
        """The name of the pianist's part, or None if all parts of the score are due."""
        return name_selected_parts(self.score)

    @property
    def transposition(self) -> int:
        """The semitones by which the performance lies above the score."""
        return self.pairing.transposition

    @cached_property
    def notes(self) -> NDArray[np.void]:
        """One row for each score note, and another for each repeat of it."""
        return expression.make_note_table(
            self.score, self.pairing, self.performance.notes, self._timing
        )

    @cached_property
    def beats(self) -> NDArray[np.void]:
        """bar, pass, beat and time_sec."""
        return expression.make_beat_table(self.pairing, self._timing.tempo_map)

    @cached_property
    def bars(self) -> NDArray[np.void]:
        """bar, pass, start_sec, tempo_bpm, and the dynamics, articulation and pedalling."""
        return expression.make_bar_table(
            self.pairing, self.notes, self._timing, self.performance.pedal
        )

    @property
    def missed(self) -> NDArray[np.void]:
        """The rows of `notes` that were expected, and not played."""
        return self.notes[self.notes["status"] == "missed"]

    @property
    def extra(self) -> Notes:
        """Played notes that are neither in the score nor part of its ornaments."""
        matches = self.pairing.matches
        expected = np.r_[matches[matches >= 0], self.pairing.ornament_indices]
        return np.delete(self.performance.notes, expected)

    @property
    def mistakes(self) -> NDArray[np.void]:
        """One row for each wrong, missed or extra note, wrong rhythm, stop and restart."""
        return self.indexed_mistakes.table

    @cached_property
    def indexed_mistakes(self) -> Mistakes:
        notes, is_transcribed = self.performance.notes, self.performance.is_transcription
        return find_mistakes(self.pairing, notes, self._timing, self._pulse, is_transcribed)

    @cached_property
    def marked_take(self) -> MarkedTake:
        reports = report_bars(self.pairing, self.indexed_mistakes, self._timing.tempo_map)
        return MarkedTake(self.pairing, self.indexed_mistakes, reports)

    @property
    def worst_bars(self) -> NDArray[np.void]:
        """One row for each bar with a mistake, the worst first, with the time of its worst pass."""
        return make_worst_bar_table(self.marked_take.bar_reports, self.mistakes)

    def summarize_mistakes(self) -> str:
        """Return the number of mistakes of each type, then a line for each of the worst bars."""
        return summarize_mistakes(*self.marked_take)

    def summarize_tempo(self) -> str:
        """Return one line with the tempo taken, and the bars in which it sagged or rushed."""
        return summarize_tempo(self.pairing, self._pulse, self.mistakes)

    def render_pages(self, width_mm: float | None = None) -> list[str]:
        """Return the pages of the MusicXML score as SVG, marked. By default they are A4."""
        from pianotrans.alignment.marked_score import render_mistake_pages

        musicxml = read_musicxml_text(check_markable_score(self.score.path))
        captions = [
            format_mistake_counts(self.mistakes) + format_part_and_shift(self.pairing),
            self.summarize_tempo(),
        ]
        return list(
            render_mistake_pages(musicxml, self.marked_take, self._title, captions, width_mm)
        )

    @property
    def inputs(self) -> tuple[str, ...]:
        return (*self.performance.inputs, *filter(None, [self.score.path]))

    @cached_property
    def _timing(self) -> Timing:
        return self.pairing.measure_timing(self.performance.notes)

    @cached_property
    def _pulse(self) -> Pulse:
        return estimate_pulse(self.pairing, self.performance.notes, self._timing)

    @property
    def _title(self) -> str:
        return ": ".join(filter(None, dict.fromkeys([self.score.title, self.performance.title])))

    def save(self, *paths: PathLike) -> None:
        """Write .csv, .bars.csv, .beats.csv, .extra.csv, .mistakes.csv, .pdf, .match or .mid."""
        self.performance.validate()
        save_by_suffix(paths, self.inputs, ALIGNMENT_ENCODERS, self)

    def plot(self, path: PathLike | None = None) -> "Figure":
        """Plot tempo, dynamics, articulation, asynchrony and pedalling by bar."""
        from pianotrans.plots.expression import draw_expression

        bars = {self.performance.title: self.bars}
        return save_figure(lambda: draw_expression(self.score.title, bars), path, self.inputs)

    def summary(self) -> str:
        played = np.count_nonzero(self.pairing.matches >= 0)
        counts = f"{played} notes matched, {len(self.missed)} missed, {len(self.extra)} extra"
        return f"{counts}, in {len(self.bars)} bars{format_part_and_shift(self.pairing)}"

    def __repr__(self) -> str:
        return f"<Alignment {self.performance.title!r}: {self.summary()}>"

    def _repr_html_(self) -> str:
        heading = f"{self.performance.title}: {self.summary()}"
        text = "\n".join([heading, self.summarize_tempo(), self.summarize_mistakes()])
        return render_figure_html(text, self.plot())

    def _encode_match(self) -> bytes:
        score_notes, bars, row_indices, *_ = self.pairing.timeline
        pass_numbers, score_notes = count_passes(row_indices), score_notes.copy()
        if pass_numbers.max() > 1:  # The ids that partitura gives to an unfolded score.
            score_notes["id"] = [
                f"{name}-{n}" for name, n in zip(score_notes["id"], pass_numbers, strict=True)
            ]
        return encode_match(self.score, self.performance, bars, score_notes, self.pairing.matches)

    def _encode_midi(self) -> bytes:
        tempo_map, key = self._timing.tempo_map, self.score.get_key(0)
        if self.transposition % 12:
            tonic = 7 * key.fifths + 9 * key.is_minor
            key = Key.from_tonic(tonic + self.transposition, key.is_minor)
        grid = expression.make_metric_grid(self.pairing.timeline.bars, tempo_map, key)
        staves = self.pairing.assign_staves(self.performance.notes, tempo_map)
        numbers = np.unique(self.score.notes["staff"]).tolist()
        names = (
            ["Right hand", "Left hand"] if len(numbers) == 2 else [f"Staff {n}" for n in numbers]
        )
        tracks = {name: staves == number for name, number in zip(names, numbers, strict=True)}
        return encode_derived_midi(
            self.performance, grid, tracks=tracks if len(tracks) > 1 else None
        )


ALIGNMENT_ENCODERS: dict[str, Callable[[Alignment], bytes]] = {
    ".bars.csv": lambda alignment: encode_table_csv(alignment.bars),
    ".beats.csv": lambda alignment: encode_table_csv(alignment.beats),
    ".extra.csv": lambda alignment: encode_table_csv(alignment.extra),
    ".mistakes.csv": lambda alignment: encode_table_csv(alignment.mistakes),
    ".csv": lambda alignment: encode_table_csv(alignment.notes),
    ".pdf": lambda alignment: encode_pages(alignment.render_pages(), alignment._title),
    ".match": Alignment._encode_match,
    **dict.fromkeys(MIDI_SUFFIXES, Alignment._encode_midi),
}


def encode_pages(pages: list[str], title: str) -> bytes:
    from pianotrans.notation.printing.pdf import convert_pages_to_pdf

    return convert_pages_to_pdf(pages, title)


def check_markable_score(path: PathLike | None) -> PathLike:
    """Return `path`, or raise unless it is a MusicXML file, as the marked PDF requires."""
    if path is None or os.fspath(path).lower().endswith(MIDI_SUFFIXES):
        raise PianotransError(
            f"{path or 'score'}: a marked PDF requires a MusicXML score; "
            "`pianotrans notate score.mid -o score.musicxml` makes one from MIDI"
        )
    return path


def align(
    performance: PerformanceInput,
    score: Score | PathLike,
    *,
    part: str | None = None,
    transpose: int | None = None,
    tracks: TrackSelection = None,
    **options: Any,
) -> Alignment:
    """Pair the notes of a performance with those of a MusicXML or MIDI score.

    Args:
        performance: Anything that `load` or `transcribe` takes. In a recording, a note too
            soft to be transcribed is still found where the score expects it.
        part: The name or number of the pianist's part. By default it is detected.
        transpose: The semitones by which the performance lies above the score. By default it is
            detected.
        tracks: The piano's tracks in a MIDI score that has several, or else in the performance.
        options: As for `transcribe`. With notes, only `start` and `end` apply.
    """
    score = score if isinstance(score, Score) else load_score(score)
    has_tracks = part is None and len({x.track for x in score.parts}) > 1
    hints = AlignmentHints(
        part, parse_track_numbers(tracks) if has_tracks else None, _check_transpose(transpose)
    )
    is_path = isinstance(performance, str | os.PathLike)
    played = prepare_performance(performance, options, None if has_tracks else tracks)
    source = None if has_notes(performance) else played.source_recording
    name = os.fspath(performance) if is_path else played.title or "the performance"  # type: ignore[arg-type]
    if source is None:
        is_accepted = np.ones(len(played.notes), bool)
        return Alignment(played, align_notes(score, played.notes, is_accepted, name, hints))
    time_range = played.start_sec, played.end_sec
    notes, pairing = align_candidates(source.analysis, score, *time_range, name, hints)
    played = replace(played, notes=notes).mark_unedited(played.get_recording_id())
    return Alignment(played, pairing)


def _check_transpose(transpose: int | None) -> int | None:
    if transpose is None:
        return None
    check_range("transpose", transpose, -MAX_TRANSPOSITION, MAX_TRANSPOSITION)
    if transpose != int(transpose):
        raise PianotransError(f"transpose must be a whole number of semitones, not {transpose}")
    return int(transpose)


def prepare_performance(
    source: PerformanceInput, options: dict[str, Any], tracks: TrackSelection
) -> Performance:
    """Transcribe a recording, or load notes and apply the `start` and `end` of `options`."""
    if not has_notes(source):
        if tracks is not None:
            raise PianotransError(
                "tracks is given, but neither the score nor the recording has MIDI tracks"
            )
        return transcribe(source, **options)  # type: ignore[arg-type]
    parsed = Options(**{k: v for k, v in options.items() if k not in ("progress", "threads")})
    return load(source).extract_piano(tracks).select(parsed.start, parsed.end)
