"""The route that lists an annotator's votes."""

from typing import Annotated

import msgspec
from fastapi import APIRouter

from crowdtally.model.state.vocabulary import fold
from crowdtally.model.views import ItemView
from crowdtally.service.api.access import Reading
from crowdtally.service.api.documents import Json, answers
from crowdtally.service.api.item_filters import shown_label
from crowdtally.service.api.paging import (
    DEFAULT_LIMIT,
    After,
    Limit,
    page_type,
    read_cursor,
    read_summary,
    write_cursor,
)
from crowdtally.service.votes import half
from crowdtally.service.votes.facts import Facts
from crowdtally.service.votes.item_views import read_item_views

router = APIRouter(tags=["consensus"])

_Arrival = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class ListedVote(msgspec.Struct):
    """A vote as it was typed, beside its item's present `answer` and the `confidence` in that."""

    item: str
    label: str
    time: str | None
    training: bool
    answer: str | None
    confidence: float
    agrees: bool
    image: str | None


@router.get("/annotators/{annotator:id}/votes", responses=answers(page_type("votes", ListedVote)))
def list_votes(access: Reading, annotator: str, after: After = None, limit: Limit = DEFAULT_LIMIT) -> Json:
    """An annotator's standing votes, the newest first. A newcomer has none. Withdrawn votes leave a page short."""
    summary = read_summary(access)
    (latest,) = access.store.get(access.project, half.LATEST_VOTES, [annotator])
    if summary is None or latest is None:
        return Json({"votes": [], "next": None})
    facts = Facts(access.store, access.project, summary.settings)
    votes, rest = facts.votes_of(annotator, read_cursor(after, _Arrival) if after else int(latest), limit)
    rows = read_item_views(access.store, access.project, [vote.item for vote in votes])
    counted = {label: fold(shown_label(access, label)) for label in {vote.label for vote in votes}}
    listed = [
        ListedVote(
            vote.item,
            vote.label,
            vote.time,
            vote.training,
            item.label,
            item.confidence,
            counted[vote.label] == fold(item.label or ""),
            item.image,
        )
        for vote, row in zip(votes, rows, strict=True)
        if row and (item := msgspec.json.decode(row, type=ItemView))
    ]
    return Json({"votes": listed, "next": None if rest is None else write_cursor(rest)})
