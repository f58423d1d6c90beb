"""Serving an ASGI app beside the other roles."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from crowdtally.service.errors import InputError

_LOOKS = 4
"""How often a connection is looked at within the timeout."""
_SLOWEST_BYTES_A_SECOND = 1000


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The process handles signals, for all its roles."""
        yield


class _Impatient(HttpToolsProtocol):
    """Hangs up on a client that stops in the middle of a request, drips it, or does not take its answer."""

    timeout: ClassVar[float]

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._credit = self.timeout
        """Seconds that the client may still keep us waiting for its request. Bytes earn them back."""
        self._unsent = self._stuck_looks = 0
        self._timer = self.loop.call_later(self.timeout / _LOOKS, self._look)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._credit = min(self.timeout, self._credit + len(data) / _SLOWEST_BYTES_A_SECOND)
        super().data_received(data)

    def on_response_complete(self) -> None:
        self._credit = self.timeout
        super().on_response_complete()

    def resume_writing(self) -> None:
        self._stuck_looks = 0
        super().resume_writing()

    def _look(self) -> None:
        unsent = self.transport.get_write_buffer_size()
        self._stuck_looks = self._stuck_looks + 1 if 0 < self._unsent <= unsent else 0
        self._unsent = unsent
        awaited = self.cycle is None or self.cycle.response_complete or self.cycle.more_body
        if awaited and not unsent and not self.flow.read_paused:
            self._credit -= self.timeout / _LOOKS
        if self._credit < 0 or self._stuck_looks >= _LOOKS:
            self.transport.abort()
        else:
            self._timer = self.loop.call_later(self.timeout / _LOOKS, self._look)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise InputError(f"cannot listen on {host}:{port}: {cause}; choose another --port or --host") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def serve_http(app: FastAPI, listener: socket.socket, stopping: asyncio.Event, timeout: float) -> None:
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        lifespan="off",
        http=type("Protocol", (_Impatient,), {"timeout": timeout}),
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=3,
    )
    server = _Server(config)
    waiting = asyncio.ensure_future(stopping.wait())
    waiting.add_done_callback(lambda _: setattr(server, "should_exit", True))
    try:
        await server.serve([listener])
    finally:
        waiting.cancel()
