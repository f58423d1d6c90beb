"""Run seeds of the simulation: python -m tests.service.simulation FIRST [COUNT]. One seed alone shows its traceback."""

import sys
import time
from collections import Counter

from tests.service.simulation.world import World

first, count = int(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1
happened, failed = Counter(), []
for done, seed in enumerate(range(first, first + count), 1):
    try:
        happened += World(seed).run()
    except Exception as error:
        if count == 1:
            raise
        failed.append(seed)
        print(f"seed {seed}: {type(error).__name__}: {error!s:.400}", flush=True)
    if done % 500 == 0 or done == count:
        print(f"{done} seeds, {len(failed)} failed, in {time.process_time():.0f} s of CPU", flush=True)
print(", ".join(f"{what}: {times}" for what, times in sorted(happened.items())))
sys.exit(bool(failed))
