"""Votes from Kafka into Redis with one worker, beside a bare consumer of the same topic."""

import argparse
import asyncio
import gc
import time
from bisect import bisect_left

import msgspec
import numpy as np
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from redis.asyncio import Redis as AsyncClient

from benchmarks.vote_rig import VOTES_AN_ITEM, Rig, arrays, servers, simulated_votes


async def bare_consumer(rig, start):
    """Return the seconds that it takes to read the records and decode their JSON, and do nothing else."""
    target = TopicPartition(rig.topic, 0)
    async with AIOKafkaConsumer(bootstrap_servers=rig.kafka) as consumer:
        consumer.assign([target])
        consumer.seek(target, start)
        started, left = time.perf_counter(), rig.end - start
        while left > 0:
            for record in (records := (await consumer.getmany(timeout_ms=1000)).get(target, ())):
                msgspec.json.decode(record.value)
            left -= len(records)
        return time.perf_counter() - started


async def latencies(rig, url, rate, seconds):
    """Return each vote's seconds from when it was due to be sent until the commit that holds it can be read."""
    votes = list(simulated_votes(rate * seconds, 1000, first_item=10**8))
    seen_positions, seen_times, first = [], [], rig.end

    async def watch():
        async with AsyncClient.from_url(url) as client:
            while not seen_positions or seen_positions[-1] < first + len(votes):
                seen_positions.append(int(await client.hget(f"{rig.prefix}:{{0}}:partition:votes", "position")))
                seen_times.append(time.perf_counter())
                await asyncio.sleep(0.002)

    async with AIOKafkaProducer(bootstrap_servers=rig.kafka, acks="all") as producer:
        await producer.partitions_for(rig.topic)
        watching, started = asyncio.create_task(watch()), time.perf_counter()
        for number, vote in enumerate(votes):
            if (early := started + number / rate - time.perf_counter()) > 0:
                await asyncio.sleep(early)
            await producer.send(rig.topic, vote, b"plants")
        await watching
    readable = [seen_times[bisect_left(seen_positions, first + number + 1)] for number in range(len(votes))]
    return np.array(readable) - started - np.arange(len(votes)) / rate


def throughput(rig, name, records, votes):
    """Print a row of the table. The project is a new one, so that the rows can share a worker."""
    start, project, held, used = rig.end, f"plants-{rig.end}", rig.redis_bytes(), rig.worker_seconds()
    worker = rig.apply(records, project)
    used = rig.worker_seconds() - used
    rig.check_votes(votes, project)
    rig.rest()
    bare = asyncio.run(bare_consumer(rig, start))
    rates = f"{votes / worker:9,.0f} {votes / bare:11,.0f} {bare / worker:6.3f}"
    print(f"{name:48} {rates} {used / votes * 1e6:12.1f} {(rig.redis_bytes() - held) / votes:12.0f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--votes", type=int, default=1_000_000)
    parser.add_argument("--rate", type=int, default=2000, help="votes a second while latency is measured")
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--released", metavar="PROGRAM", help="the `crowdtally` of an earlier release, to measure too")
    args = parser.parse_args()
    workers = {"item_views = false": {"item_views": False}, "default": {}}
    if args.released:
        workers["released"] = {"command": [args.released]}
    loads = {}
    for ids, suffix in ((False, ""), (True, ", ids")):
        loads[f"one a record{suffix}"] = list(simulated_votes(args.votes, 1000, ids=ids))
        loads[f"scattered arrays{suffix}"] = arrays(
            simulated_votes(args.votes, args.votes // VOTES_AN_ITEM, ids=ids), 100
        )
    gc.freeze()  # or the bare consumer would pay for walking these
    print(f"{'':48} {'votes/s':>9} {'bare':>11} {'share':>6} {'µs of CPU':>12} {'Redis, B':>12}")
    with servers() as (kafka, redis):
        for name, settings in workers.items():
            with Rig(kafka, redis, **settings) as rig:
                for load, records in loads.items():
                    throughput(rig, f"{name}: {load}", records, args.votes)
                if name == "default":
                    delays = asyncio.run(latencies(rig, redis.url, args.rate, args.seconds))
                    p50, p99, most = 1000 * np.percentile(delays, [50, 99, 100])
                    print(f"Latency at {args.rate:,} votes/s: p50 {p50:.0f} ms, p99 {p99:.0f} ms, most {most:.0f} ms")


if __name__ == "__main__":
    main()
