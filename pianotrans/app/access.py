"""Refusal of requests that lack the token, or that come from another origin."""

import secrets

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_REFUSAL = "Open the address that `pianotrans app` printed. It changes with each start.\n"
_RESPONSE_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class TokenMiddleware:
    """`/?token=TOKEN` redirects to `/TOKEN/`, under which everything is served.

    A cookie would not do, since browsers send it to every other port of this machine.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        app = self._app if scope["type"] == "lifespan" else self._select_app(scope)
        await app(scope, receive, send_with_headers)

    def _select_app(self, scope: Scope) -> ASGIApp:
        headers, is_http = Headers(scope=scope), scope["type"] == "http"
        own_origin = f"http://{headers.get('host')}"
        if headers.get("origin", own_origin) == own_origin:
            if self._is_token(scope["path"].lstrip("/").partition("/")[0]):
                return self._app
            if is_http and self._is_token(QueryParams(scope["query_string"]).get("token", "")):
                return RedirectResponse(f"/{self._token}/", 303)
        return PlainTextResponse(_REFUSAL, 403) if is_http else WebSocketClose()

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), self._token.encode())
