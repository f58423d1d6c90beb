"""The one likelihood: the probability that annotator a says v about an item of class c, whose label is L.

Someone who does not know an item guesses by how common each label is, g, and may guess right::

    P(v | a, c) = (1 − u) [v = L] + u g(v)

u is their *ignorance*. So an item of a common class is seldom got wrong, and a rare label is seldom a mistake. Overlap
and gold then move each part of this toward what was counted, always as (hits + strength × mean) / (trials + strength)::

    P(L | a, c) = 1 − e         e       ← the class's error rate, tilted by a's skill ← u (1 − g(L))
    P(v | a, c) = e w(v)        w(v)    ← the crowd's wrong answers on c              ← g(v) / (1 − g(L))

These functions are plain arithmetic. Kernels compile them, and profiles and assignment call them as they are.
Counts are in votes.
"""

import math

from crowdtally.model.kernels.compiler import shared
from crowdtally.model.kernels.layout import Row

FIRST_EXPOSURE = 0.75  # The chance that a guess is wrong, until a vote has been judged. It only scales what is shown.
MOST_ERROR = 0.99


@shared
def shrunk(hits: float, trials: float, mean: float, strength: float) -> float:
    """The mean of a Beta or Dirichlet posterior.

    >>> shrunk(1, 2, mean=0.8, strength=8)
    0.74
    """
    return (hits + strength * mean) / (trials + strength)


@shared
def mean_exposure(exposed: float, judged: float) -> float:
    """A vote's *exposure* is the chance that a guess on its item is wrong, 1 − g(L). Only then does ignorance show."""
    return shrunk(exposed, judged, FIRST_EXPOSURE, 1.0)


@shared
def crowd_error(priors: Row, errors: float, exposed: float, exposure: float) -> float:
    """How often the crowd is wrong: its ignorance times the mean exposure."""
    return min(shrunk(errors, exposed, priors.ignorance, priors.crowd_strength) * exposure, MOST_ERROR)


@shared
def annotator_error(priors: Row, errors: float, trials: float, crowd: float, expert: bool) -> float:
    """How often an annotator is wrong. ``trials`` is their exposure over the mean, so luck is not taken for skill."""
    mean, strength = (1 - priors.expert_skill, priors.expert_strength) if expert else (crowd, priors.own_strength)
    return min(shrunk(errors, trials, mean, strength), MOST_ERROR)


@shared
def care(priors: Row, errors: float, expected: float) -> float:
    """How many times fewer errors to expect of someone who made these where the crowd would have made ``expected``.

    The square root allows for questions that call for different skills.
    """
    return math.sqrt((expected + priors.own_strength) / (errors + priors.own_strength))


@shared
def branch_error(priors: Row, errors: float, judged: float, overall: float) -> float:
    """How often an annotator is wrong in one branch of the taxonomy."""
    return min(shrunk(errors, judged, overall, priors.crowd_strength), MOST_ERROR)


@shared
def class_error(priors: Row, errors: float, judged: float, ignorance: float, popularity: float) -> float:
    """How often the crowd gets a class wrong. ``popularity`` is g of its label."""
    return shrunk(errors, judged, min(ignorance * (1 - popularity), MOST_ERROR), priors.class_strength)


@shared
def tilted(of_class: float, of_annotator: float, of_crowd: float) -> float:
    """An annotator's errors on a class are to the crowd's as they are on all classes.

    >>> round(tilted(0.5, of_annotator=0.1, of_crowd=0.25), 2)
    0.2
    """
    return min(of_class * of_annotator / of_crowd, MOST_ERROR)


@shared
def own_error(priors: Row, errors: float, judged: float, expected: float) -> float:
    """e: how often an annotator gets one class wrong, from their own votes on it and what ``tilted`` expects."""
    return shrunk(errors, judged, expected, priors.row_strength)


@shared
def crowd_confusion(priors: Row, said: float, errors: float, guessed: float, of_crowd: float) -> float:
    """The share of the crowd's errors on a class that are one label. ``guessed`` is its share of wrong guesses."""
    return shrunk(said, errors, guessed, priors.class_strength * of_crowd)


@shared
def own_confusion(said: float, errors: float, of_crowd: float, strength: float) -> float:
    """w: the share of an annotator's errors on a class that are one label."""
    return shrunk(said, errors, of_crowd, strength)
