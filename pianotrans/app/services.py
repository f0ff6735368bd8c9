"""The state of one server: its library, its jobs, and the scores that its pages are showing."""

from collections.abc import Callable
from typing import NamedTuple

from pianotrans.app.cache import ResultCache, compute_key
from pianotrans.app.jobs import JobQueue
from pianotrans.app.lessons import (
    LessonCache,
    describe_progress,
    describe_take,
    find_note_pages,
    render_lesson_pages,
)
from pianotrans.app.library import ConflictError, Library, Piece
from pianotrans.app.sheet_music import SheetMusicCache, compute_state_key, describe_sheet_music
from pianotrans.runtime.errors import PianotransError, collect_warnings

# Called with the first unit and the page's number. It returns the SVG and its count of units.
_PageRenderer = Callable[[int, int], tuple[str, int]]


class _OpenScore(NamedTuple):
    data: dict
    render_page: _PageRenderer


class Services:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.sheet_music = SheetMusicCache()
        self.lessons = LessonCache(library, self.sheet_music)
        self.jobs = JobQueue(library, self._prepare_score)
        self._open_scores, self._pages = ResultCache(8), ResultCache(64)

    def describe_score(self, piece: Piece, view: str, width_mm: float | None) -> dict:
        """Return `ScoreData` of `page/score/source.js`.

        Args:
            view: "notation" is the sheet music of the notes. The others are the printed score:
                "marks" with this take's mistakes, "progress" with those of all takes, or "plain".
            width_mm: Of a page that is reflowed for a narrow screen.
        """
        state = piece.read_state()
        key, build = self._plan_score(piece, state, view, width_mm)
        data = self._open_scores.get_result(key, build).data
        return data | {"key": key, "revision": state["revision"]}

    def render_page(
        self, piece: Piece, view: str, width_mm: float | None, key: str, start: int, number: int
    ) -> dict:
        """Return the page that starts at the unit `start` of the score that has `key`."""
        current_key, build = self._plan_score(piece, piece.read_state(), view, width_mm)
        if key != current_key:
            raise ConflictError("the score has changed")
        score = self._open_scores.get_result(key, build)
        if not 0 <= start < score.data["unitCount"]:
            raise PianotransError(f"start must be under {score.data['unitCount']}, not {start}")
        with collect_warnings():
            svg, unit_count = self._pages.get_result(
                f"{key} {start} {number}", lambda: score.render_page(start, number)
            )
        return {"svg": svg, "stop": start + unit_count}

    def _plan_score(
        self, piece: Piece, state: dict, view: str, width_mm: float | None
    ) -> tuple[str, Callable[[], _OpenScore]]:
        """Return a hash of the score's inputs, and the function that builds it."""
        if view == "notation":
            inputs = [compute_state_key(piece, state)]
        elif view in ("marks", "progress", "plain"):
            takes = {"marks": [piece], "progress": [piece, *self.library.list_takes(piece)]}
            inputs = [self.lessons.compute_score_key(piece)]
            inputs += [_identify_take(take) for take in takes.get(view, [])]
        else:
            raise PianotransError(f"view must be notation, marks, progress or plain, not {view!r}")
        build = self._build_sheet_music if view == "notation" else self._build_printed_score
        return compute_key(view, width_mm, inputs), lambda: build(piece, state, view, width_mm)

    def _build_sheet_music(
        self, piece: Piece, state: dict, _: str, width_mm: float | None
    ) -> _OpenScore:
        sheet_music = self.sheet_music.get_sheet_music(piece, state)
        return _OpenScore(
            describe_sheet_music(sheet_music),
            lambda start, number: sheet_music.notation.render_page(
                start, page_number=number, width_mm=width_mm
            ),
        )

    def _build_printed_score(
        self, piece: Piece, state: dict, view: str, width_mm: float | None
    ) -> _OpenScore:
        with collect_warnings():
            if view == "marks":
                take = self.lessons.get_take(piece, state)
                pages = take.alignment.render_pages(width_mm=width_mm)
                data = describe_take(take, pages)
            else:
                alignments, errors = (
                    self.lessons.align_takes(piece) if view == "progress" else ({}, {})
                )
                pages = render_lesson_pages(self.lessons.get_score(piece), alignments, width_mm)
                data = {"unitCount": len(pages), "notePages": find_note_pages(pages)}
                data["progress"] = describe_progress(alignments) | {"errors": errors}
        return _OpenScore(data, lambda start, _: (pages[start], 1))

    def _prepare_score(self, piece: Piece) -> None:
        if not self.library.find_score(piece):
            self.sheet_music.get_sheet_music(piece, piece.read_state())


def _identify_take(piece: Piece) -> str:
    try:
        return compute_state_key(piece, piece.read_state())
    except PianotransError:  # It has no notes yet, or is damaged.
        return piece.id
