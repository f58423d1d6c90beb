"""The scoring rule: an item's posterior over its candidate classes, given the counts of all the other items.

This is the collapsed, leave-one-out form of the paper's equation 6: predictive probabilities stand in for exp E[ln π].
"""

import math

from crowdtally.model.kernels.cells import ERROR, ROW, crowd_on, find_cell, key_of
from crowdtally.model.kernels.compiler import inlined
from crowdtally.model.kernels.counts import votes_for
from crowdtally.model.kernels.layout import EXPLAINED, NONE, ONE, Row, State

# Each prior is a mean and a strength, in votes.
CROWD_SKILL, CROWD_STRENGTH = 0.7, 10.0
EXPERT_SKILL, EXPERT_STRENGTH = 0.95, 50.0
SKILL_STRENGTH = 4.0  # of the crowd's skill on an annotator's
CLASS_STRENGTH = 100.0  # of the crowd's skill and the labels' popularity on the crowd's row for a class
ROW_STRENGTH = 8.0  # of an annotator's skill and a class's ease on how often that annotator gets that class right
ERROR_STRENGTH = 100.0  # of the crowd's errors on a class on one annotator's
UNLABELLED_STRENGTH, HABIT_STRENGTH = 10.0, 4.0  # CLASS_STRENGTH and ERROR_STRENGTH, for a class without a label

VOTE_SHARE = 0.3  # Mixing in the plain vote shares stops early errors from feeding on themselves.
UNLABELLED_VOTE_SHARE = 0.15
LEAST_SHARE = 0.07  # A smaller share is not counted, which keeps the tables sparse.
VOTES_IN_A_PRODUCT = 8  # few enough that a product of their likelihoods cannot underflow


@inlined
def crowd_skill(totals: Row) -> float:
    skill: float = (totals.agreed + CROWD_SKILL * CROWD_STRENGTH * ONE) / (totals.judged + CROWD_STRENGTH * ONE)
    return skill


@inlined
def skill_evidence(state: State, question: int, index: int) -> tuple[float, float]:
    """The Beta posterior of an annotator's skill, as right votes and all votes."""
    annotator, mean, strength = state.counts.annotators[index], EXPERT_SKILL, EXPERT_STRENGTH
    if not state.known.annotators[index].expert:
        mean, strength = crowd_skill(state.counts.questions[question]), SKILL_STRENGTH
    return annotator.agreed / ONE + mean * strength, annotator.judged / ONE + strength


@inlined
def _describe_candidates(state: State, question: int) -> None:
    """Work out once for each candidate what all the item's votes need."""
    totals, work = state.counts.questions[question], state.work
    crowd = crowd_skill(totals)
    work.all_votes = totals.votes + totals.labels + 1  # One share is left for the labels not yet seen.
    for candidate in range(work.candidates):
        row, label = state.counts.classes[work.classes[candidate]], state.known.classes[work.classes[candidate]].label
        strength, other_votes = CLASS_STRENGTH * ONE, work.all_votes
        if label == NONE:
            strength = UNLABELLED_STRENGTH * ONE
        else:
            strength *= 1 - crowd
            votes = votes_for(state, question, label)
            other_votes -= votes + (votes > 0)
        errors = row.judged - row.agreed + strength
        # The odds that the crowd gets this class right, over the odds that it gets any class right.
        ease = (row.agreed + CLASS_STRENGTH * ONE * crowd) * (1 - crowd) / (errors * crowd)
        work.ease[candidate] = 0 if label == NONE else ease
        work.per_error[candidate] = 1 / errors
        work.per_vote[candidate] = strength / (errors * other_votes)


@inlined
def label_probability(state: State, question: int, annotator: int, skill: float, candidate: int, label: int) -> float:
    """The probability that an annotator says ``label`` about an item of a candidate's class."""
    work, votes = state.work, votes_for(state, question, label) + 1
    if candidate == work.candidates:
        return float((1 - skill) * votes / work.all_votes)
    class_id = work.classes[candidate]
    row = find_cell(state.counts.cells, annotator, key_of(ROW, class_id, 0))
    odds = skill * work.ease[candidate]
    right: float = (row.agreed + ROW_STRENGTH * ONE * odds / (odds + 1 - skill)) / (row.count + ROW_STRENGTH * ONE)
    if label == state.known.classes[class_id].label:
        return right
    error = (
        find_cell(state.counts.cells, crowd_on(class_id), key_of(ERROR, class_id, label)).count
        * work.per_error[candidate]
    )
    error += votes * work.per_vote[candidate]
    if work.ease[candidate] == 0:  # On a class without a label, a poor annotator follows the crowd less.
        attention = min(skill / crowd_skill(state.counts.questions[question]), 1.0)
        error = attention * error + (1 - attention) * votes / work.all_votes
    if row.count > row.agreed:
        said = find_cell(state.counts.cells, annotator, key_of(ERROR, class_id, label)).count
        strength = HABIT_STRENGTH * ONE if work.ease[candidate] == 0 else work.error_strength
        error = (said + strength * error) / (row.count - row.agreed + strength)
    return float((1 - right) * error)


