"""The server, which listens on the loopback interface only."""

import secrets
import socket
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute

from pianotrans.app import pages, routes
from pianotrans.app.access import TokenMiddleware
from pianotrans.app.library import ConflictError, Library, MissingPieceError
from pianotrans.app.recording import record_performance
from pianotrans.app.services import Services
from pianotrans.runtime.errors import PianotransError, wrap_file_errors

HOST = "127.0.0.1"
_STATUS_CODES: dict[type, int] = {MissingPieceError: 404, ConflictError: 409}
_SHUTDOWN_TIMEOUT_SEC = 2


def build_application(library: Library, token: str, stop: Callable[[], None]) -> Starlette:
    """`stop` is called when the user quits from the page."""

    @asynccontextmanager
    async def run_services(application: Starlette) -> AsyncIterator[None]:
        application.state.services = Services(library)
        yield
        application.state.services.jobs.close()

    def quit_server(_: Request) -> Response:
        stop()
        return JSONResponse(None)

    all_routes = [
        *routes.ROUTES,
        Route("/api/quit", quit_server, methods=["POST"]),
        WebSocketRoute("/api/recording", record_performance),
        *pages.ROUTES,
    ]
    return Starlette(
        routes=[Mount(f"/{token}", routes=all_routes)],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"]),
            Middleware(TokenMiddleware, token=token),
        ],
        exception_handlers=dict.fromkeys(
            [PianotransError, HTTPException, ClientDisconnect], _describe_error
        ),
        lifespan=run_services,
    )


def run_server(directory: Path, port: int, announce: Callable[[str], None]) -> None:
    """Serve until an interrupt or Quit. `announce` gets the start address. Port 0 is a free one."""
    token = secrets.token_urlsafe(18)

    def stop_server() -> None:
        server.should_exit = True

    config = uvicorn.Config(
        build_application(Library(directory), token, stop_server),
        log_config=None,  # The default needs a console, which a shortcut may not have.
        log_level="warning",
        ws="websockets-sansio",
        ws_per_message_deflate=False,  # Audio does not compress.
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SEC,
    )
    server = uvicorn.Server(config)
    with wrap_file_errors(f"port {port}", "cannot be used"):
        listener = socket.create_server((HOST, port))
    with listener, suppress(KeyboardInterrupt):
        announce(f"http://{HOST}:{listener.getsockname()[1]}/?token={token}")
        # The first score then does not wait for this import.
        rendering = "pianotrans.notation.printing.rendering"
        threading.Thread(target=import_module, args=[rendering]).start()
        server.run([listener])


def _describe_error(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    message = str(error).encode(errors="replace").decode()
    return JSONResponse({"error": message}, _STATUS_CODES.get(type(error), 400))
