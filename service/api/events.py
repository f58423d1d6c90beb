"""The routes that take events."""

from typing import Annotated, Any, Union

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request
from starlette.concurrency import run_in_threadpool

from crowdtally.service import limits
from crowdtally.service.api.access import Administering, Contributing
from crowdtally.service.api.documents import Json, answers, body_of
from crowdtally.service.api.intake import PUBLIC_EVENTS, Receipt, read_body, submit, submit_one
from crowdtally.service.errors import InputError
from crowdtally.service.events.decoding import TooManyEventsError, split
from crowdtally.service.files.zooniverse import stream_events

router = APIRouter(tags=["events"])

Wait = Annotated[bool, Query(description="Answer only once the events are applied.")]
Answers = Annotated[str | None, Query(description='The text of each answer index, as {"T0": ["Yes", "No"]}.')]
RECEIPTS = answers(Receipt, 200, description="Applied.") | answers(Receipt, 202, description="Durable in the log.")
_AnyEvent: Any = Union[PUBLIC_EVENTS]  # noqa: UP007
_SMALL_BODY = 16 * 1024


@router.post("/events", status_code=202, responses=RECEIPTS, openapi_extra=body_of(_AnyEvent | list[_AnyEvent]))
async def post_events(request: Request, access: Contributing, wait: Wait = False) -> Json:
    """Send one event, an array or JSON Lines. A bad event is listed in `rejected`, and the others count."""
    body = await read_body(request)
    if not body.strip():
        raise HTTPException(400, "the body is empty; send an event, an array of events or JSON Lines")
    try:
        pieces = split(body) if len(body) < _SMALL_BODY else await run_in_threadpool(split, body)
    except TooManyEventsError as error:
        raise HTTPException(413, str(error)) from None
    return await submit(request, access, pieces, wait=wait)


@router.post("/zooniverse", status_code=202, responses=RECEIPTS, openapi_extra=body_of(dict[str, Any]))
async def post_zooniverse(request: Request, access: Contributing, answers: Answers = None, wait: Wait = False) -> Json:
    """Send Zooniverse classifications, as its Kinesis forwarder or Caesar posts them. Each answer becomes a vote."""
    try:
        labels = msgspec.json.decode(answers, type=dict[str, list[str]]) if answers else None
    except msgspec.DecodeError as error:
        raise HTTPException(400, f"`answers` must be a JSON object of arrays of text: {error}") from None
    body = await read_body(request)
    try:
        events = await run_in_threadpool(lambda: stream_events(msgspec.json.decode(body), answers=labels))
    except (ValueError, RecursionError, msgspec.DecodeError, InputError) as error:
        raise HTTPException(400, f"not a Zooniverse classification: {error}") from None
    if len(events) > limits.BATCH_EVENTS:
        raise HTTPException(413, str(TooManyEventsError()))
    return await submit(request, access, events, wait=wait)


@router.delete("", status_code=202, responses=RECEIPTS)
async def delete_project(request: Request, access: Administering, wait: Wait = False) -> Json:
    """Remove all that is stored of the project, in both halves. Its tokens stay."""
    return await submit_one(request, access, {"type": "delete_project"}, wait=wait)
