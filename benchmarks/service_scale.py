"""How one worker fares as a project grows, beside its own first million votes, and how its neighbours fare."""

import argparse
import json
import subprocess
import time

from benchmarks.vote_rig import VOTES_AN_ITEM, Rig, arrays, servers, simulated_votes

MILLION = 1_000_000


def resident_bytes(rig):
    command = ["ps", "-o", "rss=", "-p", str(rig.worker.process.pid)]
    return 1024 * int(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def one_vote(rig, project, item="probe"):
    """Return the seconds from a vote's being in Kafka until its commit."""
    rig.produce([json.dumps({"type": "vote", "item": item, "annotator": "a", "label": "oak"}).encode()], project)
    started = time.perf_counter()
    rig.wait()
    return time.perf_counter() - started


def growth(rig, millions):
    empty = resident_bytes(rig)
    print(f"{'million':>7} {'µs a vote':>10} {'worker, B a vote':>17} {'Redis, B a vote':>16}")
    for number in range(1, millions + 1):
        votes = simulated_votes(MILLION, 1000, first_item=number * MILLION // VOTES_AN_ITEM, seed=number)
        seconds, total = rig.apply(arrays(votes, 100)), number * MILLION
        in_worker, in_redis = resident_bytes(rig) - empty, rig.redis.info("memory")["used_memory"]
        print(f"{number:7} {seconds:10.1f} {in_worker / total:17.0f} {in_redis / total:16.0f}", flush=True)
    print(f"The worker holds {resident_bytes(rig) / 1e6:,.0f} MB, of which {empty / 1e6:.0f} MB before the first vote.")


def restart(rig):
    rig.worker.stop()
    started = time.perf_counter()
    rig.worker.launch()
    one_vote(rig, "plants")
    print(f"From starting a new worker until it has applied a vote: {time.perf_counter() - started:.1f} s")


def neighbours(rig):
    at_rest = max(one_vote(rig, "warm-up") for _ in range(20))
    rig.apply([b'{"type":"refit"}'])
    during = max(one_vote(rig, "warm-up") for _ in range(20))
    if not rig.status("plants")["sweep"]:
        raise RuntimeError("the refit ended before the neighbour was measured; give more --millions")
    print(f"A neighbour's slowest of 20 votes: {at_rest * 1000:.0f} ms at rest, {during * 1000:.0f} ms during a refit")


def lopsided(rig):
    template = b'{"type":"vote","item":"item-%d","annotator":"person-%d","label":"species-%d"}'
    for what, rows in (
        ("One item with 100,000 votes", [(0, n, n % 3 and n % 10) for n in range(100_000)]),
        ("One annotator with 1,000,000 votes", [(n, 0, n % 10) for n in range(MILLION)]),
    ):
        project = f"lopsided-{len(rows)}"
        seconds = rig.apply(arrays((template % row for row in rows), 100), project)
        further = max(one_vote(rig, project, "item-0") for _ in range(20))
        print(f"{what}: {seconds / len(rows) * 1e6:.1f} µs a vote; slowest of 20 more, {further * 1000:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=10)
    args = parser.parse_args()
    with servers() as (kafka, redis):
        with Rig(kafka, redis) as rig:
            growth(rig, args.millions)
            restart(rig)
            neighbours(rig)
        with Rig(kafka, redis) as rig:
            lopsided(rig)


if __name__ == "__main__":
    main()
