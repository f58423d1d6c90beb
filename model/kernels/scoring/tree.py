"""Scoring in a taxonomy. The truth is a leaf, here called a species, and each has the prior 1 + its items.

A wrong species is a *sibling* of the truth, a *cousin*, or *far*, in shares m that are each annotator's own. Within
each of the three it is guessed by popularity. So in ``rule``, what w(v) starts from becomes::

    m(nearness of v to c) × votes(v) / votes(all species that near to c)

A vote for a higher taxon T is the rule at T's level. With s(T) for T's share of the prior, and up to a constant::

    P(T | a, c) ∝ (1 − u) [c in T] / s(T) + u (m(sibling) [c in T's parent] / s(T's parent) + 1 − m(sibling))

Species that are not scored one by one are scored in *groups*, each a taxon without the hypotheses that lie in it.
"""

from crowdtally.model.kernels.cells import BRANCH, find_cell, key_of
from crowdtally.model.kernels.compiler import inlined, kernel
from crowdtally.model.kernels.layout import COARSE, NONE, ONE, Known, Row, State
from crowdtally.model.kernels.scoring import rule
from crowdtally.model.kernels.scoring.crowd import error_of, popularity
from crowdtally.model.kernels.scoring.vote import on_class, on_pattern
from crowdtally.model.kernels.taught import TEACHES, as_taught
from crowdtally.model.kernels.taxonomy import is_within, votes_within, weight_within

SIBLING, COUSIN, FAR = range(3)


@inlined
def describe_tree(state: State) -> None:
    work, totals = state.work, state.counts.questions[state.work.question]
    work.all_votes += max(state.options.leaves - totals.labels, 0)
    errors = (totals.misses[SIBLING] + totals.misses[COUSIN] + totals.misses[FAR]) / ONE
    for nearness in range(3):
        work.crowd_misses[nearness] = rule.shrunk(totals.misses[nearness] / ONE, errors, 1 / 3, 3.0)


@inlined
def weigh_groups(state: State) -> float:
    """Give each group its prior, and each hypothesis its holder. Return the sum of the groups' priors."""
    work, known, total = state.work, state.known, 0.0
    hypotheses, last = work.hypotheses, work.count - 1
    for place in range(work.candidates, last):
        hypotheses[place].prior = weight_within(known, hypotheses[place].label)
    for place in range(last):
        each, depth = hypotheses[place], -1
        each.holder = last
        for other in range(work.candidates, last):
            taxon = hypotheses[other].label
            if other != place and known.taxa[taxon].depth > depth and is_within(known, each.label, taxon):
                each.holder, depth = other, known.taxa[taxon].depth
        if each.holder != last:
            hypotheses[each.holder].prior -= each.prior if place < work.candidates else weight_within(known, each.label)
    for place in range(work.candidates, last):
        hypotheses[place].prior = max(hypotheses[place].prior, 1e-9)
        total += hypotheses[place].prior
    return total


@inlined
def _kin_of(known: Known, work: Row, place: int, voted: Row) -> tuple[int, int]:
    """The parent and the grandparent of a hypothesis's species, as far as they bear on a vote."""
    label = work.hypotheses[place].label
    if label == NONE:
        return NONE, NONE
    if place < work.candidates:
        return int(known.taxa[label].up), int(known.taxa[label].grand)
    return (NONE, int(label)) if label == voted.grand else (int(label), int(known.taxa[label].up))


@inlined
def _nearness(voted: Row, parent: int, grandparent: int) -> int:
    if parent != NONE and voted.up == parent:
        return SIBLING
    return COUSIN if grandparent != NONE and (voted.grand == grandparent or voted.up == grandparent) else FAR


@inlined
def _wrong_guess(state: State, place: int, label: int, votes: float) -> float:
    known, work = state.known, state.work
    parent, grandparent = _kin_of(known, work, place, known.taxa[label])
    each, own = work.hypotheses[place], 1.0
    if each.label != NONE and known.taxa[each.label].leaves:
        own = votes_within(known, each.label)
        if place >= work.candidates:  # A group is scored as the average of its children that are not.
            own *= each.prior / weight_within(known, each.label) / max(known.taxa[each.label].children - 1, 2)
    in_parent = own if parent == NONE else votes_within(known, parent)
    in_grandparent = in_parent if grandparent == NONE else votes_within(known, grandparent)
    siblings, cousins, far = in_parent - own, in_grandparent - in_parent, work.all_votes - in_grandparent
    nearness = _nearness(known.taxa[label], parent, grandparent)
    alike = siblings if nearness == SIBLING else cousins if nearness == COUSIN else far
    possible = work.misses[FAR] * (far > 1) + work.misses[COUSIN] * (cousins > 0)
    possible += work.misses[SIBLING] * (siblings > 0 or parent == NONE < grandparent)
    if place == work.count - 1:  # The species that are not scored at all have kin of their own to be taken for.
        possible = 1.0
    return float(work.misses[nearness] / max(possible, work.misses[nearness]) * votes / max(alike - 1, votes))


