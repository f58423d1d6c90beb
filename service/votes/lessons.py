"""What a player should learn next, so that the crowd comes to cover what it lacks. docs/game.md gives the rule."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import msgspec

from crowdtally.model.views import AnnotatorView, ClassView

KNOWS_SKILL, KNOWS_VOTES = 0.75, 3
"""A player knows a label once they name it rightly this often, over at least this many answers."""


class Lesson(msgspec.Struct, frozen=True):
    """A label to learn. Lessons are ranked by `value`, which has no unit.

    `reason` is `confused` where the player often calls it `confused_with`, `unmet` where they have not yet answered on
    it, and otherwise `unsure`. `known_by` counts the leading players who know it, and `crowd_skill` is the share of all
    votes on its items that are right.
    """

    label: str
    reason: Literal["confused", "unmet", "unsure"]
    confused_with: str | None
    skill: float | None
    crowd_skill: float
    known_by: int
    items: int
    value: float


def lessons(
    player: AnnotatorView | None, others: Sequence[AnnotatorView], classes: Sequence[ClassView]
) -> list[Lesson]:
    """Rank the labels that the player does not know, the most valuable first.

    value = (the label's share of the items) × (the crowd's error on it) × (the player's error on it) / (1 + known_by)

    The first two are the wrong votes that there are to save, the third is how many of theirs the player can save, and
    the last sends different players to different labels.
    """
    known_by = Counter(label for other in others for label in _known(other))
    known = _known(player) if player else set()
    skills = {each.class_id: each.skill for each in player.classes} if player else {}
    mistakes = sorted(player.confusions, key=lambda each: each.count) if player else []
    confused = {each.class_id: each.voted for each in mistakes if each.count >= 1}
    found: dict[str, Lesson] = {}
    for view in sorted(classes, key=lambda view: view.items):  # so that a label's largest class speaks for it
        if view.label is None or view.label in known:
            continue
        agreed = next((share.probability for share in view.signature if share.label == view.label), 0)
        crowd_skill = (agreed * view.items + 0.5) / (view.items + 1)
        skill = skills.get(view.class_id)
        error = 1 - (crowd_skill if skill is None else skill)
        found[view.label] = Lesson(
            view.label,
            "confused" if view.class_id in confused else "unmet" if skill is None else "unsure",
            confused.get(view.class_id),
            skill,
            round(crowd_skill, 6),
            known_by[view.label],
            view.items,
            view.share * (1 - crowd_skill) * error / (1 + known_by[view.label]),
        )
    return sorted(found.values(), key=lambda lesson: (-lesson.value, lesson.label))


def _known(player: AnnotatorView) -> set[str | None]:
    return {each.label for each in player.classes if each.skill >= KNOWS_SKILL and each.votes >= KNOWS_VOTES}
