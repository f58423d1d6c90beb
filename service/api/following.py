"""One reader of a partition's results and alerts, shared by all the streams of an API process.

A stream is woken only by its own project's events, so one on an idle project costs the busy ones nothing.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from crowdtally.service.errors import ServiceError, UnavailableError
from crowdtally.service.log.interface import Log, Partition, Record

logger = logging.getLogger(__name__)

HELD_BYTES = 1024 * 1024
"""What may pile up for one stream. One that falls further behind reads the log itself, until it has caught up."""


class Listener:
    """One project's records, from the positions `start` on."""

    def __init__(self, reached: dict[Partition, int]) -> None:
        self.start, self.reached = dict(reached), reached
        """`reached` is how far the shared reader has come."""
        self.overflowed = self.ended = False
        self._records: list[tuple[Partition, Record]] = []
        self._size = 0
        self._woken = asyncio.Event()

    def hear(self, partition: Partition, record: Record) -> None:
        self._size += len(record.value or b"")
        self.overflowed = self.overflowed or self._size > HELD_BYTES
        if not self.overflowed:
            self._records.append((partition, record))
        self._woken.set()

    def end(self) -> None:
        self.ended = True
        self._woken.set()

    async def take(self, seconds: float) -> list[tuple[Partition, Record]]:
        """Return the records that have come, waiting this long at most for the first."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._woken.wait()
        if self.ended:
            raise UnavailableError("the stream has ended")
        records, self._records, self._size = self._records, [], 0
        self._woken.clear()
        return records


class Follower:
    """Reads while anyone listens."""

    def __init__(self, log: Log, stopping: asyncio.Event) -> None:
        self._log, self._stopping = log, stopping
        self._listeners: defaultdict[bytes | None, set[Listener]] = defaultdict(set)
        self._reached: dict[Partition, int] = {}
        self._reading: asyncio.Task[None] | None = None

    @contextmanager
    def listen(self, project: str, ends: dict[Partition, int]) -> Iterator[Listener]:
        """`ends` is where to start reading, if nobody else listens."""
        if self._reading is None or self._reading.done():
            self._reached = dict(ends)
            self._reading = asyncio.create_task(self._read(self._reached))
        key, listener = project.encode(), Listener(self._reached)
        self._listeners[key].add(listener)
        try:
            yield listener
        finally:
            self._listeners[key].remove(listener)
            if not self._listeners[key]:
                del self._listeners[key]
            if not self._listeners and self._reading is not None:
                self._reading.cancel()
                self._reading = None

    async def _read(self, reached: dict[Partition, int]) -> None:
        try:
            async with self._log.read(reached) as reader:
                while not self._stopping.is_set():
                    for partition, batch in (await reader.poll(0.5)).items():
                        for record in batch.records:
                            for listener in self._listeners.get(record.key, ()):
                                listener.hear(partition, record)
                        reached[partition] = batch.end
        except ServiceError as error:
            logger.warning("the event streams end: %s", error)
        finally:
            for listener in (each for listeners in self._listeners.values() for each in listeners):
                if listener.reached is reached:
                    listener.end()
