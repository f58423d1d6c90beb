"""How far a project has come, as those who only read the store see it."""

import asyncio
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from crowdtally.service.log.interface import Partition
from crowdtally.service.processing.backlog import Head, read_head
from crowdtally.service.processing.machine import Half
from crowdtally.service.store.interface import Store


class Progress(NamedTuple):
    partition: Partition
    passed: int
    """The partition's position. The project's events before it are applied, or in its backlog."""
    backlog: Head | None

    @property
    def applied(self) -> int:
        """The project's own position."""
        return self.backlog.offset if self.backlog and self.backlog.events else self.passed

    @property
    def stopped(self) -> bool:
        return self.backlog is not None and self.backlog.stop is not None


def read_progress(store: Store, project: str, half: Half) -> Progress:
    partition = Partition(half.topic, store.layout.home(project))
    (passed,) = store.positions([partition])  # first, so that the backlog holds all that it has passed
    return Progress(partition, passed, read_head(store, project, half))


async def wait_until_applied(
    store: Store, project: str, last: Mapping[Half, int], give_up: Callable[[float, int], bool]
) -> bool:
    """Return whether the records up to these offsets were applied. It returns at once if they wait behind a stop.

    `give_up` is asked with the seconds since the call, and a number that grows while a worker is making progress.
    """
    started = time.monotonic()
    while True:
        await asyncio.sleep(min(0.002 + (time.monotonic() - started) / 10, 0.1))
        found = await asyncio.to_thread(lambda: [read_progress(store, project, half) for half in last])
        pending = [(each, offset) for each, offset in zip(found, last.values(), strict=True) if each.applied <= offset]
        if not pending:
            return True
        if all(each.stopped and each.passed > offset for each, offset in pending):
            return False
        if give_up(time.monotonic() - started, sum(each.applied for each in found)):
            return False
