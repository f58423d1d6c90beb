"""Opening a deployment's back ends inside a test."""

import asyncio
from contextlib import asynccontextmanager

from aiokafka.admin import AIOKafkaAdminClient

from crowdtally.service.backends import open_backends
from crowdtally.service.config import Config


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
