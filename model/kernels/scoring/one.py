"""Scoring an item that has one label: its posterior over its candidate classes, given all the other items.

This is the collapsed, leave-one-out form of the paper's equation 6: predictive probabilities stand in for exp E[ln π].
``rule`` has the likelihood. There is one hypothesis more than the candidates: that the class is none of them.
"""

import math

from crowdtally.model.kernels.cells import ERROR, ROW, crowd_on, find_cell, key_of
from crowdtally.model.kernels.compiler import inlined
from crowdtally.model.kernels.counts import votes_for
from crowdtally.model.kernels.layout import EXPLAINED, NONE, ONE, Row, State
from crowdtally.model.kernels.scoring import rule

VOTES_IN_A_PRODUCT = 8  # few enough that a product of their likelihoods cannot underflow


@inlined
def describe_crowd(state: State, question: int) -> None:
    """Leave in ``work`` what every annotator is measured against."""
    totals, work = state.counts.questions[question], state.work
    work.all_votes = totals.votes + totals.labels + 1  # One share is left for the labels not yet seen.
    work.exposure = rule.mean_exposure(totals.exposed / ONE, totals.judged / ONE)
    errors = (totals.judged - totals.agreed) / ONE
    work.crowd_error = rule.crowd_error(state.priors, errors, totals.exposed / ONE, work.exposure)


@inlined
def popularity(state: State, question: int, label: int) -> float:
    """g: the share of the votes that a label has. The vote being scored is the one that smooths it."""
    return float(max(votes_for(state, question, label), 1) / state.work.all_votes)


@inlined
def error_of(state: State, annotator: int) -> float:
    """How often an annotator is wrong. ``describe_crowd`` comes first."""
    counts, work = state.counts.annotators[annotator], state.work
    errors, trials = (counts.judged - counts.agreed) / ONE, counts.exposed / (ONE * work.exposure)
    return rule.annotator_error(
        state.priors, errors, trials, work.crowd_error, state.known.annotators[annotator].expert
    )


@inlined
def _describe_candidates(state: State, item: Row) -> None:
    """Work out once for each candidate what all the item's votes need."""
    work = state.work
    for place in range(work.candidates):
        candidate = work.hypotheses[place]
        counts = state.counts.classes[candidate.class_id]
        candidate.errors = (counts.judged - counts.agreed) / ONE
        if not candidate.pattern:
            own, ignorance = popularity(state, item.question, candidate.label), work.crowd_error / work.exposure
            candidate.error = rule.class_error(state.priors, candidate.errors, counts.judged / ONE, ignorance, own)
            candidate.exposure = 1 - own


@inlined
def _on_pattern(state: State, candidate: Row, annotator: int, label: int, guessed: float) -> float:
    """On a class that was found by its pattern no label is right or wrong, and each annotator has their habits."""
    cells, priors, key = state.counts.cells, state.priors, key_of(ERROR, candidate.class_id, label)
    expected = guessed if candidate.label == NONE else (guessed + (label == candidate.label)) / 2
    said = find_cell(cells, crowd_on(candidate.class_id), key).count / ONE
    crowd = rule.shrunk(said, candidate.errors, expected, priors.pattern_strength)
    seen = find_cell(cells, annotator, key_of(ROW, candidate.class_id, 0)).count / ONE
    return rule.own_confusion(find_cell(cells, annotator, key).count / ONE, seen, crowd, priors.habit_strength)


@inlined
def _on_class(state: State, candidate: Row, annotator: int, label: int, error: float, guessed: float) -> float:
    cells, priors, work = state.counts.cells, state.priors, state.work
    row = find_cell(cells, annotator, key_of(ROW, candidate.class_id, 0))
    errors = (row.count - row.agreed) / ONE
    expected = rule.tilted(candidate.error, error, work.crowd_error)
    wrong = rule.own_error(priors, errors, row.count / ONE, expected)
    if label == candidate.label:
        return 1 - wrong
    key = key_of(ERROR, candidate.class_id, label)
    said = find_cell(cells, crowd_on(candidate.class_id), key).count / ONE
    share = rule.crowd_confusion(priors, said, candidate.errors, guessed / candidate.exposure, work.crowd_error)
    if errors > 0:
        share = rule.own_confusion(find_cell(cells, annotator, key).count / ONE, errors, share, priors.error_strength)
    return wrong * share


@inlined
def _set_likelihoods(state: State, question: int, annotator: int, label: int, weight: float) -> None:
    """Add ``weight`` times the probability of one label under each hypothesis."""
    work, error, guessed = state.work, error_of(state, annotator), popularity(state, question, label)
    for place in range(work.candidates):
        candidate = work.hypotheses[place]
        if candidate.pattern:
            candidate.likelihood += weight * _on_pattern(state, candidate, annotator, label, guessed)
        else:
            candidate.likelihood += weight * _on_class(state, candidate, annotator, label, error, guessed)
    work.hypotheses[work.candidates].likelihood += weight * min(error / work.exposure, 1.0) * guessed


