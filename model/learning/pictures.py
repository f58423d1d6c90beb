"""Fits the two numbers of ``kernels.scoring.pictures`` without any truth: by how well pictures foretell the votes."""

import numpy as np

from crowdtally.model.kernels.layout import HYPOTHESES, ONE, PICTURED
from crowdtally.model.kernels.pictures import LENGTH
from crowdtally.model.kernels.scoring.pictures import MOST_EVIDENCE
from crowdtally.model.learning import survey
from crowdtally.model.state import classes
from crowdtally.model.state.memory import Memory

SAMPLED_ITEMS = 1024
WEIGHTS = 2 ** np.arange(-2, 6.5, 0.5)  # over the squared distance of a class from the mean
LEAST_GAIN = 5.0  # in log-likelihood. Noise gains less.


def _spreads(memory: Memory, question: int) -> tuple[float, float]:
    """The mean squared distance of a class's pictures from their mean, and of that mean from the mean of all."""
    rows = memory.statistics.prototypes.rows
    own = rows[1:][np.flatnonzero(classes.class_rows(memory)["question"] == question)]
    own = own[own["weight"] >= ONE]
    items = int(own["weight"].sum()) / ONE
    if len(own) < 2 or items <= len(own):
        return 0, 0
    mean = own["sums"].sum(axis=0) / (items * ONE * LENGTH)
    apart = ((own["sums"] / (own["weight"][:, None] * LENGTH) - mean) ** 2).sum(axis=1)
    total = 1 - float((mean**2).sum())
    between = (float((apart * own["weight"]).sum()) / ONE - (len(own) - 1) * total) / (items - len(own))
    return round(max(total - between, 1e-6), 6), round(between, 6)


def fit(memory: Memory, question: int) -> None:
    if not memory.schedule["dimensions"]:
        return
    within, between = _spreads(memory, question)
    row = memory.register.questions.rows[question]
    row["picture_weight"] = 0
    if between <= 0:
        return
    row["picture_strength"] = within / between
    items = survey.spread(memory, question, SAMPLED_ITEMS, int(memory.schedule["arrivals"]), least_votes=1)
    items = items[memory.items.rows["picture_scale"][items] != 0]
    rivals = np.zeros((len(items), HYPOTHESES + PICTURED, 3))
    survey.predict(memory, items, rivals=rivals)
    priors, posteriors, resemblance = rivals[:, rivals[:, :, 0].any(axis=0)].transpose(2, 0, 1)
    priors = priors / priors.sum(axis=1, keepdims=True)
    gains = []
    for weight in WEIGHTS / between:
        factors = np.exp(np.clip(weight * resemblance, -MOST_EVIDENCE, MOST_EVIDENCE))
        gains.append(np.log((posteriors * factors).sum(axis=1) / (priors * factors).sum(axis=1)).sum())
    if max(gains) >= LEAST_GAIN:
        row["picture_weight"] = WEIGHTS[np.argmax(np.round(gains, 3))] / between
