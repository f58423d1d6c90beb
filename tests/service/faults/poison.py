"""`crowdtally` with a fault: an event whose id starts with "poison" is applied, and then its machine raises."""

import os
import sys
from pathlib import Path

POISONED = (sys.executable, str(Path(__file__)))
CURE = "POISON_CURE"
"""The variable that may name a file. While that file exists, the fault is mended."""


def poisoned(apply, is_cured=lambda: False):
    def applying(self, events):
        outcomes = apply(self, events)
        if any((event.id or "").startswith("poison") for event in events) and not is_cured():
            raise KeyError("a secret name")
        return outcomes

    return applying


if __name__ == "__main__":
    from crowdtally.service.commands.main import main
    from crowdtally.service.reviews.machine import ReviewMachine
    from crowdtally.service.votes.machine import VoteMachine

    for machine in (VoteMachine, ReviewMachine):
        machine.apply = poisoned(machine.apply, lambda: CURE in os.environ and Path(os.environ[CURE]).exists())
    main()
