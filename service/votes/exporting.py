"""A project's consensus on its way out: its standing facts as events, and its votes as a table."""

from collections.abc import Iterator
from typing import Any

import msgspec

from crowdtally.model.views import ClassView, ItemView, Summary
from crowdtally.service.files.answer_table import ResultTable
from crowdtally.service.files.spool import in_order
from crowdtally.service.store.interface import START, Entry, Store
from crowdtally.service.votes import half
from crowdtally.service.votes.facts import CastVote, Facts
from crowdtally.service.votes.item_views import read_item_views

_encode = msgspec.json.Encoder().encode
_VOTE_COLUMNS: dict[str, type] = {"item": str, "annotator": str, "label": str, "time": str, "banned": bool}


def consensus_events(store: Store, project: str, summary: Summary) -> Iterator[bytes]:
    """Events that bring an empty project to the same facts. What rules the counting comes before the votes."""
    settings = msgspec.to_builtins(summary.settings)
    yield _encode({"type": "configure_consensus", "settings": settings})
    for _, row in sorted(dict(store.scan(project, half.ALIASES)).items()):
        yield _encode({"type": "alias", **msgspec.json.decode(row)})
    for annotator in _banned(store, project):
        yield _encode({"type": "ban", "annotator": annotator})
    yield from in_order(_placed_events(Facts(store, project, summary.settings)))
    yield from map(_encode, _class_names(store, project))


def vote_table(store: Store, project: str, summary: Summary | None) -> ResultTable:
    """People's votes, in order of arrival. Predictions and training answers would count as votes if read back."""
    banned = set(_banned(store, project))
    rows = (
        (vote.arrival, _encode((vote.item, vote.annotator, vote.label, vote.time, vote.annotator in banned)))
        for item in (Facts(store, project, summary.settings).items() if summary else ())
        for vote in item.votes
        if not (vote.probabilities or vote.training)
    )
    return ResultTable(_VOTE_COLUMNS, map(msgspec.json.decode, in_order(rows)))


def _banned(store: Store, project: str) -> Iterator[str]:
    start = START
    while entries := store.page(project, half.BANNED, start, 1000):
        yield from (entry.key for entry in entries)
        start = Entry(0, entries[-1].key + "\0")


def _placed_events(facts: Facts) -> Iterator[tuple[int, bytes]]:
    """Only votes have arrival numbers. An item and its gold go before its first vote, or where they first appeared."""
    place = 0
    for item in facts.items():
        events: list[dict[str, Any]] = []
        if item.details or not (item.votes or item.gold):
            events.append({"type": "item", "item": item.item, **item.details})
        if item.gold is not None:
            events.append({"type": "gold", "item": item.item, "label": item.gold})
        first = min((vote.arrival for vote in item.votes), default=place)
        place = max(place, first)
        yield from ((first, _encode(event)) for event in events)
        yield from ((vote.arrival, _encode(_vote_event(vote))) for vote in item.votes)


def _vote_event(vote: CastVote) -> dict[str, Any]:
    if vote.probabilities:
        model = vote.annotator.removeprefix("model:")
        return {"type": "prediction", "item": vote.item, "model": model, "probabilities": vote.probabilities}
    optional = {"time": vote.time, "training": vote.training}
    event = {"type": "vote", "item": vote.item, "annotator": vote.annotator, "label": vote.label}
    return event | {name: value for name, value in optional.items() if value}


def _class_names(store: Store, project: str) -> Iterator[dict[str, Any]]:
    """A class that was found by its pattern of votes gets another id elsewhere, so it is named by its surest item."""
    classes = (msgspec.json.decode(row, type=ClassView) for _, row in store.scan(project, half.CLASSES))
    for _, view in sorted({view.class_id: view for view in classes if view.named}.items()):
        ids = [entry.key for entry in store.page(project, half.ITEMS_BY_CLASS, Entry(view.class_id, ""), 200)]
        items = (msgspec.json.decode(row, type=ItemView) for row in read_item_views(store, project, ids) if row)
        members = [item for item in items if item.class_id == view.class_id and not item.gold]
        if members:
            surest = max(members, key=lambda item: item.confidence)
            yield {"type": "name_class", "item": surest.item, "label": view.label}
