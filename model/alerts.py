"""What an alert says about a novel class."""

import numpy as np

from crowdtally.model import profiles, survey
from crowdtally.model.events import NearClass, NovelClass
from crowdtally.model.kernels.layout import NONE, OPENED
from crowdtally.model.memory import Memory
from crowdtally.model.views import LabelShare

NEAREST = 3
COMPARED = 6
LEAST_DOUBT = 1e-15  # what a double can tell from certainty


def evidence_of(memory: Memory, class_id: int, members: list[int]) -> float:
    """Where an item is of a class with probability p, that class makes its votes 1 / (1 − p) times likelier."""
    belonging = survey.predict(memory, survey.usable(memory, np.array(members, np.int64), 1)).of_class(class_id)
    return float(-np.log(np.maximum(1 - belonging, LEAST_DOUBT)).sum())


def _nearest(memory: Memory, class_id: int, signature: list[LabelShare], members: list[int]) -> list[NearClass]:
    """Among the classes that its items would otherwise have."""
    rivals = memory.items.rows["classes"][members].ravel().tolist()
    rows, shares = memory.classes.rows, {share.label: share.probability for share in signature}
    known = [
        rival for rival in dict.fromkeys(rivals) if rival not in (NONE, class_id) and rows["status"][rival] == OPENED
    ]
    near = []
    for rival in known[:COMPARED]:
        overlap = sum(min(each.probability, shares.get(each.label, 0)) for each in profiles.signature(memory, rival))
        near.append(NearClass(rival, profiles.class_label(memory, rival), round(float(overlap), 4)))
    return sorted(near, key=lambda each: -each.similarity)[:NEAREST]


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
