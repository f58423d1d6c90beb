"""Fits the two numbers of ``kernels.calibration`` to the gold items, each predicted as if it had no gold."""

import numpy as np

from crowdtally.model.kernels.layout import NONE, Rows
from crowdtally.model.learning import survey
from crowdtally.model.state.memory import Memory
from crowdtally.model.state.statistics import parts_of

LEAST_GOLD, MOST_GOLD = 5, 1024
TEMPERATURES = np.array([0.7, 0.85, 1, 1.1, 1.22, 1.35, 1.5, 1.75, 2, 2.5, 3.5, 5])
SLIPS = np.array([0, 0.005, 0.01, 0.02, 0.04, 0.07, 0.1, 0.14, 0.2, 0.27, 0.35, 0.45, 0.6])
LOG_PRIOR = -np.abs(TEMPERATURES - 1)[:, None] - 3 * SLIPS
LEAST_GAIN = 1.0  # Gold that fits the posterior about as well as any correction leaves it alone.


def _answers(memory: Memory, predictions: survey.Predictions) -> tuple[Rows, Rows]:
    """For each item, the probability of each answer, and its label. A label has its sum in its first column."""
    labels = np.where(predictions.classes == NONE, NONE, memory.register.classes.rows["label"][predictions.classes])
    masses = predictions.posteriors + 1e-300 * (predictions.classes != NONE)
    for column in range(np.count_nonzero(masses[:, :-1].any(axis=0)) - 1, 0, -1):
        for earlier in range(column):
            same = (labels[:, column] == labels[:, earlier]) & (labels[:, column] != NONE)
            masses[same, earlier] += masses[same, column]
            masses[same, column] = 0
    used = masses.any(axis=0)
    return masses[:, used], labels[:, used]


def calibrate(memory: Memory, number: int) -> None:
    """Take the posterior mean, given whether each gold item's best label was right."""
    totals, question = memory.statistics.totals, memory.register.questions.rows[number]
    question["sharpness"], question["slip"] = 1, 0
    if memory.statistics.questions.rows["gold"][number] < LEAST_GOLD:
        return
    numbers = parts_of(memory.statistics.cells_of(totals)["key"])[2]
    numbers = numbers[:: -(-len(numbers) // MOST_GOLD)]
    items = survey.usable(memory, number, memory.items.existing(numbers), 0)
    rows = memory.items.rows
    items = items[(rows["votes"][items] > 0) & (memory.tree.update()["children"][rows["gold_label"][items]] == 0)]
    if len(items) < LEAST_GOLD:
        return
    masses, labels = _answers(memory, survey.predict(memory, items, with_pictures=True))
    best = np.arange(len(items)), np.where(labels == NONE, 0, masses).argmax(axis=1)
    right = labels[best] == memory.items.rows["gold_label"][items]
    fits = LOG_PRIOR.copy()
    for row, temperature in zip(fits, TEMPERATURES, strict=True):
        tempered = masses ** (1 / temperature)
        sharpened, even = tempered[best] / tempered.sum(axis=1), 1 / np.count_nonzero(masses, axis=1)
        confidence = np.outer(1 - SLIPS, sharpened) + np.outer(SLIPS, even)
        row += np.log(np.where(right, confidence, 1 - confidence) + 1e-12).sum(axis=1)
    if fits.max() - fits[TEMPERATURES == 1, 0] >= LEAST_GAIN:
        weights = np.exp(fits - fits.max())
        question["sharpness"] = 1 / np.average(TEMPERATURES, weights=weights.sum(axis=1))
        question["slip"] = np.average(SLIPS, weights=weights.sum(axis=0))
