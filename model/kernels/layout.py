"""The model's memory: one record type for each table.

*Stored* fields are saved and restored by name, so adding one here is all that persisting it takes. *Derived* fields
start blank after a restore, and are rebuilt from the stored ones. A field is (name, type) or (name, type, blank value).
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

Row: TypeAlias = Any
Rows: TypeAlias = Any
Field: TypeAlias = tuple[str, str] | tuple[str, str, float]

NONE = -1
NO_TIME = -(2**63)
ONE = 1 << 15  # Counts are in fixed point, so that taking a vote back is exact.

KEPT = 4  # classes that an item remembers
VOTED = 8  # an item's commonest labels, whose classes are scored
COMMON = 8  # classes that are scored for every item
CANDIDATES = 16
EXPLAINED = 48  # votes of an item whose weights are kept
WEIGHT_UNIT = 100
UNSCORED = -(2**15)
EXAMPLES = 12
GUESSED = 4  # labels kept from a classifier's probabilities
LISTED = 32  # An item's later votes are found by hash, and rescore it only as its count grows by a fraction.

# A cell's key has 23 bits for the annotator, and 20 each for the class and the label.
MOST_ANNOTATORS = 8_000_000
MOST_LABELS = 500_000

ACTIVE, BANNED, ERASED = range(3)  # an annotator's status
PROPOSED, OPENED, DISMISSED, MERGED = range(4)  # a class's status
OPEN, ESCALATED, RETIRED_CONFIDENT, RETIRED_EXHAUSTED, RETIRED_BY_EXPERT = range(5)  # an item's status
LABEL_CHANGED, ITEM_RETIRED, ITEM_REOPENED, ITEM_ESCALATED, NOVEL_CLASS = range(5)  # an event's kind
DONE, NEEDS_ROOM, PAUSED, UPKEEP = range(4)  # why a kernel returned


class Layout:
    """A record type whose stored fields come first, and its blank row."""

    def __init__(self, stored: list[Field], derived: list[Field]) -> None:
        self.stored = [field[:2] for field in stored]
        self.stored_size = np.dtype(self.stored).itemsize
        fields = [field[:2] for field in stored + derived]
        padding = -np.dtype(fields).itemsize % 4
        self.dtype = np.dtype(fields + [("padding", f"({padding},)u1")] * bool(padding))
        self.blank = np.zeros(1, self.dtype)
        for name, _, *value in stored + derived:
            self.blank[name] = value[0] if value else 0


# One row for each annotator of an item. A label here is the index of a spelling.
VOTE = Layout(
    stored=[
        ("first_time", "<i8"),
        ("last_time", "<i8"),
        ("withdrawn_time", "<i8"),
        ("item", "<i4"),  # NONE once erased or deleted
        ("annotator", "<i4"),
        ("first", "<i4"),  # as typed; NONE once withdrawn
        ("last", "<i4"),
        ("label", "<i4"),  # as counted: after folding and aliases, and NONE where the vote does not count
        ("guess", "<i4"),  # a classifier's row of probabilities
    ],
    derived=[("next", "<i4"), ("earlier", "<i4"), ("touched", "<i4")],  # the item's next vote; the annotator's earlier
)

GUESS = Layout(
    stored=[("labels", f"({GUESSED},)<i4", NONE), ("probabilities", f"({GUESSED},)<f4")],
    derived=[("touched", "<i4")],
)

# An item holds all that its view shows, so the view is the same whenever it is rendered.
ITEM = Layout(
    stored=[
        ("classes", f"({KEPT},)<i4", NONE),  # the likeliest first
        ("class_labels", f"({KEPT},)<i4", NONE),
        ("posterior", f"({KEPT},)<f4"),
        ("shares", f"({KEPT},)<u2"),  # what is counted for each class, out of ONE
        ("opened", f"({KEPT},)u1"),
        ("label", "<i4", NONE),
        ("confidence", "<f4"),
        ("unexplained", "<f4", 1),
        ("gold", "<i4", NONE),  # as typed
        ("unscored", "<i4"),  # changes since a busy item was scored
        ("expert_votes", "<i4"),
        ("status", "u1"),
        ("tied", "u1"),
        ("novel", "u1"),
        ("support", "u1"),
        ("teaches", "u1"),  # whether its votes say anything about their annotators
        ("marked", "u1"),  # to be rescored by the sweep
        ("deleted", "<u2"),
        ("weights", f"({EXPLAINED},)<i2", UNSCORED),
    ],
    derived=[
        ("first_vote", "<i4", NONE),
        ("last_vote", "<i4", NONE),
        ("rows", "<i4"),
        ("votes", "<i4"),  # the rows that count
        ("touched", "<i4"),
    ],
)

ANNOTATOR = Layout(
    stored=[("status", "<i4"), ("renamed", "<i4")],  # renamed: their items' views are out of date
    derived=[
        ("agreed", "<i8"),
        ("judged", "<i8"),
        ("votes", "<i4"),
        ("latest_vote", "<i4", NONE),
        ("expert", "<i4"),
        ("stale", "<i4"),
    ],
)

# One row for each spelling. Only the row of a canonical spelling has counts and classes.
LABEL = Layout(
    stored=[("alias", "<i4", NONE), ("known", "<i4")],  # known: its class raises no alert
    derived=[
        ("rank", "<i8"),  # breaks ties, whatever the order of arrival
        ("votes", "<i8"),
        ("tally", "<f8"),  # scratch
        ("next_tallied", "<i4"),  # scratch
        ("folded", "<i4"),  # the first spelling that differs only in case, spacing or Unicode form
        ("canonical", "<i4"),  # the spelling that it counts for
        ("first_class", "<i4", NONE),
        ("rule", "<i4"),
    ],
)

# A class's id is its row, which is never used again.
CLASS = Layout(
    stored=[
        ("label", "<i4", NONE),
        ("status", "<i4"),
        ("successor", "<i4", NONE),
        ("novel", "<i4"),
        ("announced", "<i4"),  # it has been open, so it raises no further alert
        ("born", "<i4"),  # the vote row since which a class that was found without a label has existed
        ("narrow", "<i4"),  # the label's other classes take the votes for it that are probably wrong
        ("next_example", "<i4"),
        ("examples", f"({EXAMPLES},)<i4", NONE),
    ],
    derived=[
        ("weight", "<i8"),  # the sum of its items' shares
        ("agreed", "<i8"),
        ("judged", "<i8"),
        ("members", "<i4"),  # items whose best class it is
        ("support", "<i4"),
        ("sibling", "<i4", NONE),  # the next class with the same label
        ("touched", "<i4"),
        ("stale", "<i4"),
    ],
)

TOTALS = Layout(
    stored=[
        ("clock", "<i8"),  # votes and gold that changed something
        ("upkeep_at", "<i8", 16),
        ("revisit_at", "<i8", 4),
        ("revisit_cursor", "<i8"),
        ("item_rows", "<i8"),  # the items that the stream has reached, however many the call holds
        ("vote_rows", "<i8"),
        ("guess_rows", "<i8"),
        ("class_rows", "<i8"),
        ("faded", "<i8"),
        ("beta", "<f8", 1),
        ("sharpness", "<f8", 1),
        ("slip", "<f8"),
        ("common", f"({COMMON},)<i4", NONE),
    ],
    derived=[
        ("weight", "<i8"),
        ("agreed", "<i8"),
        ("judged", "<i8"),
        ("votes", "<i8"),
        ("labels", "<i8"),  # those with a vote
        ("annotators", "<i8"),
        ("open_classes", "<i8"),
        ("gold", "<i8"),
        ("statuses", "(5,)<i8"),  # items that are escalated or retired, by status
        ("keep_first", "<i8"),
        ("warm_up_items", "<i8"),
        ("horizon", "<i8"),  # 0 where nothing is forgotten
        ("cells_free", "<i8"),  # how many more can be claimed before a rehash
        ("cells_wanted", "<i8"),
        ("events", "<i8"),
        ("position", "<i8"),  # the input that events are put down to
        ("pause", "<i8"),  # set by a kernel to return to the driver after this item
        ("budget", "<i8"),
        ("moved", "<i8"),
        # The heads of lists threaded through rows: those to save, and those whose views are out of date.
        ("touched_items", "<i4"),
        ("touched_votes", "<i4"),
        ("touched_guesses", "<i4"),
        ("touched_classes", "<i4"),
        ("stale_classes", "<i4"),
        ("stale_annotators", "<i4"),
    ],
)

CELL = np.dtype([("key", "<i8"), ("count", "<i8"), ("agreed", "<i8")])
RULE = np.dtype([("confidence", "<f8"), ("min_votes", "<i8"), ("max_votes", "<i8"), ("escalate", "<i8")])
EVENT = np.dtype(
    [(name, "<i4") for name in ("kind", "position", "subject", "label", "previous", "votes", "status")]
    + [("confidence", "<f4")]
)

# The scratch space of the item being scored.
WORK = np.dtype(
    [
        ("voted", "<i8"),
        ("voted_labels", "<i8", VOTED + 1),
        ("voted_tallies", "<f8", VOTED + 1),
        ("candidates", "<i8"),
        ("classes", "<i8", CANDIDATES),
        ("tallies", "<f8", CANDIDATES),
        ("all_votes", "<f8"),
        ("mass", "<f8"),  # The posterior's normaliser is mass × exp(log_scale).
        ("log_scale", "<f8"),
        ("unseen", "<f8"),  # the probability of a class that has not yet been seen
        ("surest", "<f8"),  # the largest posterior, before calibration
        ("error_strength", "<f8"),
        ("parts", "<f8", CANDIDATES + 1),
        ("ease", "<f8", CANDIDATES),
        ("per_error", "<f8", CANDIDATES),  # The crowd's rate of an error is linear in its count and its label's votes.
        ("per_vote", "<f8", CANDIDATES),
        # One more than the candidates: the last hypothesis is that the class is none of them.
        ("prior", "<f8", CANDIDATES + 1),
        ("product", "<f8", CANDIDATES + 1),
        ("posterior", "<f8", CANDIDATES + 1),
        ("shares", "<f8", CANDIDATES),
        ("order", "<i8", CANDIDATES),
        ("likelihoods", "<f4", (EXPLAINED, CANDIDATES + 1)),
        ("guess_labels", "<i4", GUESSED),
        ("guess_probabilities", "<f4", GUESSED),
    ]
)


class State(NamedTuple):
    """What kernels work on. ``totals`` and ``work`` have one row."""

    totals: Rows
    items: Rows
    votes: Rows
    guesses: Rows
    annotators: Rows
    labels: Rows
    classes: Rows
    cells: Rows
    rules: Rows
    events: Rows
    work: Rows
