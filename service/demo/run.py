"""Setting the simulated crowds to work, at a pace that a person can follow."""

import asyncio
import signal
import time
from random import Random

import httpx

from crowdtally.service.demo import meadow, reef
from crowdtally.service.demo.connection import Connection
from crowdtally.service.demo.display import Display, Progress
from crowdtally.service.tokens import process_token

PLANTS, RAYS = "demo-plants", "demo-rays"

PAIRS_FOR_A_PERSON = 15
"""The simulated reviewers rest while no more than this many are waiting."""
_TICK_SECONDS = 0.2
_HURRY = 3
_BUSY_ITEMS = 1500
_BUSY_VOTES, _QUIET_VOTES = 20, 3
"""Votes in a tick, up to _BUSY_ITEMS and after them, so that a demo left running stays small."""
_FIRST_SIGHTINGS, _MOST_SIGHTINGS = 48, 600


async def run_demo(address: str, *, token: str | None = None, seconds: float | None = None) -> None:
    """Run until cancelled. `seconds` after the first events are applied, ask the process to stop."""
    started = time.monotonic()
    address = address.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
    async with httpx.AsyncClient(base_url=address, timeout=None, trust_env=False) as http:
        plants, rays = Connection(http, PLANTS), Connection(http, RAYS)
        if token is None:
            await plants.status("consensus")  # this fails where the service already has tokens
            token = process_token()  # so that the crowd works on when someone creates the first one
        http.headers["Authorization"] = f"Bearer {token}"
        crowd = meadow.Meadow((await plants.status("consensus")).get("items", 0))
        with Display(address) as display:
            if not crowd.items:
                await plants.send([{"type": "configure_consensus", "settings": meadow.SETTINGS}])
            listening = asyncio.Event()
            jobs = [
                _listen(plants, crowd, listening),
                _vote(plants, crowd, listening, started),
                _report(plants, rays, crowd, display, seconds),
                _survey(rays),
                *(_review(rays, reviewer) for reviewer in reef.REVIEWERS),
            ]
            tasks = [asyncio.create_task(job) for job in jobs]
            try:
                await asyncio.gather(*tasks)
            finally:
                for task in tasks:
                    task.cancel()


async def _listen(plants: Connection, crowd: meadow.Meadow, listening: asyncio.Event) -> None:
    async for event in plants.follow(listening):
        crowd.hear(event)


async def _vote(plants: Connection, crowd: meadow.Meadow, listening: asyncio.Event, due: float) -> None:
    """`due` is when the next vote should be cast. The crowd hurries while it is late, as after a first compilation."""
    await listening.wait()
    while True:
        usual = _BUSY_VOTES if crowd.items < _BUSY_ITEMS else _QUIET_VOTES
        ticks = _HURRY if time.monotonic() - due > _HURRY * _TICK_SECONDS else 1
        due += ticks * _TICK_SECONDS
        await asyncio.gather(plants.send(crowd.next_events(ticks * usual)), asyncio.sleep(_TICK_SECONDS))


async def _survey(rays: Connection) -> None:
    """Bring more sightings whenever the reviewers are running out of pairs."""
    seen = (await rays.status("identification")).get("annotations", 0)
    while seen < _MOST_SIGHTINGS:
        if (await rays.status("identification")).get("queue_depth", 0) <= 3 * PAIRS_FOR_A_PERSON:
            count = max(_FIRST_SIGHTINGS - seen, 3)
            await rays.send([reef.sighting(seen + number + 1) for number in range(count)])
            seen += count
        await asyncio.sleep(3)


async def _review(rays: Connection, reviewer: str) -> None:
    rng = Random(reviewer)
    while True:
        await asyncio.sleep(rng.uniform(0.4, 1))
        waiting = (await rays.status("identification")).get("queue_depth", 0)
        if waiting > PAIRS_FOR_A_PERSON and (
            pair := await rays.request("POST", "/reviews/next", {"reviewer": reviewer})
        ):
            await rays.send([reef.review(pair["a"], pair["b"], reviewer, rng)])


async def _report(
    plants: Connection, rays: Connection, crowd: meadow.Meadow, display: Display, seconds: float | None
) -> None:
    started, last = time.monotonic(), False
    while not last:
        await asyncio.sleep(0.5)
        consensus, identification = await plants.status("consensus"), await rays.status("identification")
        last = seconds is not None and time.monotonic() - started >= seconds
        display.show(Progress(consensus, crowd.score(), crowd.alerts, identification), last=last)
    signal.raise_signal(signal.SIGTERM)
