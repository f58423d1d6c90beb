"""What a role is made of."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from crowdtally.service.log.interface import Topic

Job = Callable[[], Awaitable[None]]


@dataclass
class Role:
    """Faust runs it on Kafka, and plain asyncio when embedded. An exception in any part ends the process."""

    name: str
    topic: Topic
    agent: Callable[[bytes], Awaitable[None]]
    """Called with each new record of `topic`, in one of the processes that have this role."""
    draining: list[Job] = field(default_factory=list)
    """Jobs that finish what they hold, and return, once the process is stopping."""
    endless: list[Job] = field(default_factory=list)
    """Jobs that are cancelled."""
    ready: Callable[[], bool] = lambda: True
