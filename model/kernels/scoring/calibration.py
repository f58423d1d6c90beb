"""From the posterior to what is reported. The counts never see this, so it changes no label."""

from crowdtally.model.kernels.compiler import inlined
from crowdtally.model.kernels.layout import NONE, Row, State


@inlined
def calibrate(state: State, question: Row) -> None:
    """Raise each answer's probability to the power ``sharpness``, and spread a share ``slip`` evenly over them.

    An answer is a label, a class without one, or the known classes that were not scored.
    """
    work, answers, total = state.work, 0.0, 0.0
    work.hypotheses[work.count - 1].posterior -= work.unseen
    for place in range(work.count):
        each = work.hypotheses[place]
        own = mass = each.posterior + 1e-300
        for other in range(work.candidates if each.label != NONE else 0):
            if other != place and work.hypotheses[other].label == each.label:
                mass += work.hypotheses[other].posterior + 1e-300
        # Classes with one label divide its probability as they did before.
        each.part = own / mass if place < work.candidates or each.posterior > 0 else 0
        each.product = each.part * mass**question.sharpness
        answers += each.part
        total += each.product
    for place in range(work.count):
        each = work.hypotheses[place]
        sharpened, even = each.product / total, each.part / answers
        each.posterior = (1 - work.unseen) * ((1 - question.slip) * sharpened + question.slip * even)
