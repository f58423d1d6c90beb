"""The time to answer what the console's lists ask, as a project of a simulated crowd grows."""

import argparse
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.vote_rig import VOTES_AN_ITEM, arrays, servers, simulated_votes
from deploy.service import Service

PROJECT = "/v1/projects/plants"
ITEMS_IN_A_STEP = 10_000
REQUESTS = 50


def grow(http, start, stop):
    for first in range(start, stop, ITEMS_IN_A_STEP):
        votes = simulated_votes(min(ITEMS_IN_A_STEP, stop - first) * VOTES_AN_ITEM, 100, first_item=first, seed=first)
        for body in arrays(votes, 10_000):
            answer = http.post(f"{PROJECT}/events", params={"wait": True}, content=body)
            answer.raise_for_status()
    while (status := http.get(f"{PROJECT}/status").json())["lag"]:
        time.sleep(0.1)
    if status["consensus"]["items"] != stop:
        raise RuntimeError(f"the project has {status['consensus']['items']:,} items, not {stop:,}")


def questions(http, items):
    """Each one's path and query."""
    by_confidence, cursor = {"order": "confidence", "limit": 30}, {}
    for _ in range(min(items // 2000, 100)):
        cursor = {"after": http.get(f"{PROJECT}/items", params=by_confidence | cursor | {"limit": 1000}).json()["next"]}
    return {
        "items, most uncertain first": ("/items", by_confidence),
        "a page deep in that list": ("/items", by_confidence | cursor),
        "items, searched": ("/items", {"search": "item-77", "limit": 30}),
        "items of one label": ("/items", {"label": "species-3", "limit": 30}),
        "open items of one label": ("/items", {"label": "species-3", "state": "open", "limit": 30}),
        "items of one class": ("/items", {"class_id": 3, "limit": 30}),
        "an annotator's votes": ("/annotators/person-7/votes", {"limit": 15}),
        "the leaderboard": ("/leaderboard", {"limit": 30}),
        "one item": (f"/items/item-{items // 2}", {}),
        "annotators, least skilled first": ("/annotators", {"order": "skill", "limit": 30}),
        "classes over time": ("/classes/history", {}),
        "status": ("/status", {}),
    }


def milliseconds(http, path, query):
    def once():
        started = time.perf_counter()
        http.get(PROJECT + path, params=query).raise_for_status()
        return (time.perf_counter() - started) * 1000

    return median(once() for _ in range(REQUESTS))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--kafka", action="store_true", help="on Kafka and Redis, not the embedded log and store")
    args = parser.parse_args()
    sizes, rows = sorted(args.items), {}
    with ExitStack() as stack:
        if args.kafka:
            kafka, redis = stack.enter_context(servers())
            where = {"kafka": kafka.address, "redis": redis.url, "partitions": 1}
        else:
            where = {"data": Path(stack.enter_context(tempfile.TemporaryDirectory()), "data")}
        http = stack.enter_context(Service(**where)).http
        for start, items in zip([0, *sizes], sizes, strict=False):
            grow(http, start, items)
            for name, question in questions(http, items).items():
                rows.setdefault(name, []).append(milliseconds(http, *question))
    print(f"{'median ms':32}" + "".join(f"{items:>12,}" for items in sizes))
    for name, times in rows.items():
        print(f"{name:32}" + "".join(f"{each:12.1f}" for each in times))


if __name__ == "__main__":
    main()
