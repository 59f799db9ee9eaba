"""Refuses requests from other sites, without the token, too large, or too many at once."""

import secrets
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import URL, Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 1_000_000
MAX_OPEN_REQUESTS = 100
_PUBLIC = ("/", "/page.js", "/page.css", "/health")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token, self._open = app, token, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        if refusal:
            status, detail = refusal
            wait = {"Retry-After": "1"} if status == 503 else None
            await JSONResponse({"detail": detail}, status, wait)(scope, receive, send_with_headers)
            return
        counted = scope["type"] == "http"
        self._open += counted
        try:
            await self._app(scope, receive, send_with_headers)
        finally:
            self._open -= counted

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers, public = Headers(scope=scope), scope["path"] in _PUBLIC
        # A site can point its own name at 127.0.0.1. With a token, that gains it nothing.
        if not self._token and not is_loopback(URL(scope=scope).hostname or ""):
            return 403, "Without a token, this server answers only as localhost or 127.0.0.1."
        origin, site = headers.get("origin"), headers.get("sec-fetch-site")
        # Browsers name the site where they can. Behind a proxy, Origin and Host may differ.
        foreign = (
            site not in ("same-origin", "none")
            if site
            else (origin is not None and urlsplit(origin).netloc != headers.get("host"))
        )
        if foreign and not public:
            return 403, "Another site's page may not use this server."
        given = headers.get("authorization", "").removeprefix("Bearer ").encode()
        if self._token and not public and not secrets.compare_digest(given, self._token.encode()):
            return 401, "Send the token as `Authorization: Bearer TOKEN`."
        if "transfer-encoding" in headers:
            return 411, "Send a Content-Length."
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return 413, f"A request holds at most {MAX_BODY_BYTES:,} bytes."
        if self._open >= MAX_OPEN_REQUESTS and scope["path"] != "/metrics":
            return 503, f"{MAX_OPEN_REQUESTS} requests are waiting already. Try again shortly."
        return None
