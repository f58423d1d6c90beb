"""The time to answer what the console's lists ask, in a small and in a large project of a simulated crowd."""

import argparse
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.vote_rig import VOTES_AN_ITEM, arrays, servers, simulated_votes
from deploy.service import Service

ITEMS_IN_A_STEP = 10_000
REQUESTS = 50
LISTS = ("items", "taxa", "votes", "players", "annotators", "history")


def plant_tree(http, project):
    """Ten genera, each with ten of the labels."""
    parents = {f"genus-{number}": None for number in range(10)}
    parents |= {f"species-{number}": f"genus-{number % 10}" for number in range(100)}
    taxa = [{"type": "taxon", "label": label, "parent": parent} for label, parent in parents.items()]
    http.post(f"{project}/events", params={"wait": True}, json=taxa).raise_for_status()


def fill(http, project, stop):
    plant_tree(http, project)
    for first in range(0, stop, ITEMS_IN_A_STEP):
        votes = simulated_votes(min(ITEMS_IN_A_STEP, stop - first) * VOTES_AN_ITEM, 100, first_item=first, seed=first)
        for body in arrays(votes, 10_000):
            answer = http.post(f"{project}/events", params={"wait": True}, content=body)
            answer.raise_for_status()
    while (status := http.get(f"{project}/status").json())["lag"]:
        time.sleep(0.1)
    if status["consensus"]["items"] != stop:
        raise RuntimeError(f"the project has {status['consensus']['items']:,} items, not {stop:,}")


def questions(http, project, items):
    """Each one's path and query."""
    by_confidence, cursor = {"order": "confidence", "limit": 30}, {}
    for _ in range(min(items // 2000, 100)):
        cursor = {"after": http.get(f"{project}/items", params=by_confidence | cursor | {"limit": 1000}).json()["next"]}
    return {
        "items, most uncertain first": ("/items", by_confidence),
        "a page deep in that list": ("/items", by_confidence | cursor),
        "items, searched": ("/items", {"search": "item-77", "limit": 30}),
        "items of one label": ("/items", {"label": "species-3", "limit": 30}),
        "open items of one label": ("/items", {"label": "species-3", "state": "open", "limit": 30}),
        "items of one class": ("/items", {"class_id": 3, "limit": 30}),
        "items of one taxon": ("/items", {"taxon": "genus-3", "limit": 30}),
        "the taxa below one": ("/taxa", {"parent": "genus-3", "limit": 30}),
        "an annotator's votes": ("/annotators/person-7/votes", {"limit": 15}),
        "the leaderboard": ("/leaderboard", {"limit": 30}),
        "one item": (f"/items/item-{items // 2}", {}),
        "annotators, least skilled first": ("/annotators", {"order": "skill", "limit": 30}),
        "classes over time": ("/classes/history", {}),
        "status": ("/status", {}),
    }


def milliseconds(http, path, query):
    started = time.perf_counter()
    answer = http.get(path, params=query).raise_for_status()
    taken = time.perf_counter() - started
    if any(answer.json().get(name) == [] for name in LISTS):
        raise RuntimeError(f"{path} with {query} lists nothing, so its time would say nothing")
    return taken * 1000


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
        asked = {}
        for items in sizes:
            fill(http, project := f"/v1/projects/plants-{items}", items)
            for name, (path, query) in questions(http, project, items).items():
                asked.setdefault(name, []).append((project + path, query))
        # The projects take turns, so that a busy moment of the machine slows them alike.
        for name, requests in asked.items():
            rounds = [[milliseconds(http, *request) for request in requests] for _ in range(REQUESTS)]
            rows[name] = map(median, zip(*rounds, strict=True))
    print(f"{'median ms':32}" + "".join(f"{items:>12,}" for items in sizes))
    for name, times in rows.items():
        print(f"{name:32}" + "".join(f"{each:12.1f}" for each in times))


if __name__ == "__main__":
    main()
