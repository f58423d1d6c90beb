"""What every vote is measured against: the crowd's errors, each label's popularity, and its annotator's record."""

from crowdtally.model.kernels.compiler import inlined
from crowdtally.model.kernels.counts import votes_for
from crowdtally.model.kernels.layout import ONE, State
from crowdtally.model.kernels.questions import care_of, exposure_on, record_on
from crowdtally.model.kernels.scoring import rule


@inlined
def describe_crowd(state: State, question: int) -> None:
    """Leave in ``work`` what the other functions here need."""
    totals, work = state.counts.questions[question], state.work
    work.question = question
    work.all_votes = totals.votes - totals.predictions + totals.labels + 1  # One share is for the labels not yet seen.
    work.exposure = rule.mean_exposure(totals.exposed / ONE, totals.judged / ONE)
    errors = (totals.judged - totals.agreed) / ONE
    work.crowd_error = rule.crowd_error(state.priors, errors, totals.exposed / ONE, work.exposure)


@inlined
def popularity(state: State, label: int) -> float:
    """g: the share of the votes that a label has. The vote being scored is the one that smooths it."""
    return float(max(votes_for(state, state.work.question, label), 1) / state.work.all_votes)


@inlined
def error_of(state: State, annotator: int) -> float:
    """How often an annotator is wrong. What is known of them on other questions moves where that starts."""
    counts, work, expected = state.counts, state.work, state.work.crowd_error
    if state.schedule.questions > 1:
        expected /= care_of(counts, state.priors, state.schedule.questions, work.question, annotator)
    errors, trials = record_on(counts, work.question, annotator)[0], exposure_on(counts, work.question, annotator)
    return rule.annotator_error(
        state.priors, errors, trials / work.exposure, expected, state.known.annotators[annotator].expert
    )
