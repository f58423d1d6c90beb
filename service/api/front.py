"""What every request passes before it is routed, and what every answer gets."""

import ipaddress
import time
from urllib.parse import unquote, urlsplit

from starlette.convertors import Convertor, register_url_convertor
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crowdtally.service.config import Config
from crowdtally.service.metrics import REQUEST_SECONDS, REQUESTS

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_METHODS = (*_SAFE_METHODS, "POST", "PUT", "PATCH", "DELETE")
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class _IdConvertor(Convertor[str]):
    """`{name:id}` in a route is any id. Routes match the path as sent, so an encoded slash divides nothing."""

    regex = ".+"

    def convert(self, value: str) -> str:
        return unquote(value)


register_url_convertor("id", _IdConvertor())


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


class Front:
    """Refuses what another site's page could make a browser send, adds security headers, and counts requests.

    A request that carries a token cannot be forged that way, and is left to the token check.
    """

    def __init__(self, app: ASGIApp, config: Config) -> None:
        self._app = app
        self._allowed_hosts = {host.lower() for host in config.allowed_hosts}
        self._checks_host = is_loopback(config.host) or bool(config.allowed_hosts)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = time.perf_counter()
        scope["path"] = scope["raw_path"].decode(errors="replace")

        async def finish(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
                route = scope.get("crowdtally.route", "other")
                method = scope["method"] if scope["method"] in _METHODS else "other"
                REQUESTS.labels(method, route, message["status"]).inc()
                REQUEST_SECONDS.labels(route).observe(time.perf_counter() - started)
            await send(message)

        refusal = self._refusal(scope["method"], Headers(scope=scope))
        await (JSONResponse({"detail": refusal}, 403) if refusal else self._app)(scope, receive, finish)

    def _refusal(self, method: str, headers: Headers) -> str | None:
        host = headers.get("host", "")
        try:
            name = urlsplit(f"//{host}").hostname or ""
            origin = urlsplit(headers.get("origin", f"//{host}")).netloc
        except ValueError:
            return "the Host or Origin header is malformed"
        if self._checks_host and not is_loopback(name) and name not in self._allowed_hosts:
            return "this Host is not served; to serve it, add it to `allowed_hosts`"
        if method in _SAFE_METHODS or "authorization" in headers:
            return None
        site = headers.get("sec-fetch-site")
        foreign = origin != host if site is None else site not in ("same-origin", "none")
        return "a page of another site may not write here" if foreign else None
