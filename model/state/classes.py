"""Changes to classes that are made from Python: an operator's, an alias's, and the periodic upkeep."""

import math

import numpy as np

from crowdtally.model.kernels.classes import ITEMS_TO_OPEN, LEAST_VOTES_WON
from crowdtally.model.kernels.layout import COMMON, DISMISSED, MERGED, NONE, ONE, OPENED, PROPOSED, Rows
from crowdtally.model.state.memory import Memory

COMMON_SHARE = 0.2  # A class with this share of the items is scored even where nobody voted for it.
FEW_LABELS = 5  # So is every class of a project whose classes have no more labels than these.
BETA_SHAPE, BETA_RATE = 1.0, 1.0  # the Gamma prior on β


def class_rows(memory: Memory) -> Rows:
    return memory.register.classes.rows[: memory.schedule["classes"]]


def class_counts(memory: Memory) -> Rows:
    return memory.statistics.classes.rows[: memory.schedule["classes"]]


def link_classes(memory: Memory) -> None:
    """Derive each label's list of classes, in order of id, and the number of open classes."""
    classes = class_rows(memory)
    memory.register.labels.rows["first_class"] = classes["sibling"] = NONE
    memory.register.questions.rows["open_classes"][0] = np.count_nonzero(classes["status"] == OPENED)
    ids = np.flatnonzero((classes["status"] != MERGED) & (classes["label"] != NONE))
    ids = ids[np.argsort(classes["label"][ids], kind="stable")]
    labels = classes["label"][ids]
    follows = np.diff(labels, prepend=NONE) == 0
    memory.register.labels.rows["first_class"][labels[~follows]] = ids[~follows]
    classes["sibling"][ids[np.flatnonzero(follows) - 1]] = ids[follows]


def classes_of(memory: Memory, label: int) -> list[int]:
    found, class_id = [], int(memory.register.labels.rows["first_class"][label])
    while class_id != NONE:
        found.append(class_id)
        class_id = int(memory.register.classes.rows["sibling"][class_id])
    return found


def set_class(memory: Memory, class_id: int, **fields: int) -> None:
    """Change stored fields. After a change of label or status, call ``link_classes``."""
    for field, value in fields.items():
        memory.register.classes.rows[field][class_id] = value
    memory.register.classes.touched.add(class_id)


def merge(memory: Memory, class_id: int, into: int) -> None:
    """A sweep then moves the items over."""
    rows = memory.register.classes.rows
    if rows["status"][class_id] == OPENED and rows["status"][into] != DISMISSED:
        set_class(memory, into, status=OPENED, announced=1)
    set_class(memory, class_id, status=MERGED, successor=into)


def follow_labels(memory: Memory) -> None:
    """Move classes to the labels that theirs now count for. Where two meet, the larger keeps its id."""
    classes, canonical = class_rows(memory), memory.register.labels.rows["canonical"]
    labelled = (classes["status"] != MERGED) & (classes["label"] != NONE)
    moving = classes["label"][labelled & (canonical[classes["label"]] != classes["label"])]
    for label in np.unique(moving).tolist():
        target = int(canonical[label])
        arriving, present = classes_of(memory, label), classes_of(memory, target)
        for class_id in arriving:
            set_class(memory, class_id, label=target)
        if present:
            largest = [
                max(ids, key=lambda class_id: class_counts(memory)["weight"][class_id]) for ids in (arriving, present)
            ]
            smaller, larger = sorted(largest, key=lambda class_id: class_counts(memory)["weight"][class_id])
            merge(memory, smaller, larger)
        link_classes(memory)


def _close_noise(memory: Memory) -> None:
    """Close the classes that no item is sure of, and whose label is mostly a wrong answer on other classes' items."""
    totals, classes, labels = memory.statistics.questions.rows[0], class_rows(memory), memory.register.labels.rows
    counts, votes = class_counts(memory), memory.statistics.labels.rows["votes"]
    ids = np.flatnonzero((counts["support"] == 0) & (counts["members"] < ITEMS_TO_OPEN))
    ids = ids[(classes["status"][ids] == OPENED) & (classes["label"][ids] != NONE)]
    ids = ids[labels["first_class"][classes["label"][ids]] == ids]
    own = classes["label"][ids]
    won = counts["members"][ids] * totals["votes"] * ONE / max(totals["weight"], 1)
    for class_id in ids[(won < LEAST_VOTES_WON * votes[own]) & (labels["known"][own] == 0)].tolist():
        set_class(memory, class_id, status=PROPOSED)
        memory.register.questions.rows["open_classes"][0] -= 1


def upkeep(memory: Memory) -> None:
    """Close what is only noise, learn β, and choose the classes that every item is scored against."""
    totals, question, classes = (
        memory.statistics.questions.rows[0],
        memory.register.questions.rows[0],
        class_rows(memory),
    )
    if memory.schedule["items"] > memory.options["warm_up_items"]:
        _close_noise(memory)
    items = totals["weight"] / ONE
    # N items fill about β ln(1 + N/β) classes. One step toward that fixed point at each upkeep is enough to follow it.
    question["beta"] = (BETA_SHAPE + question["open_classes"]) / (BETA_RATE + math.log1p(items / question["beta"]))

    ids = np.flatnonzero(classes["status"] == OPENED)
    labels, weights = classes["label"][ids], class_counts(memory)["weight"][ids]
    unlabelled = labels == NONE  # No vote can nominate these, so they come first.
    few = len(ids) <= COMMON and len({*labels[~unlabelled].tolist()}) <= FEW_LABELS
    chosen = np.flatnonzero(unlabelled | few | (weights > COMMON_SHARE * totals["weight"]))
    ids = ids[chosen[np.lexsort((-weights[chosen], ~unlabelled[chosen]))]][:COMMON]
    question["common"] = [*ids, *[NONE] * (COMMON - len(ids))]
