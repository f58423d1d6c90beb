"""The votes half, and the names of its views. docs/redis.md describes each."""

from crowdtally.service.processing.machine import Half, Machine
from crowdtally.service.processing.rows import StoredState
from crowdtally.service.votes.events import EVENTS

ITEM_RECORDS = "votes.records"
"""The model's records of items, which the worker fetches as it needs them."""
ITEMS, ITEMS_BY_ID, ITEMS_BY_CONFIDENCE = "items", "items.by_id", "items.by_confidence"
ITEMS_BY_LABEL = "items.by_label"
"""Keys are a label, a NUL and an item, all with the score 0."""
ITEMS_BY_CLASS = "items.by_class"
"""An item's score is the id of its class."""
ITEMS_BY_TAXON = "items.by_taxon"
"""As ITEMS_BY_LABEL, with an item also under each ancestor of its labels."""
TAXA, TAXA_BY_LABEL = "taxa", "taxa.by_label"
TAXA_BY_PARENT = "taxa.by_parent"
"""Keys are a parent ("" for a root), a NUL and a label. The score is 0 for a taxon that has items, and else 1."""
UNLISTED, UNLISTED_BY_VOTES, MISSPELLINGS_BY_VOTES = "unlisted", "unlisted.by_votes", "misspellings.by_votes"
"""The labels that the checklist lacks. Each is in one of the two indexes."""
CLASSES, CLASSES_BY_SIZE, CLASS_HISTORY = "classes", "classes.by_size", "classes.history"
ANNOTATORS, ANNOTATORS_BY_ID, ANNOTATORS_BY_SKILL = "annotators", "annotators.by_id", "annotators.by_skill"
ANNOTATORS_BY_POINTS, BANNED = "annotators.by_points", "annotators.banned"
LATEST_VOTES = "annotators.latest"
"""The arrival number of each annotator's latest vote, from which their earlier ones are chained."""
ALIASES, ALIASES_BY_LABEL = "aliases", "aliases.by_label"
ALERTS, ALERTS_IN_ORDER = "alerts", "alerts.in_order"

STATE_SCORES = {"open": 0, "escalated": 2, "retired": 4, "gold": 6}
"""An item's score in ITEMS_BY_CONFIDENCE is its confidence plus this, so each state is one range."""


def load_machine(rows: StoredState, key: bytes, *, item_views: bool = True) -> Machine:
    from crowdtally.service.votes.machine import VoteMachine  # the API has no use for the kernels
    from crowdtally.service.votes.view_keeping import ViewKeeper

    return ViewKeeper(VoteMachine(rows, key, item_views=item_views), rows, wanted=item_views)


def _warm_up() -> None:
    from crowdtally.model.warm_up import load_kernels

    load_kernels()


VOTES = Half(
    topic="votes",
    section="consensus",
    events=EVENTS,
    load=load_machine,
    tables=(ITEM_RECORDS, ITEMS, CLASSES, CLASS_HISTORY, ANNOTATORS, LATEST_VOTES, ALIASES, ALERTS, TAXA, UNLISTED),
    indexes=(
        *(ITEMS_BY_ID, ITEMS_BY_CONFIDENCE, ITEMS_BY_LABEL, ITEMS_BY_CLASS),
        *(CLASSES_BY_SIZE, ANNOTATORS_BY_ID, ANNOTATORS_BY_SKILL, ANNOTATORS_BY_POINTS, BANNED),
        *(ALIASES_BY_LABEL, ALERTS_IN_ORDER),
        *(ITEMS_BY_TAXON, TAXA_BY_LABEL, TAXA_BY_PARENT, UNLISTED_BY_VOTES, MISSPELLINGS_BY_VOTES),
    ),
    warm_up=_warm_up,
)
