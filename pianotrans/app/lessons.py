"""A piece's takes against its printed score: the mistakes of one, and the progress over all."""

import math
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import pianotrans
from pianotrans.alignment.marked_score import mark_musicxml
from pianotrans.api.alignment import Alignment, check_markable_score
from pianotrans.api.comparison import PerformanceComparison
from pianotrans.app.cache import ResultCache, compute_key
from pianotrans.app.library import Library, Piece
from pianotrans.app.sheet_music import (
    SheetMusicCache,
    compute_state_key,
    identify_file,
    index_by_note_id,
)
from pianotrans.formats.musicxml import read_musicxml_text
from pianotrans.music.score import Score
from pianotrans.notation.printing.rendering import render_musicxml
from pianotrans.report.annotations import (
    annotate_alignment,
    find_note_rows,
    format_location,
    typeset_accidentals,
)
from pianotrans.runtime.errors import PianotransError, collect_warnings

_ID_PATTERN = re.compile(r'<g id="([^"]*)"')


class AlignedTake(NamedTuple):
    """`note_ids` has the page's id of each note of `alignment.performance`."""

    alignment: Alignment
    note_ids: list[int]


class LessonCache:
    def __init__(self, library: Library, sheet_music: SheetMusicCache) -> None:
        self._library, self._sheet_music = library, sheet_music
        self._scores, self._takes = ResultCache(4), ResultCache(64)

    def get_score(self, piece: Piece) -> Score:
        if not (path := self._library.find_score(piece)):
            raise PianotransError("the piece has no printed score")
        with collect_warnings():
            score = self._scores.get_result(
                identify_file(path), lambda: pianotrans.load_score(path)
            )
        return replace(score, title=self._library.find_piece(piece.lesson_id).read_state()["title"])

    def get_take(self, piece: Piece, state: dict) -> AlignedTake:
        score = self.get_score(piece)

        def align_take() -> AlignedTake:
            edited = self._sheet_music.get_edited(piece, state)
            with collect_warnings():
                alignment = pianotrans.align(edited.performance, score)
            rows = find_note_rows(alignment.performance.notes, edited.performance.notes)
            return AlignedTake(alignment, [edited.note_ids[row] for row in rows])

        key = compute_key(self.compute_score_key(piece), compute_state_key(piece, state))
        return self._takes.get_result(key, align_take)

    def compute_score_key(self, piece: Piece) -> str:
        path, lesson = self._library.find_score(piece), self._library.find_piece(piece.lesson_id)
        return compute_key(path and identify_file(path), lesson.read_state()["title"])

    def align_takes(self, lesson: Piece) -> tuple[dict[str, Alignment], dict[str, str]]:
        """Return the alignments by id, oldest first, and the error of each take that has none."""
        alignments, errors, states = {}, {}, {}
        for piece in [lesson, *self._library.list_takes(lesson)]:
            try:
                if piece.find_file("notes"):
                    states[piece] = piece.read_state()
            except PianotransError as error:
                errors[piece.id] = str(error)
        for piece in sorted(states, key=lambda piece: states[piece]["created"]):
            try:
                alignments[piece.id] = self.get_take(piece, states[piece]).alignment
            except PianotransError as error:
                errors[piece.id] = str(error)
        return alignments, errors


def render_lesson_pages(
    score: Score, alignments: dict[str, Alignment], width_mm: float | None
) -> list[str]:
    """Return the plain score, the marks of the only take, or the progress over several."""
    if not alignments:
        musicxml = mark_musicxml(read_musicxml_text(check_markable_score(score.path)), [])
        return list(render_musicxml(musicxml, score.title, width_mm=width_mm))
    return summarize_takes(alignments).render_pages(width_mm=width_mm)


def summarize_takes(alignments: dict[str, Alignment]) -> Alignment | PerformanceComparison:
    first, *others = alignments.values()
    return PerformanceComparison(alignments) if others else first


def find_note_pages(pages: list[str]) -> dict[str, int]:
    """Return the index of the page of each SVG id."""
    return {name: index for index, svg in enumerate(pages) for name in _ID_PATTERN.findall(svg)}


def describe_take(take: AlignedTake, pages: list[str]) -> dict:
    """Return `ScoreData` of `page/score/source.js`. Its units are the pages."""
    alignment, note_ids = take
    annotations = index_by_note_id(annotate_alignment(alignment).describe(), note_ids)
    for mistake in annotations["mistakes"]:
        if mistake["noteId"] is not None:
            mistake["noteId"] = note_ids[mistake["noteId"]]
    pairing, note_pages = alignment.pairing, find_note_pages(pages)
    played = np.maximum(pairing.matches, pairing.substitutions).tolist()
    onsets_sec = alignment.performance.notes["onset_sec"].tolist()
    anchors = [
        [name, note_ids[index], onsets_sec[index], note_pages[name]]
        for name, index in zip(pairing.timeline.notes["id"].tolist(), played, strict=True)
        if index >= 0 and name in note_pages
    ]
    return {
        "annotations": annotations,
        "anchors": sorted(anchors, key=lambda anchor: anchor[2]),
        "unitCount": len(pages),
        "summary": alignment.summarize_tempo(),
        "warnings": [],
        "worstBar": _describe_worst_bar(alignment),
    }


def describe_progress(alignments: dict[str, Alignment]) -> dict:
    """Return `ProgressData` of `page/lesson.js`."""
    if not alignments:
        return {"takes": [], "bars": []}
    bars: dict[tuple, dict] = {}
    for row in PerformanceComparison(alignments).progress:
        fields = {"number": int(row["bar"]), "status": str(row["status"]), "cells": []}
        count = float(row["mistake_count"])
        bars.setdefault((row["movement"], row["bar"]), fields)["cells"].append(
            None if math.isnan(count) else _describe_bar(row) | {"count": int(count)}
        )
    takes = [
        {
            "id": piece_id,
            "summary": annotate_alignment(alignment).mistake_summary,
            "count": int(np.count_nonzero(alignment.mistakes["is_confident"])),
            "worstBar": _describe_worst_bar(alignment),
        }
        for piece_id, alignment in alignments.items()
    ]
    return {"takes": takes, "bars": list(bars.values())}


def _describe_worst_bar(alignment: Alignment) -> dict | None:
    return next(map(_describe_bar, alignment.worst_bars), None)


def _describe_bar(row: np.void) -> dict:
    return {
        "label": format_location(int(row["bar"]), int(row["pass"])),
        "startSec": float(row["start_sec"]),
        "description": typeset_accidentals(str(row["description"])),
    }
