"""The periodic care of a question's classes: closing noise, learning β, and choosing which are scored unasked."""

import math

import numpy as np

from crowdtally.model.kernels.classes import is_warming_up
from crowdtally.model.kernels.layout import COMMON, NONE, ONE, OPENED, PATTERNS, PICTURED, PROPOSED
from crowdtally.model.learning import survey
from crowdtally.model.reading import profiles
from crowdtally.model.state.classes import class_counts, class_rows, set_class
from crowdtally.model.state.memory import Memory
from crowdtally.model.state.tables import Indices

COMMON_SHARE = 0.2  # A class with this share of the items is scored even where nobody voted for it.


def _close_noise(memory: Memory, question: int, opened: Indices) -> None:
    """Close the classes that no item is sure of, and whose label is mostly a wrong answer on other classes' items."""
    totals, priors = memory.statistics.questions.rows[question], memory.priors
    classes, counts, labels = class_rows(memory), class_counts(memory), memory.register.labels.rows
    ids = opened[(counts["support"][opened] == 0) & (counts["members"][opened] < priors.items_to_open)]
    ids = ids[(classes["pattern"][ids] == 0) & (classes["extra"][ids] == 0) & (classes["confirmed"][ids] == 0)]
    own = classes["label"][ids]
    won = counts["members"][ids] * totals["votes"] * ONE / max(totals["weight"], 1)
    noise = (won < priors.least_votes_won * survey.votes_for(memory, question, own)) & (labels["known"][own] == 0)
    noise &= memory.tree.update()["listed"][own] == 0
    for class_id in ids[noise].tolist():
        set_class(memory, class_id, status=PROPOSED)
        memory.register.questions.rows["open_classes"][question] -= 1


def nominate_patterns(memory: Memory) -> None:
    """Nobody votes for a pattern class by its name, so the two labels that its items get most stand in for it."""
    table, classes = memory.register.labels, class_rows(memory)
    due: dict[int, list[int]] = {}
    ids = np.flatnonzero((classes["pattern"] != 0) & np.isin(classes["status"], (OPENED, PROPOSED)))
    for class_id in ids[np.argsort(-class_counts(memory)["weight"][ids], kind="stable")].tolist():
        for label in list(profiles.label_shares(memory, class_id))[:2]:
            due.setdefault(label, []).append(class_id)
    for label in {*memory.working.nominating, *due}:
        wanted = [*due.get(label, []), *[NONE] * PATTERNS][:PATTERNS]
        if table.rows["patterns"][label].tolist() != wanted:
            table.rows["patterns"][label] = wanted
            table.touched.add(label)
    memory.working.nominating = sorted(due)


def upkeep(memory: Memory, question: int) -> None:
    totals, row, classes = (
        memory.statistics.questions.rows[question],
        memory.register.questions.rows[question],
        class_rows(memory),
    )

    def opened() -> Indices:
        return np.flatnonzero((classes["status"] == OPENED) & (classes["question"] == question))

    if not is_warming_up(totals["weight"], memory.options["warm_up_items"]):
        _close_noise(memory, question, opened())
    # N items fill about β ln(1 + N/β) classes. One step toward that fixed point at each upkeep is enough to follow it.
    row["beta"] = (1 + row["open_classes"]) / (1 + math.log1p(totals["weight"] / ONE / row["beta"]))

    ids = opened()
    if memory.schedule["dimensions"]:
        largest = ids[np.argsort(-memory.statistics.prototypes.rows["weight"][ids + 1], kind="stable")][:PICTURED]
        row["largest"] = [*largest, *[NONE] * (PICTURED - len(largest))]
    ids = ids[classes["pattern"][ids] == 0]
    weights = class_counts(memory)["weight"][ids]
    chosen = np.flatnonzero(weights > COMMON_SHARE * totals["weight"])
    ids = ids[chosen[np.argsort(-weights[chosen], kind="stable")]][:COMMON]
    row["common"] = [*ids, *[NONE] * (COMMON - len(ids))]
