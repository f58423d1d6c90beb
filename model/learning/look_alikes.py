"""The search for a class that nobody has a name for, by its pictures: recent items that are each other's neighbours.

Four things look the same and are not new. A known class that has become commoner has recent neighbours only as often
as its items are recent. A change of season or camera gives them to every recent item. A burst of pictures of one
known thing gets the same label from everybody. And careless newcomers disagree about anything.
"""

import numpy as np

from crowdtally.model.kernels.layout import ONE, Rows
from crowdtally.model.kernels.pictures import LENGTH
from crowdtally.model.learning import novelty, survey
from crowdtally.model.state.memory import Memory
from crowdtally.model.state.tables import Indices

SIZES = np.array([8, 12, 16, 24, 32])  # of the neighbourhoods that are tried
AGES = np.array([0.25, 0.5, 0.75, 1])  # When a class began is not known, so these shares of the latest are tried.
LEAST_SURPRISE = 11.0  # minus the logarithm of the chance that so many neighbours are recent
MOST_AGREEMENT = 0.75


def _pictured(memory: Memory, slots: Indices) -> Indices:
    kept: Indices = slots[memory.items.rows["picture_scale"][slots] != 0]
    return kept


def _voted_alike(memory: Memory, items: Indices, count: int) -> Rows:
    """For each of the last ``count`` items, which items have at least half of their votes among its labels."""
    ballots = survey.ballots(memory, items)
    labels, columns = np.unique(ballots.labels, return_inverse=True)
    tallies = np.zeros((len(items), len(labels)), np.float32)
    np.add.at(tallies, (ballots.by_vote(np.arange(len(items))), columns), 1)
    alike: Rows = 2 * np.sign(tallies[-count:]) @ tallies.T >= tallies.sum(axis=1)
    return alike


def _nearest(middles: Rows, vectors: Rows, alike: Rows) -> Rows:
    # Products of whole numbers are exact, so the order is the same on every machine.
    nearness = (middles @ vectors.T + 2 * LENGTH**2 * alike).astype(np.int64) * len(vectors) + np.arange(len(vectors))
    nearest = np.argpartition(-nearness, SIZES[-1], axis=1)[:, : SIZES[-1]]
    return np.take_along_axis(nearest, np.argsort(-np.take_along_axis(nearness, nearest, 1), axis=1), 1)


def _neighbours(memory: Memory, items: Indices, count: int) -> Rows:
    """A neighbourhood for each of the last ``count`` items: the places of its members, from the middle outward.

    The middle is the mean of the item and its nearest few, since one picture shows much besides its class. Items that
    were voted alike come before the others, which parts a new class from a known one that looks like it.
    """
    vectors = np.rint(memory.items.pictures.rows[items] * memory.items.rows["picture_scale"][items, None]).astype(float)
    vectors -= np.rint(vectors.mean(axis=0))
    vectors = np.rint(vectors * LENGTH / np.sqrt((vectors**2).sum(axis=1, keepdims=True) + 1))
    alike = _voted_alike(memory, items, count)
    core = _nearest(vectors[-count:], vectors, alike)[:, : SIZES[0] // 2]
    return _nearest(np.rint(vectors[core].mean(axis=1)), vectors, alike)


def _agreement(memory: Memory, items: Indices) -> tuple[float, dict[int, float]]:
    """The share of the votes on these items that their commonest label has, and each label's share."""
    labels, votes = np.unique(survey.ballots(memory, items).labels, return_counts=True)
    shares = (votes / votes.sum()).round(4)
    return float(shares.max()), dict(zip(labels.tolist(), shares.tolist(), strict=True))


def _divergence(found: Rows, expected: Rows) -> Rows:
    return found * np.log(np.maximum(found, 1e-12) / np.maximum(expected, 1e-12))


def _surprise(neighbours: Rows, classes: Rows, recent: Rows) -> Rows:
    """For each neighbourhood and size, how unlikely it is that so many of its members are recent by chance."""
    usual = max(recent.mean(), float(np.median(recent[neighbours[recent[-len(neighbours) :], 1:]].mean(axis=1))))
    of_class = (np.bincount(classes, recent) + usual) / (np.bincount(classes) + 1)
    found = recent[neighbours].cumsum(axis=1)[:, SIZES - 1] / SIZES
    expected = np.maximum(of_class[classes[neighbours]].cumsum(axis=1)[:, SIZES - 1] / SIZES, usual)
    divergence = _divergence(found, expected) + _divergence(1 - found, 1 - expected)
    return (SIZES * divergence * (found > expected)).round(6)


def find_pattern(memory: Memory, question: int) -> novelty.Pattern | None:
    voted = int(memory.statistics.questions.rows["weight"][question]) // ONE
    if memory.register.questions.rows["picture_weight"][question] == 0 or voted <= memory.options["warm_up_items"]:
        return None
    latest, boundary = survey.latest(memory, question, min(novelty.WINDOWS[0], voted // 2), least_votes=1)
    control = _pictured(memory, survey.spread(memory, question, novelty.CONTROL_ITEMS, boundary, least_votes=1))
    latest, control = _pictured(memory, latest), control[memory.items.rows["latest"][control] < boundary]
    if min(len(latest), len(control)) < novelty.LEAST_ITEMS:
        return None
    items = np.concatenate([control, latest])
    neighbours = _neighbours(memory, items, len(latest))
    classes = np.unique(memory.items.rows["classes"][items, 0], return_inverse=True)[1]
    recent = np.arange(len(items)) >= len(items) - np.ceil(len(latest) * AGES)[:, None]
    surprise = np.array([_surprise(neighbours, classes, each) for each in recent])
    age, centre, size = np.unravel_index(surprise.argmax(), surprise.shape)
    members = neighbours[centre, : SIZES[size]]
    members = members[recent[age, members]]
    if surprise.max() < LEAST_SURPRISE:
        return None
    skill, usual_skill = (survey.ballots(memory, each).skills.mean() for each in (items[members], control))
    if skill < novelty.LEAST_ATTENTION * usual_skill:
        return None
    agreement, signature = _agreement(memory, items[members])
    shares = np.zeros(len(items))
    shares[members] = np.linspace(0.95, 0.9, len(members))  # The innermost are the surest.
    pattern = novelty.Pattern(latest, shares[len(control) :], float(surprise.max()), signature)
    return None if agreement > MOST_AGREEMENT or novelty.was_announced(memory, pattern) else pattern
