"""Opening a deployment's back ends inside a test."""

import asyncio
from contextlib import asynccontextmanager

from aiokafka.admin import AIOKafkaAdminClient
from redis import Redis

from crowdtally.service.backends import open_backends
from crowdtally.service.config import Config
from crowdtally.service.log.interface import INPUT_TOPICS
from crowdtally.service.processing.backlog import Memo


def with_backends(settings, test):
    async def run():
        async with open_backends(Config(**settings), serving=False) as backends:
            return await test(backends)

    return asyncio.run(run())


async def read_all(log, partitions):
    """Return the records that these partitions hold now."""
    ends = dict(zip(partitions, await log.ends(partitions), strict=True))
    records = []
    async with log.read(dict.fromkeys(partitions, 0)) as reader:
        while any(ends.values()):
            for partition, batch in (await reader.poll(1)).items():
                records += batch.records
                if batch.end >= ends[partition]:
                    ends[partition] = 0
    return records


def topic_records(settings, topic):
    async def read(backends):
        return await read_all(backends.log, await backends.log.partitions(topic))

    return with_backends(settings, read)


@asynccontextmanager
async def administering(settings):
    admin = AIOKafkaAdminClient(bootstrap_servers=settings["kafka"])
    await admin.start()
    try:
        yield admin
    finally:
        await admin.close()


def everything_stored(settings):
    """Return every table and index of every project in Redis, by key."""
    with Redis.from_url(settings["redis"]) as client:
        read = {b"hash": client.hgetall, b"zset": lambda key: client.zrange(key, 0, -1, withscores=True)}
        keys = client.keys(f"{settings['prefix']}:*:project:*")
        return {key.decode(): read[kind](key) for key in keys if (kind := client.type(key)) in read}


def wait_for_rest(settings):
    """Wait until the workers have applied the whole log, and have no view left to bring up to date."""

    async def wait(backends):
        partitions = [partition for topic in INPUT_TOPICS for partition in await backends.log.partitions(topic)]
        for _ in range(1200):
            before = backends.store.positions(partitions)
            await asyncio.sleep(0.2)
            behind = any(Memo.read(backends.store.memo(partition)).behind for partition in partitions)
            if not behind and before == backends.store.positions(partitions) == await backends.log.ends(partitions):
                return
        raise AssertionError("the workers never came to rest")

    with_backends(settings, wait)


def empty_redis(settings):
    with Redis.from_url(settings["redis"]) as client:
        client.delete(*client.keys(f"{settings['prefix']}:*"))
