"""A project's results and alerts, followed through lost connections."""

import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from typing import Any, Self

import msgspec

from crowdtally.service.client.calls import BrokenOffError, Calls
from crowdtally.service.errors import ServiceError

_RECONNECT_SECONDS = 0.5


class Stream:
    """An endless iterator of output events, which misses none and repeats none when it has to reconnect.

    `cursor` is the place just after the last event that it gave. Keep it, and pass it as `after` to go on from there.
    """

    def __init__(self, calls: Calls, path: str, types: str | None, after: str | None) -> None:
        self._calls, self._path, self._types = calls, path, types
        with calls.open(path, {"types": types, "after": after}) as answer:  # this fixes what "from now on" means
            opening = next(_frames(answer.iter_bytes()), {})
        if b"id" not in opening:
            raise ServiceError("the answer at that address is not crowdtally's stream")
        self.cursor = opening[b"id"].decode()
        self._events = self._follow()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> dict[str, Any]:
        return next(self._events)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._events.close()

    def _follow(self) -> Generator[dict[str, Any], None, None]:
        while True:
            query = {"types": self._types, "after": self.cursor}
            with suppress(BrokenOffError), self._calls.open(self._path, query) as answer:
                for frame in _frames(answer.iter_bytes()):
                    self.cursor = frame.get(b"id", self.cursor.encode()).decode()
                    if b"data" in frame:
                        yield msgspec.json.decode(frame[b"data"])
            time.sleep(_RECONNECT_SECONDS)


def _frames(chunks: Iterable[bytes]) -> Iterator[dict[bytes, bytes]]:
    """Yield the fields of each whole server-sent event. Only a line feed ends a line, whatever a label holds."""
    rest = b""
    for chunk in chunks:
        *frames, rest = (rest + chunk).split(b"\n\n")
        for frame in frames:
            yield {name: value for name, _, value in (line.partition(b": ") for line in frame.split(b"\n"))}
