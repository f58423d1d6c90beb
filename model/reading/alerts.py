"""What an alert says about a novel class."""

import math
from collections.abc import Iterable

from crowdtally.model.kernels.layout import NONE, OPENED
from crowdtally.model.reading import profiles
from crowdtally.model.schema.events import NearClass, NovelClass
from crowdtally.model.state.memory import Memory

NEAREST = 3
LEAST_DOUBT = 1e-7  # what a stored probability can tell from certainty


def evidence_of(probabilities: Iterable[float]) -> float:
    """Where an item is of a class with probability p, that class makes its votes 1 / (1 − p) times likelier."""
    return -sum(math.log(max(1 - each, LEAST_DOUBT)) for each in probabilities)


def _nearest(memory: Memory, class_id: int, shares: dict[int, float], members: list[int]) -> list[NearClass]:
    """Among the classes that its items would otherwise have."""
    classes, status = memory.items.rows["classes"], memory.register.classes.rows["status"]
    rivals = [each for index in members for each in classes[index].tolist() if each not in (NONE, class_id)]
    known = [rival for rival in dict.fromkeys(rivals) if status.item(rival) == OPENED]
    near = []
    for rival in sorted(known, key=rivals.count, reverse=True)[:NEAREST]:
        theirs = profiles.label_shares(memory, rival)
        overlap = sum(min(theirs[label], shares[label]) for label in theirs.keys() & shares.keys())
        near.append(NearClass(rival, profiles.class_label(memory, rival), round(float(overlap), 4)))
    return sorted(near, key=lambda each: -each.similarity)


def novel_class(memory: Memory, class_id: int, members: list[int], evidence: float) -> NovelClass:
    shares = profiles.label_shares(memory, class_id)
    return NovelClass(
        class_id=class_id,
        label=profiles.class_label(memory, class_id),
        items=tuple(memory.items.ids.texts[index] for index in members),
        signature=tuple(profiles.signature(memory, shares)),
        evidence=round(evidence, 2),
        nearest=tuple(_nearest(memory, class_id, shares, members)),
        question=memory.working.questions[memory.register.classes.rows["question"][class_id]] or None,
    )
