"""The HTTP endpoints under `api/`. A piece is named by the query's `id`."""

import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from pianotrans.app.lessons import summarize_takes
from pianotrans.app.library import ConflictError, Piece
from pianotrans.app.playback import get_playback_path
from pianotrans.app.services import Services
from pianotrans.app.transcription import ACTIVATIONS_NAME, describe_notes
from pianotrans.app.uploads import (
    MAX_UPLOAD_BYTES,
    Upload,
    import_uploads,
    replace_score,
    store_score,
)
from pianotrans.runtime.errors import PianotransError, collect_warnings
from pianotrans.runtime.validation import check_range

MAX_JSON_BYTES = 64 << 20
_EXPORT_SUFFIXES = ("pdf", "musicxml", "mid", "json")
_WIDTH_RANGE_MM = 60, 300

ROUTES: list[Route] = []


class Call:
    """A request with its parsed body: a JSON object, or `uploads`."""

    def __init__(self, request: Request, body: dict, uploads: list[Upload]) -> None:
        self.services: Services = request.app.state.services
        self.library, self.query = self.services.library, request.query_params
        self.body, self.uploads = body, uploads

    @property
    def piece(self) -> Piece:
        return self.library.find_piece(self.query.get("id", ""))

    @property
    def width_mm(self) -> float | None:
        if "width" not in self.query:
            return None
        check_range("width", width_mm := self.get_integer("width"), *_WIDTH_RANGE_MM)
        return width_mm

    def get_integer(self, name: str) -> int:
        text = self.query.get(name, "")
        if not (text.isdecimal() and len(text) < 10):
            raise PianotransError(f"{name} must be a whole number, not {text!r}")
        return int(text)

    def get_field(self, name: str, kind: type) -> Any:
        if not isinstance(value := self.body.get(name), kind):
            raise PianotransError(f"{name} must be a {kind.__name__}, not {value!r:.40}")
        return value


_Handler = Callable[[Call], Response | dict | list | None]


def _add_route(method: str, name: str) -> Callable[[_Handler], _Handler]:
    """Register a handler, which runs in a worker thread."""

    def register(handler: _Handler) -> _Handler:
        ROUTES.append(Route(f"/api/{name}", _make_endpoint(handler), methods=[method]))
        return handler

    return register


def _make_endpoint(handler: _Handler) -> Callable[[Request], Awaitable[Response]]:
    async def handle_request(request: Request) -> Response:
        is_form = request.headers.get("content-type", "").startswith("multipart/form-data")
        max_size = MAX_UPLOAD_BYTES if is_form else MAX_JSON_BYTES
        if "transfer-encoding" in request.headers:
            raise HTTPException(411, "the request must state its length")
        if int(request.headers.get("content-length", 0)) > max_size:
            raise HTTPException(413, f"the request is over the limit of {max_size >> 20} MiB")
        body = {} if is_form else _parse_json(await request.body())
        async with request.form() as form:
            files = [x for x in form.getlist("files") if isinstance(x, UploadFile)]
            call = Call(request, body, [Upload(x.filename or "", x.file) for x in files])
            result = await run_in_threadpool(handler, call)
        return result if isinstance(result, Response) else JSONResponse(result)

    return handle_request


def _parse_json(content: bytes) -> dict:
    try:
        return dict(json.loads(content or b"{}"))
    except (ValueError, TypeError, RecursionError):
        raise PianotransError("the request's body is not a JSON object") from None


def _describe_piece(services: Services, piece: Piece) -> dict:
    """Return `PieceSummary` of `page/cards.js`."""
    try:
        state, job = piece.read_state(), services.jobs.get_job(piece)
        return {
            "id": piece.id,
            "title": state["title"],
            "created": state["created"],
            "status": job.status,
            "message": job.message,
            "fraction": job.fraction,
            "hasScore": bool(piece.find_file("score")),
            "takeCount": len(services.library.list_takes(piece)) + (job.status != "empty"),
        }
    except PianotransError as error:
        return {
            "id": piece.id,
            "title": piece.id,
            "created": "",
            "status": "damaged",
            "message": str(error),
        }


@_add_route("GET", "pieces")
def list_pieces(call: Call) -> dict:
    """With an `id`, list that piece and its takes."""
    library = call.library
    pieces = (
        [call.piece, *library.list_takes(call.piece)]
        if "id" in call.query
        else library.list_pieces()
    )
    return {
        "pieces": [_describe_piece(call.services, piece) for piece in pieces],
        "deleted": [_describe_piece(call.services, piece) for piece in library.list_deleted()],
        "directory": str(library.directory).encode(errors="replace").decode(),
        "maxUploadBytes": MAX_UPLOAD_BYTES,
    }


