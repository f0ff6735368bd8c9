"""The app's HTML documents, and the modules and styles that they load."""

import json
import secrets
from pathlib import Path
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from pianotrans.app.library import MissingPieceError
from pianotrans.app.services import Services
from pianotrans.report.template import PAGE_DIRECTORY, fill_template

APP_DIRECTORY = Path(__file__).with_name("page")
_IMPORT_MAP = {"imports": {"app/": "./app/", "page/": "./page/", "page/host/": "./app/host/"}}
_POLICY = (
    "default-src 'self'; script-src 'self' 'nonce-{}'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; font-src data:; media-src 'self' blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'"
)


class _StaticModules(StaticFiles):
    def file_response(self, full_path, *arguments, **options) -> Response:  # type: ignore[no-untyped-def]
        response = super().file_response(full_path, *arguments, **options)
        if str(full_path).endswith(".js"):  # The Windows registry may call it plain text.
            response.headers["content-type"] = "text/javascript; charset=utf-8"
        return response


def _render_document(name: str) -> Response:
    """No stored text is inserted here. The scripts fetch it, and set it as text."""

    def read_file(stem: str) -> str:
        return (APP_DIRECTORY / f"{stem}.html").read_text("utf-8")

    nonce = secrets.token_hex(16)
    parts = {"tips": read_file("piece/tips"), "note_actions": read_file("piece/note-actions")}
    values = {"name": name, "nonce": nonce, "import_map": json.dumps(_IMPORT_MAP)}
    body = fill_template(read_file(name), parts)
    document = fill_template(read_file("document"), values | {"body": body})
    return HTMLResponse(document, headers={"Content-Security-Policy": _POLICY.format(nonce)})


def _show_library(_: Request) -> Response:
    return _render_document("library")


def _show_page(request: Request) -> Response:
    """A piece that has no notes yet redirects to the list that shows its progress."""
    services: Services = request.app.state.services
    name = request.url.path.rpartition("/")[2]
    if name != "record" or "id" in request.query_params:
        try:
            piece = services.library.find_piece(request.query_params.get("id", ""))
        except MissingPieceError:
            return RedirectResponse("./", 303)
        if name == "piece" and services.jobs.get_job(piece).status != "ready":
            is_lesson = piece.id != piece.lesson_id or piece.find_file("score")
            query = {"id": piece.lesson_id} if is_lesson else {}
            target = f"{'lesson' if is_lesson else './'}?{urlencode(query | {'open': piece.id})}"
            return RedirectResponse(target, 303)
    return _render_document(name)


ROUTES: list[BaseRoute] = [
    Route("/", _show_library),
    *(Route(f"/{name}", _show_page) for name in ("piece", "lesson", "record")),
    Mount("/page", _StaticModules(directory=PAGE_DIRECTORY)),
    Mount("/app", _StaticModules(directory=APP_DIRECTORY)),
]
