"""Run a batch method on votes given as text, and name its anonymous classes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from crowdtally.model.reference.variational import UNKNOWN, Votes, fit
from crowdtally.model.reference.weights import DirichletWeights, GammaPrior, StickWeights, Weights

METHODS = ("majority", "bac", "npbac", "npbac-gamma")

FIXED_BETA = 10.0
FEWEST_STICKS = 10
STARTS = 4


@dataclass(frozen=True, slots=True)
class Row:
    """An item's best label. ``class_id`` is None for an item that has gold but no vote."""

    item: str
    label: str
    confidence: float
    votes: int
    class_id: int | None


def aggregate(
    method: str,
    items: Sequence[str],
    annotators: Sequence[str],
    labels: Sequence[str],
    *,
    gold: Mapping[str, str] | None = None,
    seed: int = 0,
) -> list[Row]:
    """Return a row for each item, in order of first appearance.

    An annotator's last vote on an item counts. Labels are compared exactly as given. Gold items are the training set.

    >>> aggregate("majority", ["i"] * 4, ["a", "b", "c", "d"], ["oak", "elm", "oak", "oak"])
    [Row(item='i', label='oak', confidence=0.75, votes=4, class_id=1)]
    """
    if method not in METHODS:
        raise ValueError(f"unknown method {method!r}: choose from {', '.join(METHODS)}")
    if not len(items) == len(annotators) == len(labels):
        raise ValueError(f"got {len(items)} items, {len(annotators)} annotators and {len(labels)} labels")
    gold = gold or {}
    latest = dict(zip(zip(items, annotators, strict=True), labels, strict=True))
    item_numbers = {item: number for number, item in enumerate(dict.fromkeys(items))}
    unvoted = [Row(item, label, 1.0, 0, None) for item, label in gold.items() if item not in item_numbers]
    if not latest:
        return unvoted

    annotator_numbers = {annotator: number for number, annotator in enumerate(dict.fromkeys(annotators))}
    names = sorted(set(latest.values()))  # so that a tie does not depend on the order of the votes
    label_numbers = {label: number for number, label in enumerate(names)}
    votes = Votes(
        np.array([item_numbers[item] for item, _ in latest]),
        np.array([annotator_numbers[annotator] for _, annotator in latest]),
        np.array([label_numbers[label] for label in latest.values()]),
    )
    known = [gold.get(item) for item in item_numbers]
    answers = _majority(votes, names, known) if method == "majority" else _bayesian(method, votes, names, known, seed)
    counts = np.bincount(votes.items).tolist()
    return [
        Row(item, label, round(confidence, 6), count, class_id)
        for item, count, (label, confidence, class_id) in zip(item_numbers, counts, answers, strict=True)
    ] + unvoted


Answer = tuple[str, float, int]


def _majority(votes: Votes, names: list[str], known: list[str | None]) -> list[Answer]:
    tallies: list[Counter[int]] = [Counter() for _ in known]
    for item, label in zip(votes.items.tolist(), votes.labels.tolist(), strict=True):
        tallies[item][label] += 1
    classes = {name: number for number, name in enumerate(names)}
    answers = []
    for tally, truth in zip(tallies, known, strict=True):
        if truth is None:
            best = max(sorted(tally), key=tally.__getitem__)
            answers.append((names[best], tally[best] / tally.total(), best))
        else:
            answers.append((truth, 1.0, classes.setdefault(truth, len(classes))))
    return answers


def _bayesian(method: str, votes: Votes, names: list[str], known: list[str | None], seed: int) -> list[Answer]:
    trained = {label: number for number, label in enumerate(sorted({label for label in known if label is not None}))}
    training = np.array([UNKNOWN if label is None else trained[label] for label in known])
    # The paper starts once. One start often leaves two classes joined, which the free energy shows.
    fits = (
        fit(votes, _weights(method, len({*names, *trained})), training=training, seed=seed * STARTS + start)
        for start in range(STARTS)
    )
    posterior = max(fits, key=lambda fitted: fitted.bounds[-1]).posterior

    # A trained class has its gold label. Any other has the label that it is given most often.
    signatures = csr_array((np.ones(len(votes.items)), (votes.labels, votes.items))) @ posterior
    class_names = [*trained, *(names[label] for label in signatures.argmax(axis=0)[len(trained) :])]
    distinct = {name: number for number, name in enumerate(sorted(set(class_names)))}
    name_of_class = np.array([distinct[name] for name in class_names])
    by_name = posterior @ csr_array((np.ones(len(class_names)), (np.arange(len(class_names)), name_of_class)))
    classes = np.where(name_of_class == by_name.argmax(axis=1)[:, None], posterior, -1).argmax(axis=1)
    return [
        (class_names[class_id], confidence, class_id)
        for class_id, confidence in zip(classes.tolist(), by_name.max(axis=1).tolist(), strict=True)
    ]


def _weights(method: str, labels: int) -> Weights:
    """Section 7.1.4: as many classes as there are labels, and for NPBAC at least ten."""
    if method == "bac":
        return DirichletWeights(labels)
    prior = GammaPrior() if method == "npbac-gamma" else None
    return StickWeights(max(labels, FEWEST_STICKS), FIXED_BETA if prior is None else prior.shape / prior.rate, prior)
