"""An annotator's record on each question, and how their record on the others bears on it.

Their record on question 0 is in their row of the statistics. On any other it is in two cells.
"""

from crowdtally.model.kernels.cells import ANSWERED, SKILL, add_sums, find_cell, key_of
from crowdtally.model.kernels.compiler import inlined, kernel
from crowdtally.model.kernels.layout import ONE, Cells, Counts, Row, State
from crowdtally.model.kernels.scoring import rule


@kernel
def rate_of(cells: Cells, owner: int, key: int, mean: float, strength: float) -> float:
    """A cell's hits over its trials, shrunk toward ``mean``. ``strength`` is in the unit of the cell's sums."""
    cell = find_cell(cells, owner, key)
    return rule.shrunk(cell.agreed, cell.count, mean, strength)


@inlined
def count_record(counts: Counts, question: int, annotator: int, agreed: int, judged: int, exposed: int) -> None:
    if question == 0:
        row = counts.annotators[annotator]
        row.agreed += agreed
        row.judged += judged
        row.exposed += exposed
    else:
        add_sums(counts, annotator, key_of(SKILL, question, 0), agreed, judged)
        add_sums(counts, annotator, key_of(ANSWERED, question, 0), exposed, 0)


@kernel
def count_skill(counts: Counts, question: int, annotator: int, agreed: int, judged: int, exposed: int) -> None:
    """Add to an annotator's record, and to the crowd's."""
    count_record(counts, question, annotator, agreed, judged, exposed)
    totals = counts.questions[question]
    totals.agreed += agreed
    totals.judged += judged
    totals.exposed += exposed


@inlined
def record_on(counts: Counts, question: int, annotator: int) -> tuple[float, float]:
    """An annotator's errors on a question, and their votes that were judged."""
    if question == 0:
        row = counts.annotators[annotator]
        return (row.judged - row.agreed) / ONE, row.judged / ONE
    cell = find_cell(counts.cells, annotator, key_of(SKILL, question, 0))
    return (cell.count - cell.agreed) / ONE, cell.count / ONE


@inlined
def exposure_on(counts: Counts, question: int, annotator: int) -> float:
    if question == 0:
        return float(counts.annotators[annotator].exposed / ONE)
    return float(find_cell(counts.cells, annotator, key_of(ANSWERED, question, 0)).agreed / ONE)


@kernel
def care_of(counts: Counts, priors: Row, questions: int, question: int, annotator: int) -> float:
    """An annotator's *care*, from their record on all the other questions. It is 1 without one."""
    errors = expected = 0.0
    for other in range(questions):
        totals = counts.questions[other]
        if other != question and totals.judged > 0:
            wrong, judged = record_on(counts, other, annotator)
            errors += wrong
            expected += judged * (1 - totals.agreed / totals.judged)
    return rule.care(priors, errors, expected)


@inlined
def care_in_answers(state: State, question: int, annotator: int) -> float:
    """The care of someone who answers with a set or a number."""
    if state.known.annotators[annotator].expert:
        return float(state.priors.ignorance / (1 - state.priors.expert_skill))
    return care_of(state.counts, state.priors, state.schedule.questions, question, annotator)
