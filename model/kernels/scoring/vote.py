"""The probability of one person's label on one class. ``rule`` has the arithmetic, and this finds its counts."""

from crowdtally.model.kernels.cells import ERROR, ROW, crowd_on, find_cell, key_of
from crowdtally.model.kernels.compiler import inlined
from crowdtally.model.kernels.layout import ONE, Row, State
from crowdtally.model.kernels.scoring import rule


@inlined
def on_pattern(state: State, candidate: Row, annotator: int, label: int, guessed: float) -> float:
    """On a class that was found by its pattern no label is right or wrong, and each annotator has their habits."""
    cells, priors, key = state.counts.cells, state.priors, key_of(ERROR, candidate.class_id, label)
    expected = guessed + (label == candidate.label) / 2  # Nothing is taken from the others, so naming loses no item.
    said = find_cell(cells, crowd_on(candidate.class_id), key).count / ONE
    crowd = rule.shrunk(said, candidate.errors, expected, priors.crowd_strength)
    seen = find_cell(cells, annotator, key_of(ROW, candidate.class_id, 0)).count / ONE
    return rule.own_confusion(find_cell(cells, annotator, key).count / ONE, seen, crowd, priors.own_strength)


@inlined
def on_class(state: State, candidate: Row, annotator: int, label: int, error: float, wrong_guess: float) -> float:
    """``wrong_guess`` is the share of the errors on this class that are expected to be this label."""
    cells, priors, work = state.counts.cells, state.priors, state.work
    row = find_cell(cells, annotator, key_of(ROW, candidate.class_id, 0))
    errors = (row.count - row.agreed) / ONE
    expected = rule.tilted(candidate.error, error, work.crowd_error)
    wrong = rule.own_error(priors, errors, row.count / ONE, expected)
    if label == candidate.label:
        return 1 - wrong
    key = key_of(ERROR, candidate.class_id, label)
    said = find_cell(cells, crowd_on(candidate.class_id), key).count / ONE
    share = rule.crowd_confusion(priors, said, candidate.errors, wrong_guess, work.crowd_error)
    if errors > 0:
        share = rule.own_confusion(find_cell(cells, annotator, key).count / ONE, errors, share, priors.class_strength)
    return wrong * share
