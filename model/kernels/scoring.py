"""The scoring rule: an item's posterior over its candidate classes, given the counts of all the other items.

This is the collapsed, leave-one-out form of the paper's equation 6: predictive probabilities stand in for exp E[ln π].
"""

import math

from crowdtally.model.kernels.cells import CROWD, cell_key, read_cell, row_key
from crowdtally.model.kernels.compiler import inlined
from crowdtally.model.kernels.layout import EXPLAINED, GUESSED, NONE, ONE, Row, State

# Each prior is a mean and a strength, in votes.
CROWD_SKILL, CROWD_STRENGTH = 0.7, 20.0
EXPERT_SKILL, EXPERT_STRENGTH = 0.95, 50.0
SKILL_STRENGTH = 3.0  # of the crowd's skill on an annotator's
CONFUSION_STRENGTH = 100.0  # of the labels' popularity on the crowd's errors for a class
ROW_STRENGTH = 5.0  # of an annotator's skill and the crowd's errors on that annotator's row for a class

VOTE_SHARE = 0.3  # Mixing in the plain vote shares stops early errors from feeding on themselves.
LEAST_SHARE = 0.02
VOTES_IN_A_PRODUCT = 8  # few enough that a product of their likelihoods cannot underflow


@inlined
def crowd_skill(totals: Row) -> float:
    skill: float = (totals.agreed + CROWD_SKILL * CROWD_STRENGTH * ONE) / (totals.judged + CROWD_STRENGTH * ONE)
    return skill


@inlined
def skill_evidence(totals: Row, annotator: Row) -> tuple[float, float]:
    """The Beta posterior of an annotator's skill, as right votes and all votes."""
    mean, strength = (EXPERT_SKILL, EXPERT_STRENGTH) if annotator.expert else (crowd_skill(totals), SKILL_STRENGTH)
    return annotator.agreed / ONE + mean * strength, annotator.judged / ONE + strength


@inlined
def popularity(state: State, label: int, without: int) -> float:
    """A label's share of the votes, those for ``without`` apart. One share is left for labels not yet seen."""
    totals = state.totals[0]
    others = totals.votes + totals.labels + 1
    if without != NONE and state.labels[without].votes > 0:
        others -= state.labels[without].votes + 1
    share: float = (state.labels[label].votes + 1) / others
    return share


@inlined
def label_probability(state: State, annotator: int, skill: float, class_id: int, label: int) -> float:
    """The probability that an annotator says ``label`` about an item of a class, or of an unscored one if NONE."""
    if class_id == NONE:
        return (1 - skill) * popularity(state, label, NONE)
    row = state.classes[class_id]
    if label == row.label:
        prior = skill
    else:
        errors = read_cell(state.cells, cell_key(CROWD, class_id, row.label, label))
        prior = errors + CONFUSION_STRENGTH * ONE * popularity(state, label, row.label)
        prior /= row.judged - row.agreed + CONFUSION_STRENGTH * ONE
        if row.label != NONE:
            prior *= 1 - skill
    seen = read_cell(state.cells, row_key(annotator, class_id))
    said = read_cell(state.cells, cell_key(annotator, class_id, row.label, label)) if seen else 0
    return (said + ROW_STRENGTH * ONE * prior) / (seen + ROW_STRENGTH * ONE)


@inlined
def likelihood(state: State, vote: Row, skill: float, class_id: int) -> float:
    """A classifier's vote is a mixture of its labels, so it weighs what that version's record has earned."""
    if vote.guess == NONE:
        return label_probability(state, vote.annotator, skill, class_id, vote.label)
    guess, mixture, unassigned = state.guesses[vote.guess], 0.0, 1.0
    for slot in range(GUESSED):
        if guess.labels[slot] != NONE:
            label = state.labels[guess.labels[slot]].canonical
            mixture += guess.probabilities[slot] * label_probability(state, vote.annotator, skill, class_id, label)
            unassigned -= guess.probabilities[slot]
    return float(mixture + max(unassigned, 0.0) / (state.totals[0].labels + 1))


@inlined
def _set_priors(state: State) -> None:
    """Unnormalised stick weights, 1 + N for a class and β for the unbroken rest (equation 10, collapsed)."""
    totals, work = state.totals[0], state.work[0]
    others = totals.weight + totals.open_classes * ONE
    for candidate in range(work.candidates):
        weight = state.classes[work.classes[candidate]].weight + ONE
        work.prior[candidate] = weight / ONE
        others -= weight
    work.prior[work.candidates] = max(others, 0) / ONE + totals.beta


@inlined
def _set_posterior(state: State, item: Row) -> None:
    totals, work = state.totals[0], state.work[0]
    hypotheses = work.candidates + 1
    for candidate in range(hypotheses):
        work.product[candidate], work.posterior[candidate] = work.prior[candidate], 0
    if item.gold != NONE:
        work.product[work.candidates] = 0

    # Until the end, `posterior` holds the logarithms of the products that have been set aside.
    index, place = item.first_vote, 0
    while index != NONE:
        vote = state.votes[index]
        if place and place % VOTES_IN_A_PRODUCT == 0:
            for candidate in range(hypotheses):
                work.posterior[candidate] += math.log(work.product[candidate])
                work.product[candidate] = 1
        if vote.label != NONE:
            right, judged = skill_evidence(totals, state.annotators[vote.annotator])
            for candidate in range(hypotheses):
                class_id = work.classes[candidate] if candidate < work.candidates else NONE
                probability = likelihood(state, vote, right / judged, class_id)
                work.product[candidate] *= probability
                if place < EXPLAINED:
                    work.likelihoods[place, candidate] = probability
        index, place = vote.next, place + 1

    best, total = -math.inf, 0.0
    for candidate in range(hypotheses):
        best = max(best, work.posterior[candidate])
    for candidate in range(hypotheses):
        if place > VOTES_IN_A_PRODUCT:
            work.product[candidate] *= math.exp(work.posterior[candidate] - best)
        total += work.product[candidate]
    for candidate in range(hypotheses):
        work.posterior[candidate] = work.product[candidate] / total


@inlined
def _set_shares(state: State, item: Row) -> None:
    """What to count: the posterior, mixed with the vote shares. Classes with one label divide its votes."""
    work = state.work[0]
    for candidate in range(work.candidates):
        label, of_label = state.classes[work.classes[candidate]].label, 1e-300
        for other in range(work.candidates):
            if state.classes[work.classes[other]].label == label:
                of_label += work.posterior[other] + 1e-300
        posterior = work.posterior[candidate]
        voted = work.tallies[candidate] / max(item.votes, 1) * (posterior + 2e-300) / of_label
        share = posterior if label == NONE or item.gold != NONE else (1 - VOTE_SHARE) * posterior + VOTE_SHARE * voted
        work.shares[candidate] = share if share >= LEAST_SHARE else 0


@inlined
def score(state: State, item: Row) -> None:
    """Fill in ``work``'s prior, likelihoods, posterior and shares. The item must be out of the counts."""
    _set_priors(state)
    _set_posterior(state, item)
    _set_shares(state, item)


@inlined
def vote_weight(work: Row, place: int, best: int) -> float:
    """The log-odds that a vote adds to the best candidate, against all other classes as likely as they are a priori."""
    mixture, total = 0.0, 0.0
    for candidate in range(work.candidates + 1):
        if candidate != best:
            mixture += work.prior[candidate] * work.likelihoods[place, candidate]
            total += work.prior[candidate]
    return math.log(work.likelihoods[place, best] * total / mixture)