@_add_route("POST", "pieces")
def add_pieces(call: Call) -> dict:
    """With an `id`, the files are that piece's takes or its score."""
    lesson = call.library.find_piece(call.piece.lesson_id) if "id" in call.query else None
    pieces, errors = import_uploads(call.library, call.uploads, lesson)
    for piece in pieces:
        if not piece.find_file("score"):
            call.services.jobs.submit(piece)
    return {"ids": [piece.id for piece in pieces], "errors": errors}


@_add_route("GET", "piece")
def get_piece(call: Call) -> dict:
    piece = call.piece
    has_score = bool(call.library.find_score(piece))
    return describe_notes(piece) | {"state": piece.read_state(), "hasScore": has_score}


@_add_route("DELETE", "piece")
def delete_piece(call: Call) -> None:
    piece = call.piece
    call.services.jobs.cancel(piece.id)
    call.library.delete_piece(piece)


@_add_route("PUT", "title")
def rename_piece(call: Call) -> dict:
    call.library.rename_piece(call.piece, call.get_field("title", str))
    return {"title": call.piece.read_state()["title"]}


@_add_route("POST", "trash")
def restore_piece(call: Call) -> None:
    call.library.restore_piece(call.query.get("id", ""))


@_add_route("DELETE", "trash")
def purge_piece(call: Call) -> None:
    call.library.purge_piece(call.query.get("id", ""))


@_add_route("POST", "transcription")
def start_transcription(call: Call) -> None:
    if call.services.jobs.get_job(call.piece).status in ("stopped", "failed"):
        call.services.jobs.submit(call.piece)


@_add_route("DELETE", "transcription")
def cancel_transcription(call: Call) -> None:
    call.services.jobs.cancel(call.piece.id)


@_add_route("GET", "state")
def get_state(call: Call) -> dict:
    return call.piece.read_state()


@_add_route("PUT", "state")
def store_state(call: Call) -> dict:
    piece, kinds = call.piece, {"edits": list, "settings": dict, "history": dict}
    fields = {name: call.get_field(name, kind) for name, kind in kinds.items()}
    call.services.sheet_music.get_edited(piece, piece.read_state() | fields)  # It validates them.
    return {"revision": call.library.store_edits(piece, call.get_field("revision", int), fields)}


@_add_route("GET", "audio")
def get_audio(call: Call) -> Response:
    return FileResponse(get_playback_path(call.piece), media_type="audio/flac")


@_add_route("GET", "activations")
def get_activations(call: Call) -> Response:
    call.services.jobs.wait_for_job(call.piece)
    path = call.piece.get_derived_path(ACTIVATIONS_NAME)
    return FileResponse(path) if path.is_file() else Response()


@_add_route("GET", "score")
def get_score(call: Call) -> dict:
    return call.services.describe_score(call.piece, call.query.get("view", ""), call.width_mm)


@_add_route("PUT", "score")
def set_printed_score(call: Call) -> None:
    """Without a file, the piece's own sheet music becomes its printed score."""
    lesson = call.library.find_piece(call.piece.lesson_id)
    if call.uploads:
        return store_score(call.library, lesson, call.uploads[0])
    notation = call.services.sheet_music.get_sheet_music(lesson, lesson.read_state()).notation
    with TemporaryDirectory() as directory:
        notation.save(path := Path(directory, "score.musicxml"))
        replace_score(call.library, lesson, path)


@_add_route("GET", "page")
def get_page(call: Call) -> dict:
    view, key = call.query.get("view", ""), call.query.get("key", "")
    start, number = call.get_integer("start"), call.get_integer("number")
    return call.services.render_page(call.piece, view, call.width_mm, key, start, number)


@_add_route("GET", "readings")
def list_readings(call: Call) -> list:
    return call.services.sheet_music.list_readings(call.piece)


@_add_route("GET", "export")
def export_file(call: Call) -> Response:
    """With a `revision`, the file is refused unless that is the stored one."""
    services, piece = call.services, call.piece
    state, view, suffix = piece.read_state(), call.query.get("view"), call.query.get("format")
    if suffix not in _EXPORT_SUFFIXES:
        raise PianotransError(
            f"format must be one of {', '.join(_EXPORT_SUFFIXES)}, not {suffix!r}"
        )
    if "revision" in call.query and call.get_integer("revision") != state["revision"]:
        raise ConflictError("the piece has been edited in another tab")
    result: Any
    if view == "progress":
        if not (alignments := services.lessons.align_takes(piece)[0]):
            raise PianotransError("the piece has no take that fits its score")
        result = summarize_takes(alignments)
    elif suffix == "json":
        result = services.sheet_music.get_edited(piece, state).performance
    elif view == "marks":
        result = services.lessons.get_take(piece, state).alignment
    else:
        result = services.sheet_music.get_sheet_music(piece, state).notation
    with TemporaryDirectory() as directory, collect_warnings() as warnings:
        result.save(path := Path(directory, f"export.{suffix}"))
        headers = {"Pianotrans-Warnings": json.dumps(warnings)}
        return Response(path.read_bytes(), headers=headers, media_type="application/octet-stream")
