"""Waiting out a log or a store that is away or full."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from crowdtally.service.errors import UnavailableError
from crowdtally.service.metrics import RETRIES

logger = logging.getLogger(__name__)

T = TypeVar("T")
_LONGEST_PAUSE = 2.0
_A_WHILE_SECONDS = 60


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


def for_a_while(call: Callable[[], T]) -> T:
    """Repeat a call in this thread. After a minute its UnavailableError is let through."""
    pause, deadline = 0.05, time.monotonic() + _A_WHILE_SECONDS
    while True:
        try:
            return call()
        except UnavailableError as error:
            if time.monotonic() > deadline:
                raise
            RETRIES.inc()
            logger.warning("%s; trying again", error)
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
