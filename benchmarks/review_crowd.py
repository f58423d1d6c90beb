"""Ten simulated reviewers finish an identification over HTTP, on Kafka and Redis, while two workers are killed.

python -m benchmarks.review_crowd FOLDER [--error 0.02]

FOLDER has annotations.csv (annotation, individual) and embeddings.npy. The service never sees `individual`.
"""

import argparse
import asyncio
import csv
import io
import random
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import msgspec

from benchmarks.identification import REVIEWERS, Truth, identify, judge, pairwise_f1, read_herd
from crowdtally.service.backends import open_backends
from crowdtally.service.config import Config
from crowdtally.service.log.interface import Partition
from crowdtally.service.processing.partition import PartitionProcessor
from crowdtally.service.reviews.half import REVIEWS
from crowdtally.service.store.sqlite import SqliteStore
from deploy.servers import Kafka, Redis
from deploy.service import Service

PROJECT = "herd"
ROUTE = f"/v1/projects/{PROJECT}"
_LONGEST_WAIT = 600


class Outcome(NamedTuple):
    f1: float
    reviews: int
    rematches: int


def status_when(http: httpx.Client, condition: Callable[[dict[str, Any]], object]) -> dict[str, Any]:
    """Wait until the identification's status meets a condition, and return it."""
    deadline = time.monotonic() + _LONGEST_WAIT
    while not ((status := http.get(f"{ROUTE}/status").json().get("identification")) and condition(status)):
        if time.monotonic() > deadline:
            raise TimeoutError(f"the status is still {status}")
        time.sleep(0.05)
    return dict(status)


def keep_reviewing(url: str, reviewer: str, truth: Truth, error: float, stop: threading.Event) -> None:
    rng = random.Random(reviewer)
    with httpx.Client(base_url=url + ROUTE, timeout=60, trust_env=False) as http:
        while not stop.is_set():
            with suppress(httpx.TransportError):  # the embedded service's API dies with its workers
                leased = http.post("/reviews/next", params={"reviewer": reviewer}).raise_for_status()
                if leased.status_code == httpx.codes.OK:
                    a, b = leased.json()["a"], leased.json()["b"]
                    decision = judge(a, b, truth, error, rng)
                    review = {"type": "review", "a": a, "b": b, "reviewer": reviewer, "decision": decision}
                    http.post("/events", json=review).raise_for_status()
                    continue
            time.sleep(0.1)


def identify_live(
    api: Service, annotations: Sequence[object], truth: Truth, error: float, disturb: Callable[[], None]
) -> Outcome:
    """Send the annotations, and have the reviewers work until done. `disturb` runs meanwhile."""
    for start in range(0, len(annotations), 500):
        api.http.post(f"{ROUTE}/events?wait=true", json=annotations[start : start + 500]).raise_for_status()
    stop = threading.Event()
    with ThreadPoolExecutor(len(REVIEWERS)) as threads:
        crowd = [threads.submit(keep_reviewing, api.url, reviewer, truth, error, stop) for reviewer in REVIEWERS]
        try:
            disturb()
            status_when(api.http, lambda status: status["done"] or any(reviewer.done() for reviewer in crowd))
        finally:
            stop.set()
        for reviewer in crowd:
            reviewer.result()
    status = status_when(api.http, lambda status: True)
    rows = csv.DictReader(io.StringIO(api.http.get(f"{ROUTE}/individuals.csv").text))
    found = {row["annotation"]: row["individual"] for row in rows}
    return Outcome(pairwise_f1(found, truth), status["reviews"], sum(status["rematches"].values()))


def identify_through_kills(
    settings: dict[str, Any], annotations: Sequence[object], truth: Truth, error: float
) -> Outcome:
    """Kill the processor in mid-stream. Then kill the rematch worker, and start it once a request is waiting."""
    with (
        Service("api", **settings) as api,
        Service("worker", **settings) as worker,
        Service("rematch", **settings) as rematcher,
    ):

        def kill_each() -> None:
            status_when(api.http, lambda status: status["reviews"] >= len(annotations) // 4)
            worker.kill()
            worker.start()
            rematcher.kill()
            status_when(api.http, lambda status: status["rematch"])
            rematcher.start()

        outcome = identify_live(api, annotations, truth, error, kill_each)
        rematcher.stop()
        while api.http.get(f"{ROUTE}/status").json()["lag"]:
            time.sleep(0.05)
        return outcome


async def differences_from_replay(settings: dict[str, Any]) -> list[str]:
    """Replay the project's partition into an empty store, and name the tables in which Redis differs from it."""
    async with open_backends(msgspec.convert(settings, Config)) as live:
        partition = Partition(REVIEWS.topic, live.log.layout.home(PROJECT))
        (end,) = await live.log.ends([partition])
        with tempfile.TemporaryDirectory() as folder, closing(SqliteStore(Path(folder, "s"), live.log.layout)) as fresh:
            processor = PartitionProcessor(partition, REVIEWS, fresh, published=end)
            async with live.log.read({partition: 0}) as reader:
                while processor.position < end:
                    for batch in (await reader.poll(1)).values():
                        fresh.commit(processor.prepare(batch))
            ours, replayed = (
                store.snapshot(PROJECT, REVIEWS.topic, (REVIEWS.state, *REVIEWS.tables), REVIEWS.indexes)
                for store in (live.store, fresh)
            )
    expected = replayed.tables | replayed.indexes
    return [name for name, rows in (ours.tables | ours.indexes).items() if rows != expected[name]]


def identify_in_process(vectors: Any, truth: Truth, error: float) -> Outcome:
    outcome = identify(truth, vectors, [error] * len(REVIEWERS))
    return Outcome(outcome.f1, outcome.reviews, outcome.rematches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--error", type=float, default=0.02, help="each reviewer's share of wrong answers")
    options = parser.parse_args()
    truth, vectors = read_herd(options.folder)
    annotations = [
        {"type": "annotation", "annotation": name, "embedding": vector}
        for name, vector in zip(truth, vectors.tolist(), strict=True)
    ]

    def report(name: str, run: Callable[[], Outcome]) -> None:
        started = time.monotonic()
        f1, reviews, rematches = run()
        print(f"{name:42}{f1:7.3f}{reviews:9}{rematches:11}{time.monotonic() - started:9.0f}", flush=True)

    print(f"{'':42}{'F1':>7}{'reviews':>9}{'rematches':>11}{'seconds':>9}")
    report("the library, one reviewer at a time", lambda: identify_in_process(vectors, truth, options.error))
    with tempfile.TemporaryDirectory() as folder, Kafka(Path(folder, "k")) as kafka, Redis(Path(folder, "r")) as redis:
        settings = {"kafka": kafka.address, "redis": redis.url, "session_timeout": 3}
        report(
            "the service, ten at once, with two kills",
            lambda: identify_through_kills(settings, annotations, truth, options.error),
        )
        differences = asyncio.run(differences_from_replay(settings))
    print("Redis against a replay of the topic:", f"differs in {', '.join(differences)}" if differences else "equal")


if __name__ == "__main__":
    main()
