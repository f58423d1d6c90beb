"""Small mixtures fitted to a sample, to weigh a class before it is made. Each item is predicted from the others.

Annotators, labels and (annotator, label) pairs are numbered within the sample. Counts arrive as zeros.
"""

import math
from typing import NamedTuple

from crowdtally.model.kernels.by_reference import by_reference
from crowdtally.model.kernels.compiler import entry, inlined
from crowdtally.model.kernels.layout import Rows

PASSES = 6
SPLIT_PASSES = 12
SIGNATURE_STRENGTH = 5.0  # of the labels' popularity on a signature
HABIT_STRENGTH = 1.0  # of the crowd's names for a new class on one annotator's
WHOLE_STRENGTH = 4.0  # of a class's signature on an annotator's row for it


@by_reference
class Sample(NamedTuple):
    """Item i has the votes from ``starts[i]`` to ``starts[i + 1]``. ``popularity`` is by label, the rest by vote."""

    starts: Rows
    annotators: Rows
    labels: Rows
    pairs: Rows
    attention: Rows  # the probability that the annotator looked, and did not guess
    popularity: Rows


@by_reference
class Habits(NamedTuple):
    """What attentive votes on a new class have said. The last of ``labels`` is their sum."""

    annotators: Rows
    pairs: Rows
    labels: Rows
    attended: Rows  # for each vote, the probability that it was attentive, given its label


@inlined
def _count_habits(sample: Sample, habits: Habits, item: int, share: float) -> None:
    for vote in range(sample.starts[item], sample.starts[item + 1]):
        amount = share * habits.attended[vote]
        habits.annotators[sample.annotators[vote]] += amount
        habits.pairs[sample.pairs[vote]] += amount
        habits.labels[sample.labels[vote]] += amount
        habits.labels[-1] += amount


@inlined
def _fit_of(sample: Sample, habits: Habits, item: int) -> float:
    """A vote on a new class is the annotator's habit if they looked, and otherwise a guess."""
    fit, product = 0.0, 1.0
    for vote in range(sample.starts[item], sample.starts[item + 1]):
        label, attention = sample.labels[vote], sample.attention[vote]
        crowd = habits.labels[label] + SIGNATURE_STRENGTH * sample.popularity[label]
        crowd /= habits.labels[-1] + SIGNATURE_STRENGTH
        habit = habits.pairs[sample.pairs[vote]] + HABIT_STRENGTH * crowd
        habit *= attention / (habits.annotators[sample.annotators[vote]] + HABIT_STRENGTH)
        probability = habit + (1 - attention) * sample.popularity[label]
        habits.attended[vote] = habit / probability
        product *= probability
        if product < 1e-200:
            fit, product = fit + math.log(product), 1.0
    return fit + math.log(product)


@entry
def fit_new_class(sample: Sample, habits: Habits, known: Rows, shares: Rows, gains: Rows) -> None:
    """Fit a class to the sample's last items, starting from their ``shares``, beside classes that fit as ``known``.

    ``gains`` gets every item's log-likelihood ratio.
    """
    first, rate = len(known) - len(shares), 0.2
    for item in range(first, len(known)):
        _count_habits(sample, habits, item, shares[item - first])
    for _ in range(PASSES + 1):
        members = 0.0
        for item in range(first, len(known)):
            _count_habits(sample, habits, item, -shares[item - first])
            gains[item] = _fit_of(sample, habits, item) - known[item]
            shares[item - first] = rate / (rate + (1 - rate) * math.exp(-gains[item]))
            _count_habits(sample, habits, item, shares[item - first])
            members += shares[item - first]
        rate = (members + 1) / (len(shares) + 4)
    for item in range(first):
        gains[item] = _fit_of(sample, habits, item) - known[item]


@inlined
def _count_halves(sample: Sample, counts: Rows, item: int, weight: float, share: float) -> None:
    for vote in range(sample.starts[item], sample.starts[item + 1]):
        for who in (sample.annotators[vote], len(counts) - 1):
            for label in (sample.labels[vote], len(sample.popularity)):
                counts[who, label, 0] += weight * (1 - share)
                counts[who, label, 1] += weight * share


@inlined
def _vote_in_halves(sample: Sample, counts: Rows, vote: int, strength: float) -> tuple[float, float, float]:
    """A vote's probability in the whole class and in each half. A half tilts the annotator's row as the crowd's."""
    who, said, crowd, every = sample.annotators[vote], sample.labels[vote], len(counts) - 1, len(sample.popularity)
    all_votes = counts[crowd, every, 0] + counts[crowd, every, 1] + SIGNATURE_STRENGTH
    whole = first = second = first_total = second_total = 0.0
    for label in range(every):
        signature = counts[crowd, label, 0] + counts[crowd, label, 1] + SIGNATURE_STRENGTH * sample.popularity[label]
        signature /= all_votes
        row = counts[who, label, 0] + counts[who, label, 1] + WHOLE_STRENGTH * signature
        in_first = row * (counts[crowd, label, 0] / signature + SIGNATURE_STRENGTH)
        in_second = row * (counts[crowd, label, 1] / signature + SIGNATURE_STRENGTH)
        first_total, second_total = first_total + in_first, second_total + in_second
        if label == said:
            whole, first, second = row, in_first, in_second
    return (
        whole / (counts[who, every, 0] + counts[who, every, 1] + WHOLE_STRENGTH),
        (counts[who, said, 0] + strength * first / first_total) / (counts[who, every, 0] + strength),
        (counts[who, said, 1] + strength * second / second_total) / (counts[who, every, 1] + strength),
    )


@entry
def fit_halves(sample: Sample, counts: Rows, strength: float, weights: Rows, shares: Rows) -> float:
    """Divide a class, of which each item is ``weights``, in two. Return the log-likelihood that this gains.

    ``shares`` starts and ends as each item's part in the second half. ``counts`` is by annotator, label and half, with
    a last annotator and a last label for the sums. ``strength`` is that of the tilted row on an annotator's own.
    """
    size = second_size = gain = 0.0
    for item in range(len(weights)):
        _count_halves(sample, counts, item, weights[item], shares[item])
        size, second_size = size + weights[item], second_size + weights[item] * shares[item]
    for _ in range(SPLIT_PASSES):
        gain = 0.0
        for item in range(len(weights)):
            _count_halves(sample, counts, item, -weights[item], shares[item])
            second_size -= weights[item] * shares[item]
            second = (second_size + 1) / (size - weights[item] + 2)
            first = 1 - second
            for vote in range(sample.starts[item], sample.starts[item + 1]):
                whole, in_first, in_second = _vote_in_halves(sample, counts, vote, strength)
                first, second = first * in_first / whole, second * in_second / whole
            shares[item] = second / (first + second)
            gain += weights[item] * math.log(first + second)
            second_size += weights[item] * shares[item]
            _count_halves(sample, counts, item, weights[item], shares[item])
    return gain
