"""The search for a class that nobody has a name for, by its pictures: recent items that are each other's neighbours.

Three things look the same and are not new. A known class that has become commoner has recent neighbours only as often
as its items are recent. A change of season or camera gives them to every recent item. And a burst of pictures of one
known thing gets the same label from everybody.
"""

import numpy as np

from crowdtally.model.kernels.layout import ONE, Rows
from crowdtally.model.learning import novelty, survey
from crowdtally.model.state.memory import Memory
from crowdtally.model.state.tables import Indices

LATEST, CONTROL = 192, 768
SIZES = np.array([8, 12, 16, 24, 32])  # of the neighbourhoods that are tried
LEAST_SURPRISE = 11.0  # minus the logarithm of the chance that so many neighbours are recent
MOST_AGREEMENT = 0.75


def _pictured(memory: Memory, slots: Indices) -> Indices:
    kept: Indices = slots[memory.items.rows["picture_scale"][slots] != 0]
    return kept


def _neighbours(memory: Memory, items: Indices, count: int) -> Rows:
    """For each of the last ``count`` items, the places of those nearest to it, itself first."""
    # Products of whole numbers are exact, so the order is the same on every machine.
    vectors = np.rint(memory.items.pictures.rows[items] * memory.items.rows["picture_scale"][items, None]).astype(float)
    nearness = (vectors[-count:] @ vectors.T).astype(np.int64) * len(items) + np.arange(len(items))
    nearest = np.argpartition(-nearness, SIZES[-1], axis=1)[:, : SIZES[-1]]
    return np.take_along_axis(nearest, np.argsort(-np.take_along_axis(nearness, nearest, 1), axis=1), 1)


def _agreement(memory: Memory, items: Indices) -> tuple[float, dict[int, float]]:
    """The share of the votes on these items that their commonest label has, and each label's share."""
    labels, votes = np.unique(survey.ballots(memory, items).labels, return_counts=True)
    shares = (votes / votes.sum()).round(4)
    return float(shares.max()), dict(zip(labels.tolist(), shares.tolist(), strict=True))


def _divergence(found: Rows, expected: Rows) -> Rows:
    return found * np.log(np.maximum(found, 1e-12) / np.maximum(expected, 1e-12))


def find_pattern(memory: Memory, question: int) -> novelty.Pattern | None:
    voted = int(memory.statistics.questions.rows["weight"][question]) // ONE
    if memory.register.questions.rows["picture_weight"][question] == 0 or voted <= memory.options["warm_up_items"]:
        return None
    latest, boundary = survey.latest(memory, question, min(LATEST, voted // 3), least_votes=1)
    control = _pictured(memory, survey.spread(memory, question, CONTROL, boundary, least_votes=1))
    latest, control = _pictured(memory, latest), control[memory.items.rows["latest"][control] < boundary]
    if min(len(latest), len(control)) < novelty.LEAST_ITEMS:
        return None
    items = np.concatenate([control, latest])
    neighbours, recent = _neighbours(memory, items, len(latest)), np.arange(len(items)) >= len(control)
    classes = np.unique(memory.items.rows["classes"][items, 0], return_inverse=True)[1]
    usual = max(len(latest) / len(items), float(np.median(recent[neighbours[:, 1:]].mean(axis=1))))
    of_class = (np.bincount(classes, recent) + usual) / (np.bincount(classes) + 1)
    found = recent[neighbours].cumsum(axis=1)[:, SIZES - 1] / SIZES
    expected = np.maximum(of_class[classes[neighbours]].cumsum(axis=1)[:, SIZES - 1] / SIZES, usual)
    surprise = (
        SIZES * (_divergence(found, expected) + _divergence(1 - found, 1 - expected)) * (found > expected)
    ).round(6)
    centre, size = np.unravel_index(surprise.argmax(), surprise.shape)
    members = neighbours[centre, : SIZES[size]]
    members = members[recent[members]]
    if surprise.max() < LEAST_SURPRISE:
        return None
    agreement, signature = _agreement(memory, items[members])
    shares = np.zeros(len(items))
    shares[members] = 0.95
    pattern = novelty.Pattern(latest, shares[recent], float(surprise.max()), signature)
    return None if agreement > MOST_AGREEMENT or novelty.was_announced(memory, pattern) else pattern
