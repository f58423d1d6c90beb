"""Views of classes, annotators and the project. Each follows from the statistics, whenever it is rendered."""

import math
from typing import NamedTuple

import numpy as np

from crowdtally.model.kernels.cells import ERROR, ROW
from crowdtally.model.kernels.layout import BANNED, ESCALATED, NONE, ONE, Rows
from crowdtally.model.kernels.scoring import rule as scoring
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
from crowdtally.model.state.statistics import parts_of

SHOWN_LABELS = 8
SHOWN_CONFUSIONS = 12
SHOWN_CLASSES = 16
Z_90 = 1.6449


class Backdrop(NamedTuple):
    """The project's sums that every class's or annotator's view depends on. When one moves, they are all outdated."""

    weights: int
    crowd: float


def backdrop(memory: Memory) -> Backdrop:
    totals = memory.statistics.questions.rows[0]
    return Backdrop(int(totals["weight"]), crowd_skill(int(totals["agreed"]), int(totals["judged"])))


def class_label(memory: Memory, class_id: int) -> str | None:
    label = memory.register.classes.rows["label"].item(class_id)
    return None if label == NONE else memory.register.spellings.texts[label]


def examples(memory: Memory, class_id: int) -> list[int]:
    """The slots of recent members of a class, the surest first."""
    numbers = memory.register.classes.rows["examples"][class_id]
    recent = memory.items.existing(numbers[numbers != NONE]).tolist()
    best, posterior = memory.items.rows["classes"], memory.items.rows["posterior"]
    return sorted(
        (slot for slot in recent if best.item(slot, 0) == class_id), key=lambda slot: -posterior.item(slot, 0)
    )


def label_shares(memory: Memory, class_id: int) -> dict[int, float]:
    """How the crowd votes on a class, the commonest label first."""
    counts = memory.statistics.classes.rows[class_id]
    cells = memory.statistics.cells_of(counts)[:SHOWN_LABELS]
    votes = [(memory.register.classes.rows["label"].item(class_id), int(counts["agreed"]))]
    votes += zip(parts_of(cells["key"])[2].tolist(), cells["count"].tolist(), strict=True)
    commonest = sorted(votes, key=lambda each: -each[1])[:SHOWN_LABELS]
    return {label: count / int(counts["judged"]) for label, count in commonest if count and label != NONE}


def signature(memory: Memory, shares: dict[int, float]) -> list[LabelShare]:
    texts = memory.register.spellings.texts
    return [LabelShare(texts[label], int(share * 10_000 + 0.5) / 10_000) for label, share in shares.items()]


def class_view(memory: Memory, class_id: int) -> ClassView:
    counts = memory.statistics.classes.rows[class_id]
    return ClassView(
        class_id=class_id,
        label=class_label(memory, class_id),
        items=int(counts["members"]),
        share=round(int(counts["weight"]) / max(backdrop(memory).weights, 1), 6),
        novel=bool(memory.register.classes.rows["novel"][class_id]),
        signature=signature(memory, label_shares(memory, class_id)),
        examples=[memory.items.ids.texts[slot] for slot in examples(memory, class_id)],
    )


def _skill(memory: Memory, index: int) -> tuple[float, float]:
    """The mean and the strength of the Beta posterior that ``scoring.skill_evidence`` uses."""
    row = memory.statistics.annotators.rows[index]
    if memory.register.annotators.rows["expert"][index]:
        mean, strength = scoring.EXPERT_SKILL, scoring.EXPERT_STRENGTH
    else:
        mean, strength = backdrop(memory).crowd, scoring.SKILL_STRENGTH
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


def _confusions(memory: Memory, rows: Rows, errors: Rows) -> list[Confusion]:
    seen = dict(zip(parts_of(rows["key"])[1].tolist(), rows["count"].tolist(), strict=True))
    _, ids, labels = parts_of(errors["key"])
    texts = memory.register.spellings.texts
    return [
        Confusion(
            class_id,
            class_label(memory, class_id),
            texts[label],
            round(count / ONE, 2),
            round(count / seen[class_id], 4),
        )
        for class_id, label, count in zip(ids.tolist(), labels.tolist(), errors["count"].tolist(), strict=True)
    ]


def _class_skills(memory: Memory, rows: Rows, skill: float) -> list[ClassSkill]:
    strength, ids = scoring.ROW_STRENGTH, parts_of(rows["key"])[1].tolist()
    return [
        ClassSkill(class_id, label, round(seen, 2), round((right + strength * skill) / (seen + strength), 4))
        for class_id, seen, right in zip(
            ids, (rows["count"] / ONE).tolist(), (rows["agreed"] / ONE).tolist(), strict=True
        )
        if (label := class_label(memory, class_id)) is not None
    ]


def annotator_view(memory: Memory, index: int) -> AnnotatorView:
    row, counts = memory.register.annotators.rows[index], memory.statistics.annotators.rows[index]
    cells = memory.statistics.cells_of(counts)
    kinds = parts_of(cells["key"])[0]
    rows, errors = cells[kinds == ROW], cells[np.flatnonzero(kinds == ERROR)[:SHOWN_CONFUSIONS]]
    skill, strength = _skill(memory, index)
    return AnnotatorView(
        annotator=memory.register.annotator_names.texts[index],
        votes=int(counts["votes"]),
        skill=round(skill, 4),
        interval=_interval(skill, strength),
        banned=bool(row["status"] == BANNED),
        expert=bool(row["expert"]),
        confusions=_confusions(memory, rows, errors),
        classes=_class_skills(memory, rows[:SHOWN_CLASSES], skill),
    )


def summary(memory: Memory, sweep: SweepProgress | None) -> Summary:
    totals, counts, question = (
        memory.statistics.totals,
        memory.statistics.questions.rows[0],
        memory.register.questions.rows[0],
    )
    statuses = totals["statuses"].tolist()
    return Summary(
        votes=int(counts["votes"]),
        items=int(totals["items"]),
        annotators=int(totals["annotators"]),
        labels=int(counts["labels"]),
        classes=int(question["open_classes"]),
        gold=int(counts["gold"]),
        retired=sum(statuses[ESCALATED + 1 :]),
        escalated=statuses[ESCALATED],
        beta=round(float(question["beta"]), 4),
        skill=round(backdrop(memory).crowd, 4),
        settings=memory.settings,
        sweep=sweep,
    )
