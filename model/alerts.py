"""What an alert says about a novel class."""

import math
from collections import Counter

from crowdtally.model import profiles
from crowdtally.model.events import NearClass, NovelClass
from crowdtally.model.kernels.layout import NONE, OPENED
from crowdtally.model.memory import Memory
from crowdtally.model.views import LabelShare

NEAREST = 3
LEAST_DOUBT = 1e-7  # what a stored probability can tell from certainty


def evidence_of(memory: Memory, members: list[int]) -> float:
    """Where an item is of a class with probability p, that class makes its votes 1 / (1 − p) times likelier."""
    posterior = memory.items.rows["posterior"]
    return -sum(math.log(max(1 - posterior.item(index, 0), LEAST_DOUBT)) for index in members)


def _nearest(memory: Memory, class_id: int, signature: list[LabelShare], members: list[int]) -> list[NearClass]:
    """Among the classes that its items would otherwise have."""
    rivals = Counter(memory.items.rows["classes"][members].ravel().tolist()).most_common()
    status, shares = memory.classes.rows["status"], {share.label: share.probability for share in signature}
    known = [rival for rival, _ in rivals if rival not in (NONE, class_id) and status.item(rival) == OPENED]
    near = []
    for rival in known[:NEAREST]:
        overlap = sum(min(each.probability, shares.get(each.label, 0)) for each in profiles.signature(memory, rival))
        near.append(NearClass(rival, profiles.class_label(memory, rival), round(float(overlap), 4)))
    return sorted(near, key=lambda each: -each.similarity)


def novel_class(memory: Memory, class_id: int, members: list[int], evidence: float) -> NovelClass:
    signature = profiles.signature(memory, class_id)
    return NovelClass(
        class_id=class_id,
        label=profiles.class_label(memory, class_id),
        items=tuple(memory.item_names.texts[index] for index in members),
        signature=tuple(signature),
        evidence=round(evidence, 2),
        nearest=tuple(_nearest(memory, class_id, signature, members)),
    )
