"""Which new classes raise an alert. Those that do not are still listed, as novel classes."""

from crowdtally.model.kernels.layout import NONE, OPENED
from crowdtally.model.state import classes
from crowdtally.model.state.memory import Memory

READABLE = 25  # unanswered alerts
STRONGEST = 3


def is_misspelling(memory: Memory, class_id: int) -> bool:
    """Such a class is no news. Its label is offered in the list of likely misspellings instead."""
    label = memory.register.classes.rows["label"].item(class_id)
    if label == NONE or memory.checklist.suggestion(memory.register.spellings.texts[label]) is None:
        return False
    classes.set_class(memory, class_id, novel=0)
    return True


def take_turn(memory: Memory, class_id: int, evidence: float) -> bool:
    """Whether a class may raise its alert. If so, that is noted as unanswered.

    Once many are, a new one has to be among the strongest of the latter half of the project's votes.
    So the unanswered alerts grow with the logarithm of the votes, however many species there are.
    """
    rows, clock, working = memory.register.classes.rows, int(memory.schedule["clock"]), memory.working
    novel, status = rows["novel"].item, rows["status"].item
    working.alerts = [each for each in working.alerts if novel(each[0]) and status(each[0]) == OPENED]
    stronger = sum(2 * at >= clock and earlier >= evidence for _, at, earlier in working.alerts)
    if len(working.alerts) >= READABLE and stronger >= STRONGEST:
        return False
    working.alerts.append((class_id, clock, evidence))
    return True
