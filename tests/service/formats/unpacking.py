"""Putting what a release stored where a service will find it."""

import asyncio
import base64
import gzip
import json

from aiokafka import AIOKafkaProducer
from aiokafka.admin import NewTopic
from redis import Redis as Client

from tests.service.backends import administering


def fill_folder(kept, folder):
    for name in ("log.sqlite", "store.sqlite"):
        (folder / name).write_bytes(gzip.decompress((kept / f"{name}.gz").read_bytes()))


def _stored(kept):
    return json.loads(gzip.decompress((kept / "cluster.json.gz").read_bytes()))


def fill_cluster(kept, cluster):
    fill_kafka(kept, cluster)
    fill_redis(kept, cluster)


def fill_kafka(kept, cluster):
    topics, prefix = _stored(kept)["kafka"], cluster["prefix"]

    async def fill():
        async with administering(cluster) as admin:
            await admin.create_topics([NewTopic(f"{prefix}.{topic}", 1, 1) for topic in topics])
        async with AIOKafkaProducer(bootstrap_servers=cluster["kafka"], enable_idempotence=True) as producer:
            for topic, records in topics.items():
                for key, value in records:
                    await producer.send(f"{prefix}.{topic}", value.encode(errors="surrogateescape"), key.encode())

    asyncio.run(fill())


def fill_redis(kept, cluster):
    with Client.from_url(cluster["redis"]) as client:
        for key, dump in _stored(kept)["redis"].items():
            client.restore(cluster["prefix"] + key.removeprefix("kept"), 0, base64.b64decode(dump))
