"""Views of classes, annotators and the project. Each follows from the statistics, whenever it is rendered."""

import math
from typing import NamedTuple

import numpy as np

from crowdtally.model.kernels.cells import ERROR, ROW
from crowdtally.model.kernels.layout import BANNED, ESCALATED, NONE, ONE, Rows
from crowdtally.model.kernels.scoring import rule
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
SHOWN_CLASSES = 200
EXACT_SHARES = 64  # classes
Z_90 = 1.6449


class Crowd(NamedTuple):
    """How often a question's votes are wrong, and how often a guess would be."""

    error: float
    exposure: float


class Backdrop(NamedTuple):
    """The sums that every class's or annotator's view depends on. When one moves, all those views are outdated.

    So they are rounded: to two decimals for annotators, and where there are many classes to a part in a hundred.
    """

    weights: tuple[int, ...]
    crowds: tuple[Crowd, ...]


def crowd_of(memory: Memory, question: int) -> Crowd:
    totals = memory.statistics.questions.rows[question]
    judged, agreed, exposed = (int(totals[name]) / ONE for name in ("judged", "agreed", "exposed"))
    exposure = rule.mean_exposure(exposed, judged)
    return Crowd(rule.crowd_error(memory.priors, judged - agreed, exposed, exposure), exposure)


def _shown_crowd(memory: Memory, question: int) -> Crowd:
    return Crowd._make(round(each, 2) or float(f"{each:.1g}") for each in crowd_of(memory, question))


def _shown_weight(memory: Memory, question: int) -> int:
    weight = max(memory.statistics.questions.rows["weight"].item(question), 1)
    if memory.register.questions.rows["open_classes"][question] <= EXACT_SHARES:
        return int(weight)
    step = 1 << max(weight.bit_length() - 8, 0)
    return int(-(-weight // step) * step)


def backdrop(memory: Memory) -> Backdrop:
    return Backdrop((_shown_weight(memory, 0),), (_shown_crowd(memory, 0),))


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
    row, counts = memory.register.classes.rows[class_id], memory.statistics.classes.rows[class_id]
    return ClassView(
        class_id=class_id,
        label=class_label(memory, class_id),
        items=int(counts["members"]),
        share=round(int(counts["weight"]) / _shown_weight(memory, row["question"]), 6),
        novel=bool(row["novel"]),
        signature=signature(memory, label_shares(memory, class_id)),
        named=bool(row["pattern"] and row["label"] != NONE),
        examples=[memory.items.ids.texts[slot] for slot in examples(memory, class_id)],
    )


def skill_of(memory: Memory, index: int) -> tuple[float, float]:
    """The mean of an annotator's skill, and the votes that it rests on, the prior's included."""
    row, counts, priors = (
        memory.register.annotators.rows[index],
        memory.statistics.annotators.rows[index],
        memory.priors,
    )
    if row["status"] == BANNED and row["strength_at_ban"]:
        return float(row["skill_at_ban"]), float(row["strength_at_ban"])
    crowd, expert = _shown_crowd(memory, 0), bool(row["expert"])
    errors, trials = int(counts["judged"] - counts["agreed"]) / ONE, int(counts["exposed"]) / ONE / crowd.exposure
    strength = priors.expert_strength if expert else priors.skill_strength
    return 1 - rule.annotator_error(priors, errors, trials, crowd.error, expert), trials + strength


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
    """How hard a class is for others is left out, so that one annotator's view does not change with another's vote."""
    ids, classes = parts_of(rows["key"])[1], memory.register.classes.rows
    judging = (classes["pattern"][ids] == 0) & (classes["label"][ids] != NONE)
    ids, seen, right = ids[judging], rows["count"][judging] / ONE, rows["agreed"][judging] / ONE
    skills = 1 - rule.own_error(memory.priors, seen - right, seen, 1 - skill)
    labels = memory.register.spellings.spell(classes["label"][ids])
    return list(map(ClassSkill, ids.tolist(), labels, seen.round(2).tolist(), np.round(skills, 4).tolist()))


def annotator_view(memory: Memory, index: int) -> AnnotatorView:
    row, counts = memory.register.annotators.rows[index], memory.statistics.annotators.rows[index]
    cells = memory.statistics.cells_of(counts)
    kinds = parts_of(cells["key"])[0]
    rows, errors = cells[kinds == ROW], cells[np.flatnonzero(kinds == ERROR)[:SHOWN_CONFUSIONS]]
    skill, strength = skill_of(memory, index)
    return AnnotatorView(
        annotator=memory.register.annotator_names.texts[index],
        votes=int(counts["cast" if row["status"] == BANNED else "votes"]),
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
        skill=round(1 - crowd_of(memory, 0).error, 4),
        settings=memory.settings,
        sweep=sweep,
    )
