"""A large identification on Kafka and Redis: one rematch, a flood of reviews, and then leases.

python -m benchmarks.review_service [--annotations 100000] [--reviews 100000] [--leases 500]
"""

import argparse
import asyncio
import random
import tempfile
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx
import msgspec
import numpy as np

from benchmarks.embedding_search import CHECKED_QUERIES, exact_neighbours, simulate_embeddings
from benchmarks.identification import REVIEWERS, Truth, judge
from benchmarks.review_crowd import PROJECT, ROUTE, status_when
from crowdtally.service.backends import Backends, open_backends
from crowdtally.service.config import Config
from crowdtally.service.log.interface import Message, Partition
from deploy.servers import Kafka, Redis
from deploy.service import Service

ERROR = 0.02
THINKING_SECONDS = (0.2, 2.0)
"""The mean time that a reviewer takes over a pair: far quicker than people, and as quick as the quickest."""
Pairs = list[tuple[str, str]]


def processor_seconds(service: Service) -> float:
    samples = (line.split() for line in service.http.get("/metrics").text.splitlines())
    return next(float(sample[1]) for sample in samples if sample[0] == "process_cpu_seconds_total")


class Run:
    def __init__(self, backends: Backends, api: Service, worker: Service) -> None:
        self.log, self.store, self.api, self.worker = backends.log, backends.store, api, worker
        self.partition = Partition("reviews", self.log.layout.home(PROJECT))

    async def send(self, records: list[bytes]) -> range:
        offsets = await self.log.append([Message("reviews", PROJECT, record) for record in records])
        return range(offsets[0], offsets[-1] + 1)

    async def applied(self) -> int:
        (end,) = await self.log.ends([self.partition])
        while self.store.positions([self.partition])[0] < end:
            await asyncio.sleep(0.02)
        return end

    async def read(self, offsets: range) -> AsyncIterator[Any]:
        position = offsets.start
        async with self.log.read({self.partition: position}) as reader:
            while position < offsets.stop:
                for records, position in (await reader.poll(1)).values():  # noqa: B007
                    for record in records:
                        yield msgspec.json.decode(record.value or b"")

    async def add_annotations(self, vectors: Any) -> None:
        started = time.monotonic()
        for start in range(0, len(vectors), 50):
            block = enumerate(vectors[start : start + 50].astype(float).round(5).tolist(), start)
            events = [{"type": "annotation", "annotation": str(row), "embedding": vector} for row, vector in block]
            await self.send([msgspec.json.encode(events)])
        await self.applied()
        print(f"annotations  {len(vectors) / (time.monotonic() - started):,.0f}/s, with encoding and sending them")

    async def rematch(self, settings: dict[str, Any], vectors: Any) -> Pairs:
        """Time a worker that starts with nothing, until its candidates are applied. Return them, likeliest first."""
        start, applying = await self.applied(), processor_seconds(self.worker)
        started = time.monotonic()
        with Service("rematch", **settings) as rematcher:
            # The first annotation made a request of its own, and a second one follows for all the others.
            status_when(self.api.http, lambda status: status["rematch"] is None)
            seconds, searching = time.monotonic() - started, processor_seconds(rematcher)
        applying = processor_seconds(self.worker) - applying
        chunks = [chunk async for chunk in self.read(range(start, await self.applied()))]
        pairs = list(dict.fromkeys((pair["a"], pair["b"]) for chunk in chunks for pair in chunk["candidates"]))

        rows = np.arange(len(vectors))
        checked = np.random.default_rng(1).permutation(rows)[:CHECKED_QUERIES]
        started = time.monotonic()
        exact = exact_neighbours(vectors, rows, checked)
        exact_seconds = (time.monotonic() - started) * len(rows) / len(checked)
        offered = {*pairs, *((b, a) for a, b in pairs)}
        recall = np.mean([[(str(a), str(b)) in offered for b in best] for a, best in zip(checked, exact, strict=True)])
        print(
            f"rematch      {seconds:.1f} s for {len(pairs):,} candidates, recall@5 {recall:.3f} "
            f"(CPU: {searching:.0f} s searching, {applying:.0f} s applying); "
            f"exact search in numpy, scaled from {len(checked):,} queries: {exact_seconds:.0f} s"
        )
        return pairs

    async def flood(self, pairs: Pairs, truth: Truth) -> None:
        """One review a record, as a plain client sends them."""
        rng = random.Random(0)
        records = [msgspec.json.encode(review_of(*pair, rng.choice(REVIEWERS), truth, rng)) for pair in pairs]
        started, before = time.monotonic(), processor_seconds(self.worker)
        offsets = await self.send(records)
        await self.applied()
        rate, spent = len(records) / (time.monotonic() - started), processor_seconds(self.worker) - before
        counted = status_when(self.api.http, lambda status: True)["reviews"]
        started = time.monotonic()
        decoded = sum([1 async for _ in self.read(offsets)])
        print(
            f"reviews      {rate:,.0f}/s for {counted:,} ({len(records) / spent:,.0f} a second of the worker's CPU); "
            f"only reading and decoding them: {decoded / (time.monotonic() - started):,.0f}/s"
        )

    def lease(self, count: int, thinking: float, truth: Truth) -> None:
        """Ten reviewers lease, think and answer. Each also reads an annotation, as a yardstick."""

        def work(reviewer: str) -> list[tuple[float, float, bool]]:
            rng, samples = random.Random(reviewer), []
            with httpx.Client(base_url=self.api.url + ROUTE, timeout=60, trust_env=False) as http:
                time.sleep(rng.uniform(0, thinking))  # or all ten would start in the same millisecond
                for _ in range(count // len(REVIEWERS)):
                    leased = http.post("/reviews/next", params={"reviewer": reviewer}).raise_for_status()
                    time.sleep(rng.uniform(0, thinking))
                    plain = http.get("/annotations", params={"limit": 1})
                    time.sleep(rng.uniform(0, thinking))
                    if given := leased.status_code == httpx.codes.OK:
                        pair = leased.json()
                        http.post("/events", json=review_of(pair["a"], pair["b"], reviewer, truth, rng))
                    samples.append((leased.elapsed.total_seconds(), plain.elapsed.total_seconds(), given))
            return samples

        with ThreadPoolExecutor(len(REVIEWERS)) as threads:
            leases, plain, given = np.concatenate(list(threads.map(work, REVIEWERS))).T
        (median, p99), (plain_median, plain_p99) = (np.percentile(1000 * each, [50, 99]) for each in (leases, plain))
        print(
            f"leases       thinking {thinking} s: {median:.1f} ms median, {p99:.1f} ms at p99, "
            f"{given.sum():,.0f} of {len(given):,} with a pair; "
            f"reading an annotation: {plain_median:.1f} and {plain_p99:.1f} ms"
        )


def review_of(a: str, b: str, reviewer: str, truth: Truth, rng: random.Random) -> dict[str, str]:
    return {"type": "review", "a": a, "b": b, "reviewer": reviewer, "decision": judge(a, b, truth, ERROR, rng)}


async def measure(settings: dict[str, Any], options: argparse.Namespace) -> None:
    vectors, individuals = simulate_embeddings(options.annotations, options.dimensions)
    truth = {str(row): individual for row, individual in enumerate(individuals.tolist())}
    with Service("api", **settings) as api, Service("worker", **settings) as worker:
        async with open_backends(msgspec.convert(settings, Config)) as backends:
            run = Run(backends, api, worker)
            await run.add_annotations(vectors)
            pairs = await run.rematch(settings, vectors)
            await run.flood(pairs[: options.reviews], truth)
            for thinking in THINKING_SECONDS:
                await asyncio.to_thread(run.lease, options.leases, thinking, truth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--annotations", type=int, default=100_000)
    parser.add_argument("--dimensions", type=int, default=384)
    parser.add_argument("--reviews", type=int, default=100_000)
    parser.add_argument("--leases", type=int, default=500)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Kafka(Path(folder, "k")) as kafka, Redis(Path(folder, "r")) as redis:
        asyncio.run(measure({"kafka": kafka.address, "redis": redis.url}, options))


if __name__ == "__main__":
    main()
