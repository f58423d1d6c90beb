"""Waiting out a log or a store that is away or full."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from crowdtally.service.errors import UnavailableError
from crowdtally.service.metrics import RETRIES

logger = logging.getLogger(__name__)

T = TypeVar("T")
_LONGEST_PAUSE = 2.0


async def patiently(call: Callable[[], Awaitable[T]]) -> T:
    """Repeat a call, which must be safe to repeat, until it raises no UnavailableError."""
    pause = 0.05
    while True:
        try:
            return await call()
        except UnavailableError as error:
            RETRIES.inc()
            logger.warning("%s; trying again", error)
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)


async def patiently_in_thread(call: Callable[[], T]) -> T:
    return await patiently(lambda: asyncio.to_thread(call))
