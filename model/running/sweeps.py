"""Work that touches many items, done a bounded step at a time from a stored cursor. Votes may arrive between steps."""

from crowdtally.model.kernels.layout import NONE, ONE
from crowdtally.model.kernels.passes import FADE, JUDGE, RECOUNT, REFIT, RENAME, SETTLE, run_pass
from crowdtally.model.learning import calibration
from crowdtally.model.running.driver import Caused, drive, upkeep
from crowdtally.model.schema.views import SweepProgress
from crowdtally.model.state import classes
from crowdtally.model.state.memory import Memory, Sweep
from crowdtally.model.state.vocabulary import Vocabulary

STEP = 250_000  # in votes looked at: about 20 ms
MOST_REFIT_PASSES = 12
LEARNING_PASSES = 2  # The classes and the calibration are reviewed after each of these.
CONVERGED = 0.001  # the mean change of an item's posterior in a pass

CORRECTION = [RECOUNT, SETTLE]
PASSES = {
    "refit": [REFIT] * MOST_REFIT_PASSES,
    "horizon": [FADE],
    "rule": [JUDGE],
    "anonymise": [RENAME],
    "alias": [*CORRECTION, JUDGE],  # A label's rule follows it to its new name.
    "settings": [*CORRECTION, JUDGE],
    "ban": CORRECTION,
    "erase": CORRECTION,
    "class": CORRECTION,
}


class Sweeps:
    """A queue of sweeps. One that has not begun also serves later requests of its kind."""

    def __init__(self, memory: Memory, vocabulary: Vocabulary) -> None:
        self._memory = memory
        self._vocabulary = vocabulary

    @property
    def progress(self) -> SweepProgress | None:
        queue = self._memory.working.sweeps
        if not queue:
            return None
        done = queue[0].passes_done * queue[0].end + queue[0].cursor
        return SweepProgress(queue[0].kind, done, sum(len(sweep.passes) * sweep.end for sweep in queue))

    def start(self, kind: str, annotator: int = NONE, *, at_once: bool = True) -> Caused:
        """Queue a sweep, and ``at_once`` take its first step if nothing is ahead of it."""
        queue = self._memory.working.sweeps
        end = int(self._memory.schedule["items"])
        for sweep in queue:
            if sweep.kind == kind and annotator == NONE and sweep.passes_done == sweep.cursor == 0:
                sweep.end = end
                return []
        queue.append(Sweep(kind, list(PASSES[kind]), end, annotator))
        return self.step() if at_once and len(queue) == 1 else []

    def step(self) -> Caused:
        run, queue = self._memory.run, self._memory.working.sweeps
        run["budget"], run["position"] = STEP, 0
        caused: Caused = []
        while queue and run["budget"] > 0:
            caused += self._advance(queue[0])
            if queue[0].passes_done == len(queue[0].passes):
                self._finish(queue.pop(0))
        return caused

    def _advance(self, sweep: Sweep) -> Caused:
        memory, mode = self._memory, sweep.passes[sweep.passes_done]
        memory.run["moved"] = sweep.moved
        caused, sweep.cursor = drive(memory, lambda state, start: run_pass(state, mode, start, sweep.end), sweep.cursor)
        sweep.moved = int(memory.run["moved"])
        if sweep.cursor == sweep.end:
            converged = mode == REFIT and sweep.moved <= CONVERGED * ONE * sweep.end
            if mode == REFIT and sweep.passes_done < LEARNING_PASSES:
                caused += [(0, event) for event in upkeep(memory).review_classes()]
                calibration.calibrate(memory)
                converged = False
            sweep.passes_done = len(sweep.passes) if converged else sweep.passes_done + 1
            sweep.cursor = sweep.moved = 0
            if mode in (RECOUNT, REFIT):
                upkeep(memory).weigh_classes()
        return caused

    def _finish(self, sweep: Sweep) -> None:
        if sweep.kind == "erase":
            self._vocabulary.forget_unused()
            classes.link_classes(self._memory)
        elif sweep.kind == "anonymise":
            self._memory.register.annotators.rows["renamed"][sweep.annotator] -= 1
            self._memory.register.annotators.touched.add(sweep.annotator)
