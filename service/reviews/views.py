"""The graph's changes as rows of the store, with the indexes that the lists are paged by."""

from collections.abc import Mapping

import msgspec

from crowdtally.graph.schema.events import InconsistencyKind
from crowdtally.graph.schema.views import Changes, IndividualView
from crowdtally.service.reviews import half
from crowdtally.service.store.interface import Writes

NAME_PREFIX = "named:"
"""Marks, in the state table, the key under which a named individual is listed."""

_encode = msgspec.json.Encoder().encode


class StandingInconsistency(msgspec.Struct, tag_field="type", tag="inconsistency"):
    """Reviews that contradict each other, listed until they no longer do. `suspects` are the likeliest mistakes."""

    id: str
    kind: InconsistencyKind
    individuals: list[str]
    suspects: list[tuple[str, str]]
    status: str = "open"


def write_changes(changes: Changes, writes: Writes, name_keys: dict[str, str]) -> None:
    """Add the changes to `writes`, and keep `name_keys` current."""
    tables, indexes = writes.tables, writes.indexes
    tables[half.REVIEWS.state].update((half.GRAPH_PREFIX + key, record) for key, record in changes.records.items())
    tables[half.QUEUE][half.QUEUE_HEAD] = _encode(changes.queue)
    tables[half.PAIRS].update((half.pair_key(*key), _row(view)) for key, view in changes.pairs.items())
    tables[half.FORMER_IDS].update(_rows(changes.former_ids))

    tables[half.ANNOTATIONS].update(_rows(changes.annotations))
    indexes[half.ANNOTATIONS_BY_ID].update((key, None) for key, view in changes.annotations.items() if view is None)

    tables[half.INDIVIDUALS].update(_rows(changes.individuals))
    by_size = indexes[half.INDIVIDUALS_BY_SIZE]
    for key, individual in changes.individuals.items():
        by_size[key] = None if individual is None else -len(individual.members)
        if key in name_keys or (individual is not None and individual.name):
            _list_by_name(key, individual, writes, name_keys)

    tables[half.REVIEWERS].update(_rows(changes.reviewers))
    for key, reviewer in changes.reviewers.items():
        indexes[half.REVIEWERS_BY_ID][key] = None if reviewer is None else 0
        indexes[half.REVIEWERS_BY_RELIABILITY][key] = None if reviewer is None else reviewer.reliability

    for key, found in changes.inconsistencies.items():
        standing = found and StandingInconsistency(key, found.kind, found.individuals, found.suspects)
        tables[half.INCONSISTENCIES][key] = _row(standing)
        indexes[half.INCONSISTENCIES_BY_ID][key] = None if found is None else 0


def _row(view: object) -> bytes | None:
    return None if view is None else _encode(view)


def _rows(views: Mapping[str, object]) -> dict[str, bytes | None]:
    return {key: _row(view) for key, view in views.items()}


def _list_by_name(individual: str, view: IndividualView | None, writes: Writes, name_keys: dict[str, str]) -> None:
    state, named, by_name = (
        writes.tables[half.REVIEWS.state],
        writes.tables[half.NAMED],
        writes.indexes[half.NAMED_BY_NAME],
    )
    if (before := name_keys.pop(individual, None)) is not None:
        state[NAME_PREFIX + individual] = named[before] = by_name[before] = None
    if view is not None and view.name:
        key = name_keys[individual] = f"{view.name.casefold()} {individual}"
        state[NAME_PREFIX + individual], named[key], by_name[key] = key.encode(), _encode(view), 0