@inlined
def likelihood(state: State, question: int, vote: Row, skill: float, candidate: int) -> float:
    """A classifier's vote is a mixture of its labels, so it weighs what that version's record has earned."""
    if vote.guess == NONE:
        return label_probability(state, question, vote.annotator, skill, candidate, vote.label)
    entry, mixture, unassigned = vote.guess, 0.0, 1.0
    while entry != NONE:
        guess = state.items.entries[entry]
        label = state.known.labels[guess.label].canonical
        mixture += guess.probability * label_probability(state, question, vote.annotator, skill, candidate, label)
        unassigned, entry = unassigned - guess.probability, guess.next
    return float(mixture + max(unassigned, 0.0) / (state.counts.questions[question].labels + 1))


@inlined
def _set_priors(state: State, item: Row) -> None:
    """Unnormalised stick weights, 1 + N for a class and β for the unbroken rest (equation 10, collapsed)."""
    question, arrivals, work = state.known.questions[item.question], state.schedule.arrivals, state.work
    others = state.counts.questions[item.question].weight + question.open_classes * ONE
    for candidate in range(work.candidates):
        row, born = state.counts.classes[work.classes[candidate]], state.known.classes[work.classes[candidate]].born
        work.prior[candidate] = row.weight / ONE + 1
        others -= row.weight + ONE
        if 0 < born <= item.latest:  # A young class has gathered its items in a part of the stream.
            work.prior[candidate] *= arrivals / (arrivals - born)
    work.prior[work.candidates] = max(others, 0) / ONE + question.beta


@inlined
def _set_posterior(state: State, item: Row) -> None:
    work = state.work
    hypotheses = work.candidates + 1
    for candidate in range(hypotheses):
        work.product[candidate], work.posterior[candidate] = work.prior[candidate], 0
    if item.gold != NONE:
        work.product[work.candidates] = 0

    # Until the end, `posterior` holds the logarithms of the products that have been set aside.
    index, place = item.first_vote, 0
    while index != NONE:
        vote = state.items.votes[index]
        if place and place % VOTES_IN_A_PRODUCT == 0:
            for candidate in range(hypotheses):
                work.posterior[candidate] += math.log(work.product[candidate])
                work.product[candidate] = 1
        if vote.label != NONE:
            right, judged = skill_evidence(state, item.question, vote.annotator)
            for candidate in range(hypotheses):
                probability = likelihood(state, item.question, vote, right / judged, candidate)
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
    work.mass, work.log_scale = total, best
    for candidate in range(hypotheses):
        work.posterior[candidate] = work.product[candidate] / total


@inlined
def _keep_unlabelled(state: State) -> None:
    """Give the classes without a label their probabilities in ``parts``, and scale the others to what is left."""
    work = state.work
    left, held = 0.0, 1e-300
    for candidate in range(work.candidates + 1):
        if candidate == work.candidates or work.ease[candidate] != 0:
            left, held = left + work.parts[candidate], held + work.posterior[candidate]
    for candidate in range(work.candidates + 1):
        if candidate == work.candidates or work.ease[candidate] != 0:
            work.posterior[candidate] *= left / held
        else:
            work.posterior[candidate] = work.parts[candidate]


@inlined
def _claim(state: State, candidate: int) -> float:
    """A class's claim on votes for its label that are probably wrong. They draw it toward other classes' items."""
    work = state.work
    return float(1e-300 if state.known.classes[work.classes[candidate]].narrow else work.posterior[candidate] + 1e-200)


@inlined
def _set_shares(state: State, item: Row) -> None:
    """What to count: the posterior, mixed with the vote shares. Classes with one label divide its votes."""
    work, unlabelled = state.work, 0.0
    for candidate in range(work.candidates):
        unlabelled += work.posterior[candidate] * (work.ease[candidate] == 0)
    mixed = (VOTE_SHARE + (UNLABELLED_VOTE_SHARE - VOTE_SHARE) * unlabelled) / max(item.votes, 1)
    for candidate in range(work.candidates):
        label, posterior = state.known.classes[work.classes[candidate]].label, work.posterior[candidate]
        if label == NONE or item.gold != NONE:
            work.shares[candidate] = posterior * (1 - UNLABELLED_VOTE_SHARE * (label == NONE))
            continue
        of_label = claims = 0.0
        for other in range(work.candidates):
            if state.known.classes[work.classes[other]].label == label:
                of_label, claims = of_label + work.posterior[other], claims + _claim(state, other)
        part = posterior + max(1 - of_label, 0.0) * _claim(state, candidate) / claims
        work.shares[candidate] = (1 - VOTE_SHARE) * posterior + mixed * work.tallies[candidate] * part


@inlined
def score(state: State, item: Row) -> None:
    """Fill in ``work``'s prior, likelihoods, posterior and shares. The item must be out of the counts.

    A class without a label is known by each annotator's habits. It would take over known classes just by learning those
    faster, so its probability comes from a first round in which every class learns them as fast.
    """
    work = state.work
    _set_priors(state, item)
    _describe_candidates(state, item.question)
    rounds = 1
    for candidate in range(work.candidates):
        rounds = 2 if work.ease[candidate] == 0 else rounds
    for remaining in range(rounds, 0, -1):
        work.error_strength = (HABIT_STRENGTH if remaining == 2 else ERROR_STRENGTH) * ONE
        _set_posterior(state, item)
        for candidate in range(work.candidates + 1 if remaining == 2 else 0):
            work.parts[candidate] = work.posterior[candidate]
    if rounds == 2:
        _keep_unlabelled(state)
    work.surest = 0
    for candidate in range(work.candidates):
        work.surest = max(work.surest, work.posterior[candidate])
    work.unseen = work.posterior[work.candidates] * (
        state.known.questions[item.question].beta / work.prior[work.candidates]
    )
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
