"""Views of classes, annotators and the project, each at a cost that does not grow with its votes.

A sample of recent votes says which cells of the sparse tables are worth showing. The counts shown are exact.
"""

import math

import numpy as np

from crowdtally.model.kernels import scoring
from crowdtally.model.kernels.cells import read_cells
from crowdtally.model.kernels.gather import gather_latest_votes, gather_signature
from crowdtally.model.kernels.layout import BANNED, ESCALATED, NONE, ONE, Rows
from crowdtally.model.schema.views import (
    AnnotatorView,
    ClassSkill,
    ClassView,
    Confusion,
    LabelShare,
    Summary,
    SweepProgress,
)
from crowdtally.model.state.memory import Memory

SAMPLED_VOTES = 512
SHOWN_LABELS = 8
SHOWN_CONFUSIONS = 12
SHOWN_CLASSES = 16
Z_90 = 1.6449


def _counts(memory: Memory, annotator: int, pairs: Rows) -> Rows:
    """For each (class, label), in votes: that label where it is an error, all labels, and the class's own."""
    counts = np.empty((len(pairs), 3), np.int64)
    read_cells(memory.state.cells, annotator, pairs, counts)
    return counts / ONE


def class_label(memory: Memory, class_id: int) -> str | None:
    label = memory.classes.rows["label"].item(class_id)
    return None if label == NONE else memory.spellings.texts[label]


def examples(memory: Memory, class_id: int) -> list[int]:
    """Recent members of a class, the surest first."""
    best, posterior = memory.items.rows["classes"], memory.items.rows["posterior"]
    recent = memory.classes.rows["examples"][class_id].tolist()
    members = [index for index in recent if index != NONE and best.item(index, 0) == class_id]
    return sorted(members, key=lambda index: -posterior.item(index, 0))


def label_shares(memory: Memory, class_id: int) -> dict[int, float]:
    """How the crowd votes on a class, the commonest label first."""
    found = np.empty((SHOWN_LABELS + 1, 2), np.int64)
    commonest = found[: gather_signature(memory.state, class_id, found)].tolist()
    judged = memory.classes.rows["judged"].item(class_id)
    return {label: count / judged for label, count in commonest}


def signature(memory: Memory, shares: dict[int, float]) -> list[LabelShare]:
    texts = memory.spellings.texts
    return [LabelShare(texts[label], int(share * 10_000 + 0.5) / 10_000) for label, share in shares.items()]


def class_view(memory: Memory, class_id: int) -> ClassView:
    row = memory.classes.rows[class_id]
    return ClassView(
        class_id=class_id,
        label=class_label(memory, class_id),
        items=int(row["members"]),
        share=round(int(row["weight"]) / max(int(memory.totals["weight"]), 1), 6),
        novel=bool(row["novel"]),
        signature=signature(memory, label_shares(memory, class_id)),
        examples=[memory.item_names.texts[index] for index in examples(memory, class_id)],
    )


def _skill(memory: Memory, index: int) -> tuple[float, float]:
    """The mean and the strength of the Beta posterior that ``scoring.skill_evidence`` uses."""
    row, totals = memory.annotators.rows[index], memory.totals
    if row["expert"]:
        mean, strength = scoring.EXPERT_SKILL, scoring.EXPERT_STRENGTH
    else:
        mean, strength = crowd_skill(int(totals["agreed"]), int(totals["judged"])), scoring.SKILL_STRENGTH
    judged = int(row["judged"]) / ONE + strength
    return (int(row["agreed"]) / ONE + mean * strength) / judged, judged


def crowd_skill(agreed: int, judged: int) -> float:
    return (agreed / ONE + scoring.CROWD_SKILL * scoring.CROWD_STRENGTH) / (judged / ONE + scoring.CROWD_STRENGTH)


def _interval(skill: float, strength: float) -> tuple[float, float]:
    """Wilson's score interval, which stays within 0 and 1 and is close to the Beta's quantiles."""
    shrink = Z_90**2 / strength
    centre = (skill + shrink / 2) / (1 + shrink)
    half = Z_90 * math.sqrt(skill * (1 - skill) / strength + shrink / (4 * strength)) / (1 + shrink)
    return round(centre - half, 4), round(centre + half, 4)


def _commonest(values: Rows, most: int) -> Rows:
    unique, counts = np.unique(values, return_counts=True)
    return unique[np.argsort(-counts, kind="stable")[:most]]


def _confusions(memory: Memory, index: int, sample: Rows) -> list[Confusion]:
    wrong = sample[memory.classes.rows["label"][sample[:, 0]] != sample[:, 1]]
    keys = _commonest(wrong[:, 0] << 32 | wrong[:, 1], SHOWN_CONFUSIONS)
    pairs = np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1)
    confusions = [
        Confusion(
            class_id,
            class_label(memory, class_id),
            memory.spellings.texts[label],
            round(count, 2),
            round(count / seen, 4),
        )
        for (class_id, label), (count, seen, _) in zip(
            pairs.tolist(), _counts(memory, index, pairs).tolist(), strict=True
        )
        if count > 0
    ]
    return sorted(confusions, key=lambda confusion: -confusion.count)


def _class_skills(memory: Memory, index: int, sample: Rows, skill: float) -> list[ClassSkill]:
    ids = _commonest(sample[:, 0], SHOWN_CLASSES)
    pairs = np.stack([ids, memory.classes.rows["label"][ids]], axis=1)
    strength, texts = scoring.ROW_STRENGTH, memory.spellings.texts
    skills = [
        ClassSkill(class_id, texts[label], round(seen, 2), round((right + strength * skill) / (seen + strength), 4))
        for (class_id, label), (_, seen, right) in zip(
            pairs.tolist(), _counts(memory, index, pairs).tolist(), strict=True
        )
        if seen > 0 and label != NONE
    ]
    return sorted(skills, key=lambda entry: -entry.votes)


def annotator_view(memory: Memory, index: int) -> AnnotatorView:
    row = memory.annotators.rows[index]
    sample = np.empty((min(SAMPLED_VOTES, row["votes"]), 2), np.int64)
    sample = sample[: gather_latest_votes(memory.state, index, sample)]
    skill, strength = _skill(memory, index)
    return AnnotatorView(
        annotator=memory.annotator_names.texts[index],
        votes=int(row["votes"]),
        skill=round(skill, 4),
        interval=_interval(skill, strength),
        banned=bool(row["status"] == BANNED),
        expert=bool(row["expert"]),
        confusions=_confusions(memory, index, sample),
        classes=_class_skills(memory, index, sample, skill),
    )


def summary(memory: Memory, sweep: SweepProgress | None) -> Summary:
    totals = memory.totals
    statuses = totals["statuses"].tolist()
    return Summary(
        votes=int(totals["votes"]),
        items=len(memory.item_names),
        annotators=int(totals["annotators"]),
        labels=int(totals["labels"]),
        classes=int(totals["open_classes"]),
        gold=int(totals["gold"]),
        retired=sum(statuses[ESCALATED + 1 :]),
        escalated=statuses[ESCALATED],
        beta=round(float(totals["beta"]), 4),
        skill=round(crowd_skill(int(totals["agreed"]), int(totals["judged"])), 4),
        settings=memory.settings,
        sweep=sweep,
    )
