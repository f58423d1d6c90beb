"""The votes half, and the names of its views. docs/redis.md describes each."""

from crowdtally.service.processing.machine import Half, Machine
from crowdtally.service.processing.rows import StoredState
from crowdtally.service.votes.events import EVENTS

ITEM_RECORDS = "votes.records"
"""The model's records of items, which the worker fetches as it needs them."""
ITEMS, ITEMS_BY_ID, ITEMS_BY_CONFIDENCE = "items", "items.by_id", "items.by_confidence"
CLASSES, CLASSES_BY_SIZE, CLASS_HISTORY = "classes", "classes.by_size", "classes.history"
ANNOTATORS, ANNOTATORS_BY_ID, ANNOTATORS_BY_SKILL = "annotators", "annotators.by_id", "annotators.by_skill"
ALERTS, ALERTS_IN_ORDER = "alerts", "alerts.in_order"

STATE_SCORES = {"open": 0, "escalated": 2, "retired": 4, "gold": 6}
"""An item's score in ITEMS_BY_CONFIDENCE is its confidence plus this, so each state is one range."""


def _load(rows: StoredState, key: bytes) -> Machine:
    from crowdtally.service.votes.machine import VoteMachine  # the API has no use for the kernels

    return VoteMachine(rows, key)


def _warm_up() -> None:
    from crowdtally.model.warm_up import load_kernels

    load_kernels()


VOTES = Half(
    topic="votes",
    section="consensus",
    events=EVENTS,
    load=_load,
    tables=(ITEM_RECORDS, ITEMS, CLASSES, CLASS_HISTORY, ANNOTATORS, ALERTS),
    indexes=(
        *(ITEMS_BY_ID, ITEMS_BY_CONFIDENCE),
        *(CLASSES_BY_SIZE, ANNOTATORS_BY_ID, ANNOTATORS_BY_SKILL, ALERTS_IN_ORDER),
    ),
    warm_up=_warm_up,
)
