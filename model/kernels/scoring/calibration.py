"""From the posterior to what is reported. The counts never see this, so it changes no label."""

from crowdtally.model.kernels.compiler import inlined
from crowdtally.model.kernels.layout import NONE, Row, State


@inlined
def calibrate(state: State, question: Row) -> None:
    """Raise each answer's probability to the power ``sharpness``, and spread a share ``slip`` evenly over them.

    An answer is a label, a class without one, or the known classes that were not scored.
    """
    work = state.work
    work.posterior[work.candidates] -= work.unseen
    answers, total = 0.0, 0.0
    for candidate in range(work.candidates + 1):
        own = mass = work.posterior[candidate] + 1e-300
        label = state.known.classes[work.classes[candidate]].label if candidate < work.candidates else NONE
        for other in range(work.candidates if label != NONE else 0):
            if other != candidate and state.known.classes[work.classes[other]].label == label:
                mass += work.posterior[other] + 1e-300
        # Classes with one label divide its probability as they did before.
        work.parts[candidate] = own / mass if candidate < work.candidates or work.posterior[candidate] > 0 else 0
        work.product[candidate] = work.parts[candidate] * mass**question.sharpness
        answers += work.parts[candidate]
        total += work.product[candidate]
    for candidate in range(work.candidates + 1):
        sharpened, even = work.product[candidate] / total, work.parts[candidate] / answers
        work.posterior[candidate] = (1 - work.unseen) * ((1 - question.slip) * sharpened + question.slip * even)
