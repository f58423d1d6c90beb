"""Decisions a second, and memory, beside graphid.

python -m benchmarks.graph_speed [--peer PYTHON] [--annotations 100000]

PYTHON is an interpreter that has graphid and xdoctest. Each figure comes from a process of its own, on the same
simulated decisions. graphid brings its inference up to date on every decision. crowdtally does so when the queue is
read, so it is timed both ways: reading the queue after each thousand decisions, as the service does, and after each.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

Decision = tuple[int, int, bool]
Decide = Callable[[int, int, bool], None]

LARGE_INDIVIDUAL = 500
LONGEST_SECONDS = 15
"""Inside the large individual, a run that takes longer is measured on what it has done by then."""


class Workload(NamedTuple):
    annotations: int
    prepared: list[Decision]
    timed: list[Decision]


def herd(annotations: int, error: float) -> Workload:
    """Individuals of 1 to 9, each joined by a ring of matches and told from the next twice, in random order."""
    rng, decisions, start = random.Random(0), [], 0
    while start < annotations:
        end = min(annotations, start + rng.randint(1, 9))
        decisions += [(member, member + 1, True) for member in range(start, end - 1)]
        decisions += [(start, end - 1, True)] if end - start > 2 else []
        decisions += [(member, end, False) for member in {start, end - 1}] if end < annotations else []
        start = end
    rng.shuffle(decisions)
    return Workload(annotations, [], [(a, b, same != (rng.random() < error)) for a, b, same in decisions])


def large_individual(*, inconsistent: bool) -> Workload:
    """A random tree with a few more matches, and perhaps one non-match. Further matches inside it are timed."""
    rng, members = random.Random(0), range(LARGE_INDIVIDUAL)
    tree = [(rng.randrange(member), member) for member in members[1:]]
    others = sorted({(a, b) for a in members for b in members[a + 1 :]}.difference(tree))
    pairs = rng.sample(others, 1500)
    prepared = [(a, b, True) for a, b in tree + pairs[:499]]
    if inconsistent:
        prepared.append((*pairs[499], False))
    return Workload(LARGE_INDIVIDUAL, prepared, [(a, b, True) for a, b in pairs[500:]])


WORKLOADS: dict[str, Callable[[int], Workload]] = {
    "a herd": lambda annotations: herd(annotations, 0),
    "a herd, 2% wrong": lambda annotations: herd(annotations, 0.02),
    "one individual": lambda _: large_individual(inconsistent=False),
    "one, inconsistent": lambda _: large_individual(inconsistent=True),
}


def open_graphid(annotations: int) -> tuple[Decide, Callable[[], object]]:
    from graphid.core import NEGTV, POSTV, AnnotInference

    inference = AnnotInference(aids=list(range(annotations)), autoinit=True, verbose=0)

    def decide(a: int, b: int, same: bool) -> None:
        inference.add_feedback((a, b), POSTV if same else NEGTV, user_id=f"user:{(a + b) % 10}")

    return decide, lambda: None


def open_crowdtally(annotations: int) -> tuple[Decide, Callable[[], object]]:
    from crowdtally.graph import Identification

    run = Identification()
    run.add_annotations(range(annotations))

    def decide(a: int, b: int, same: bool) -> None:
        run.review(str(a), str(b), "match" if same else "no_match", reviewer=f"user:{(a + b) % 10}")

    return decide, lambda: run.next_pair("reader")


def measure(system: str, name: str, annotations: int, every: int) -> dict[str, float]:
    workload = WORKLOADS[name](annotations)
    decide, read_queue = (open_graphid if system == "graphid" else open_crowdtally)(workload.annotations)
    for decision in workload.prepared:
        decide(*decision)
    read_queue()
    started, count = time.process_time(), 0
    for count, decision in enumerate(workload.timed, 1):
        decide(*decision)
        if count % every == 0:
            read_queue()
        if workload.prepared and time.process_time() - started > LONGEST_SECONDS:
            break
    read_queue()
    rate = count / (time.process_time() - started)
    return {"rate": rate, "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--annotations", type=int, default=100_000)
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        system, name, every = options.measure
        print(json.dumps(measure(system, name, options.annotations, int(every))))
        return

    runs = [("graphid", "graphid", options.peer, 1)] if options.peer else []
    runs += [("crowdtally", "crowdtally", sys.executable, 1000), ("  read after each", "crowdtally", sys.executable, 1)]
    print(f"{'':40}{'decisions/s':>12}{'peak MB':>9}")
    for name in WORKLOADS:
        for title, system, python, every in runs:
            command = [python, "-m", "benchmarks.graph_speed", f"--annotations={options.annotations}", "--measure"]
            output = subprocess.run([*command, system, name, str(every)], check=True, stdout=subprocess.PIPE).stdout
            figures = json.loads(output.splitlines()[-1])
            print(f"{name:20}{title:20}{figures['rate']:12,.0f}{figures['megabytes']:9,.0f}", flush=True)


if __name__ == "__main__":
    main()
