"""A piece's sheet music, derived from its notes, edits and settings, and its other readings."""

from pathlib import Path
from typing import NamedTuple

import pianotrans
from pianotrans.api.notation import Notation
from pianotrans.api.performance import Performance
from pianotrans.app.cache import ResultCache, compute_key
from pianotrans.app.edits import EditedPiece, apply_edits
from pianotrans.app.library import Piece
from pianotrans.app.transcription import load_notes
from pianotrans.notation.meter import parse_time_signature
from pianotrans.report.annotations import annotate_notation, find_note_rows, typeset_accidentals
from pianotrans.runtime.errors import collect_warnings, wrap_file_errors

_PREVIEW_SEC, _PREVIEW_WIDTH_MM, _MAX_READING_COUNT = 25, 120, 4


class SheetMusic(NamedTuple):
    edited: EditedPiece
    notation: Notation
    warnings: list[str]


class SheetMusicCache:
    def __init__(self) -> None:
        self._notes, self._readings, self._results = (ResultCache(x) for x in (16, 8, 8))

    def get_edited(self, piece: Piece, state: dict) -> EditedPiece:
        return apply_edits(self._get_notes(piece), state)

    def get_sheet_music(self, piece: Piece, state: dict) -> SheetMusic:
        key = compute_state_key(piece, state)
        return self._results.get_result(key, lambda: self._build_sheet_music(piece, state))

    def list_readings(self, piece: Piece) -> list[dict]:
        """Return the `Reading`s of `page/piece/bars.js`: the automatic one, then the next."""
        key = compute_key("previews", identify_file(piece.notes_path))
        return self._readings.get_result(key, lambda: self._preview_readings(piece))

    def _get_notes(self, piece: Piece) -> Performance:
        return self._notes.get_result(identify_file(piece.notes_path), lambda: load_notes(piece))

    def _get_reading(self, piece: Piece, options: dict) -> tuple[Notation, list[str]]:
        """Notate the unedited notes, which searches for each rhythm hint that `options` lack."""
        key = compute_key(identify_file(piece.notes_path), options)
        title = piece.read_state()["title"]
        return self._readings.get_result(
            key, lambda: _notate(self._get_notes(piece), title=title, **options)
        )

    def _build_sheet_music(self, piece: Piece, state: dict) -> SheetMusic:
        """An edit keeps the metre and the tempo of the unedited notes, which also saves time."""
        edited = self.get_edited(piece, state)
        options = edited.rhythm_options | edited.print_options
        options |= {"beats": edited.downbeats_sec} if edited.downbeats_sec else {}
        if edited.hands:
            notes = edited.performance.notes  # `notate` merges doubled notes, which moves the rows.
            rows = find_note_rows(notes, edited.performance.extract_piano().notes)
            options["hands"] = {rows[x]: hand for x, hand in edited.hands.items() if rows[x] >= 0}
        if not {"time_signature", "tempo"} <= options.keys():
            # One downbeat moves the bar lines. Several also say how long a bar is.
            beats = {"beats": edited.downbeats_sec} if len(edited.downbeats_sec) > 1 else {}
            hints = edited.rhythm_options | beats
            reading, warnings = self._get_reading(piece, hints)
            if options == hints and not state["edits"] and reading.title == state["title"]:
                return SheetMusic(edited, reading, warnings)
            options = reading.hints | options
        return SheetMusic(edited, *_notate(edited.performance, **options))

    def _preview_readings(self, piece: Piece) -> list[dict]:
        best, _ = self._get_reading(piece, {})
        if best.tempo is None:
            return []
        opening = self._get_notes(piece).select(end=best.notes["onset_sec"][0] + _PREVIEW_SEC)
        readings = []
        for hints in [{}, *best.alternatives][:_MAX_READING_COUNT]:
            notation = _notate(opening, **hints)[0] if hints else best
            svg, _ = notation.render_page(width_mm=_PREVIEW_WIDTH_MM, is_first_system=True)
            readings.append({"hints": hints, "label": notation.time_signature, "svg": svg})
        return readings


def describe_sheet_music(sheet_music: SheetMusic) -> dict:
    """Return `ScoreData` of `page/score/source.js`. Its units are the measures."""
    edited, notation, warnings = sheet_music
    notes, note_ids = edited.performance.notes, edited.note_ids
    rows = find_note_rows(notes, notation.performance.notes)
    written = notation.notes[["onset_sec", "bar", "staff"]].tolist()
    measures, hands = notation.engraving.measures, (notation.engraving.notes["staff"] + 1).tolist()
    units = {measure.number: index for index, measure in enumerate(measures)}
    pairs = [(note_id, row) for note_id, row in zip(note_ids, rows, strict=True) if row >= 0]
    return {
        "annotations": index_by_note_id(annotate_notation(notation, notes).describe(), note_ids),
        "anchors": [
            [f"n{row}", note_id, written[row][0], units.get(written[row][1], 0)]
            for note_id, row in pairs
            if written[row][2]  # A lead sheet leaves out the accompaniment.
        ],
        "unitCount": len(measures),
        "summary": typeset_accidentals(notation.summary()),
        "warnings": warnings,
        "hands": {note_id: hands[row] for note_id, row in pairs},
        "reading": {
            "time_signature": notation.time_signature,
            "tempo": notation.tempo,
            "key": typeset_accidentals(notation.key_signature),
            "upbeat_beats": notation.upbeat_beats,
            "beatCount": parse_time_signature(notation.time_signature).beat_count,
        },
    }


def index_by_note_id(annotations: dict, note_ids: list[int]) -> dict:
    """Convert the lists that have an element for each note to objects."""
    return annotations | {
        key: dict(zip(note_ids, annotations[key], strict=True)) for key in ("names", "locations")
    }


def compute_state_key(piece: Piece, state: dict) -> str:
    """Return a hash of everything from which a piece's score derives."""
    fields = state["title"], state["edits"], state["settings"]
    return compute_key(identify_file(piece.notes_path), *fields)


def identify_file(path: Path) -> str:
    with wrap_file_errors(path.name, "cannot be read"):
        status = path.stat()
    return f"{path} {status.st_size} {status.st_mtime_ns}"


def _notate(performance: Performance, **options: object) -> tuple[Notation, list[str]]:
    with collect_warnings() as warnings:
        return pianotrans.notate(performance, **options), warnings  # type: ignore[arg-type]