@inlined
def _set_priors(state: State, item: Row) -> None:
    """Unnormalised stick weights, 1 + N for a class and β for the unbroken rest (equation 10, collapsed)."""
    question, arrivals, work = state.known.questions[item.question], state.schedule.arrivals, state.work
    others = state.counts.questions[item.question].weight + question.open_classes * ONE
    for place in range(work.candidates):
        candidate = work.hypotheses[place]
        weight, born = state.counts.classes[candidate.class_id].weight, state.known.classes[candidate.class_id].born
        candidate.prior = weight / ONE + 1
        others -= weight + ONE
        if 0 < born <= item.latest:  # A young class has gathered its items in a part of the stream.
            candidate.prior *= arrivals / (arrivals - born)
    work.hypotheses[work.candidates].prior = max(others, 0) / ONE + question.beta


@inlined
def _set_posterior(state: State, item: Row) -> None:
    work = state.work
    hypotheses, count = work.hypotheses, work.candidates + 1
    for place in range(count):
        hypotheses[place].product, hypotheses[place].logarithm = hypotheses[place].prior, 0
    if item.gold != NONE:
        hypotheses[work.candidates].product = 0

    index, row = item.first_vote, 0
    while index != NONE:
        vote = state.items.votes[index]
        if row and row % VOTES_IN_A_PRODUCT == 0:
            for place in range(count):
                hypotheses[place].logarithm += math.log(hypotheses[place].product)
                hypotheses[place].product = 1
        if vote.label != NONE:
            for place in range(count):
                hypotheses[place].likelihood = 0
            entry, label, weight = vote.guess, vote.label, 1.0
            while True:
                if entry != NONE:
                    guess = state.items.entries[entry]
                    label, weight, entry = guess.counted, guess.probability, guess.next
                _set_likelihoods(state, item.question, vote.annotator, label, weight)
                if entry == NONE:
                    break
            for place in range(count):
                hypotheses[place].product *= hypotheses[place].likelihood
                if row < EXPLAINED:
                    work.likelihoods[row, place] = hypotheses[place].likelihood
        index, row = vote.next, row + 1

    best, total = -math.inf, 0.0
    for place in range(count):
        best = max(best, hypotheses[place].logarithm)
    for place in range(count):
        if row > VOTES_IN_A_PRODUCT:
            hypotheses[place].product *= math.exp(hypotheses[place].logarithm - best)
        total += hypotheses[place].product
    work.mass, work.log_scale = total, best
    for place in range(count):
        hypotheses[place].posterior = hypotheses[place].product / total


@inlined
def _claim(state: State, candidate: Row) -> float:
    """A class's claim on votes for its label that are probably wrong. They draw it toward other classes' items."""
    return float(1e-300 if state.known.classes[candidate.class_id].narrow else candidate.posterior + 1e-200)


@inlined
def _set_shares(state: State, item: Row) -> None:
    """What to count: the posterior, mixed with the vote shares. Classes with one label divide its votes."""
    work, priors = state.work, state.priors
    mixed = priors.vote_share / max(item.votes, 1)
    for place in range(work.candidates):
        candidate = work.hypotheses[place]
        if candidate.pattern or item.gold != NONE:
            candidate.share = candidate.posterior * (1 - priors.vote_share * candidate.pattern)
            continue
        of_label = claims = 0.0
        for other in range(work.candidates):
            if work.hypotheses[other].label == candidate.label:
                of_label += work.hypotheses[other].posterior
                claims += _claim(state, work.hypotheses[other])
        part = candidate.posterior + max(1 - of_label, 0.0) * _claim(state, candidate) / claims
        candidate.share = (1 - priors.vote_share) * candidate.posterior + mixed * candidate.tally * part


@inlined
def score(state: State, item: Row) -> None:
    """Fill in the hypotheses' priors, posteriors and shares. The item must be out of the counts."""
    work = state.work
    describe_crowd(state, item.question)
    _set_priors(state, item)
    _describe_candidates(state, item)
    _set_posterior(state, item)
    work.surest = 0
    for place in range(work.candidates):
        work.surest = max(work.surest, work.hypotheses[place].posterior)
    rest = work.hypotheses[work.candidates]
    work.unseen = rest.posterior * (state.known.questions[item.question].beta / rest.prior)
    _set_shares(state, item)


@inlined
def vote_weight(work: Row, row: int, best: int) -> float:
    """The log-odds that a vote adds to the best candidate, against all other classes as likely as they are a priori."""
    mixture, total = 0.0, 0.0
    for place in range(work.candidates + 1):
        if place != best:
            mixture += work.hypotheses[place].prior * work.likelihoods[row, place]
            total += work.hypotheses[place].prior
    return math.log(work.likelihoods[row, best] * total / mixture)