@inlined
def _weigh_species(state: State, annotator: int, label: int, error: float) -> None:
    work, known, guessed = state.work, state.known, popularity(state, label)
    votes = float(max(known.taxa[label].votes, 1)) if known.taxa[label].leaves else guessed * work.all_votes
    branch, there = NONE, error
    for place in range(work.count):
        each = work.hypotheses[place]
        if each.pattern:
            each.likelihood = on_pattern(state, each, annotator, label, guessed)
            continue
        own = NONE if each.label == NONE else int(known.taxa[each.label].branch)
        if own != branch:
            cell, branch = find_cell(state.counts.cells, annotator, key_of(BRANCH, 0, max(own, 0))), own
            there = (
                error
                if own == NONE
                else rule.branch_error(state.priors, (cell.count - cell.agreed) / ONE, cell.count / ONE, error)
            )
        wrong_guess = 0.0 if each.label == label else _wrong_guess(state, place, label, votes)
        if place < work.candidates:
            each.likelihood = on_class(state, each, annotator, label, there, wrong_guess)
        else:
            each.likelihood = there * wrong_guess


@inlined
def _weigh_higher_taxon(state: State, annotator: int, taxon: int, error: float) -> None:
    work, known, priors = state.work, state.known, state.priors
    totals, counts = state.counts.questions[work.question], state.counts.annotators[annotator]
    expected = work.crowd_error * (1 - work.crowd_misses[SIBLING])
    crowd = rule.shrunk(totals.coarse_wrong / ONE, totals.coarse / ONE, expected, priors.crowd_strength)
    wrong = rule.own_error(
        priors, counts.coarse_wrong / ONE, counts.coarse / ONE, rule.tilted(crowd, error, work.crowd_error)
    )
    parent = known.taxa[taxon].up
    near = wrong * work.misses[SIBLING] * (parent != NONE)
    for place in range(work.count):
        each = work.hypotheses[place]
        each.likelihood = 1.0 if each.pattern and each.label == NONE else wrong - near
        if is_within(known, each.label, taxon):
            each.likelihood += (1 - wrong) * work.all_priors / weight_within(known, taxon)
        if parent != NONE and is_within(known, each.label, parent):
            each.likelihood += near * work.all_priors / weight_within(known, parent)


@inlined
def weigh_in_tree(state: State, vote: Row) -> None:
    """Give each hypothesis the likelihood of a person's vote."""
    work, who = state.work, vote.annotator
    misses, error = state.counts.annotators[who].misses, error_of(state, who)
    errors = (misses[SIBLING] + misses[COUSIN] + misses[FAR]) / ONE
    for nearness in range(3):
        crowd = work.crowd_misses[nearness]
        work.misses[nearness] = rule.shrunk(misses[nearness] / ONE, errors, crowd, state.priors.crowd_strength)
    if vote.role == COARSE:
        _weigh_higher_taxon(state, who, vote.label, error)
    else:
        _weigh_species(state, who, vote.label, error)


@kernel
def taught_in_tree(known: Known, work: Row, vote: Row) -> int:
    """The probability that a higher taxon is wrong, or that a species is wrong with each nearness."""
    label, sibling, cousin, far = int(max(vote.label, vote.practised)), 0.0, 0.0, 0.0
    for place in range(work.count):
        each = work.hypotheses[place]
        if not each.pattern and not is_within(known, each.label, label):
            parent, grandparent = _kin_of(known, work, place, known.taxa[label])
            nearness = SIBLING if vote.role == COARSE else _nearness(known.taxa[label], parent, grandparent)
            sibling += each.voted * (nearness == SIBLING)
            cousin += each.voted * (nearness == COUSIN)
            far += each.voted * (nearness == FAR)
    return TEACHES | as_taught(sibling, SIBLING) | as_taught(cousin, COUSIN) | as_taught(far, FAR)
