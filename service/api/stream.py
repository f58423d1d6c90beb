"""A project's results and alerts as server-sent events."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Query, Request
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from crowdtally.service import limits
from crowdtally.service.api.access import Access, Reading, check_token
from crowdtally.service.errors import UnavailableError
from crowdtally.service.log.interface import Partition
from crowdtally.service.outputs import TOLD_TOPICS, check_types, read_heading

router = APIRouter(tags=["events"])

_KEEP_ALIVE_SECONDS = 10
_CURSOR = re.compile(r"([0-9]{1,18})-([0-9]{1,18})")


@router.get(
    "/stream",
    response_class=StreamingResponse,
    responses={200: {"description": "An endless stream.", "content": {"text/event-stream": {}}}},
)
async def get_stream(
    request: Request,
    access: Reading,
    types: Annotated[str | None, Query(description="Only these types, with commas between.")] = None,
    after: Annotated[str | None, Query(description="An id from this stream; 0-0 is the oldest event kept.")] = None,
    last_event_id: Annotated[str | None, Header()] = None,
) -> StreamingResponse:
    """Follow results and alerts from now on, or resume after `Last-Event-ID`."""
    wanted = {name.strip() for name in types.split(",")} if types else None
    try:
        check_types(wanted or ())
    except ValueError as error:
        raise HTTPException(400, str(error)) from None
    partitions = [Partition(topic, access.store.layout.home(access.project)) for topic in TOLD_TOPICS]
    positions = await access.backends.log.ends(partitions)
    if cursor := last_event_id or after:
        found = _CURSOR.fullmatch(cursor)
        if found is None or any(int(asked) > end for asked, end in zip(found.groups(), positions, strict=True)):
            raise HTTPException(400, "that is not an id from this stream")
        positions = [int(position) for position in found.groups()]
    slots: asyncio.Semaphore = request.app.state.streams
    if slots.locked():
        raise HTTPException(429, f"this API process has {limits.OPEN_STREAMS} open streams", {"Retry-After": "5"})
    frames = _frames(request, access, dict(zip(partitions, positions, strict=True)), wanted)
    return StreamingResponse(frames, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


async def _frames(
    request: Request, access: Access, positions: dict[Partition, int], wanted: set[str] | None
) -> AsyncIterator[bytes]:
    def cursor() -> bytes:
        return b"id: %d-%d\n" % tuple(positions.values())

    key, token = access.project.encode(), request.headers.get("authorization", "").partition(" ")[2].strip()
    try:
        async with request.app.state.streams, access.backends.log.read(positions) as reader:
            yield cursor() + b"retry: 1000\n\n"
            checked = time.monotonic()
            while not request.app.state.stopping.is_set():
                frames = []
                for partition, batch in (await reader.poll(0.5)).items():
                    for record in batch.records:
                        positions[partition] = record.offset + 1
                        heading = read_heading(record.value) if record.key == key else None
                        if heading is not None and (wanted is None or heading.type in wanted):
                            data = (record.value or b"").replace(b"\n", b" ").replace(b"\r", b" ")
                            frames.append(b"%bevent: %b\ndata: %b\n\n" % (cursor(), heading.type.encode(), data))
                if time.monotonic() - checked > _KEEP_ALIVE_SECONDS:
                    await run_in_threadpool(check_token, access.backends, token)  # it may have been revoked
                    checked = time.monotonic()
                    frames.append(cursor() + b"\n")
                if frames:
                    yield b"".join(frames)
    except (UnavailableError, HTTPException):
        return  # the client reconnects with its last id, and is then told why
