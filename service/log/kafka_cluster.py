"""Reaching a Kafka cluster, and setting up crowdtally's topics in it."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from crowdtally.service.config import Config
from crowdtally.service.errors import InputError, ServiceError, UnavailableError
from crowdtally.service.log.interface import INPUT_TOPICS, OUTPUT_TOPICS
from crowdtally.service.log.layout import Layout, check_format

RECORD_BYTES = 32 * 1024 * 1024
"""The largest record that our topics take. Only the pieces of a backup come near it."""

_REFUSALS = (
    errors.AuthenticationFailedError,
    errors.UnsupportedSaslMechanismError,
    errors.TopicAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
    errors.MessageSizeTooLargeError,
)


def ssl_context(config: Config) -> ssl.SSLContext | None:
    if not config.kafka_tls:
        return None
    try:
        context = ssl.create_default_context(cafile=config.kafka_ca_file)
        if config.kafka_cert_file:
            context.load_cert_chain(config.kafka_cert_file, config.kafka_key_file)
    except OSError as error:
        raise InputError(f"Kafka's certificate files cannot be used: {error}") from None
    return context


def client_options(config: Config) -> dict[str, Any]:
    """Return what every aiokafka client needs to reach the cluster."""
    transport = "SSL" if config.kafka_tls else "PLAINTEXT"
    return {
        "bootstrap_servers": config.kafka_servers,
        "client_id": config.prefix,
        "security_protocol": f"SASL_{transport}" if config.kafka_sasl else transport,
        "ssl_context": ssl_context(config),
        "sasl_mechanism": config.kafka_sasl or "PLAIN",
        "sasl_plain_username": config.kafka_username,
        "sasl_plain_password": config.kafka_password,
    }


@asynccontextmanager
async def translated(config: Config, seconds: float | None = 30) -> AsyncIterator[None]:
    """Give Kafka this long, and turn its errors into ours."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except _REFUSALS as error:
        raise ServiceError(f"Kafka at {config.kafka} refused: {error}") from error
    except (errors.KafkaError, OSError) as error:
        raise UnavailableError(f"Kafka at {config.kafka} does not answer: {str(error) or 'timed out'}") from error


async def set_up(config: Config, producer: Any) -> Layout:
    """Create the topics that are missing, and return the layout, recording one if the cluster has none.

    The first record of the layout topic counts, so processes that start together agree.
    """
    admin = AIOKafkaAdminClient(**client_options(config))
    consumer = AIOKafkaConsumer(**client_options(config), auto_offset_reset="earliest", fetch_max_wait_ms=100)
    first = TopicPartition(f"{config.prefix}.layout", 0)
    inputs = [f"{config.prefix}.{topic}" for topic in INPUT_TOPICS]
    outputs = [f"{config.prefix}.{topic}" for topic in OUTPUT_TOPICS]
    try:
        await admin.start()
        await _provide(admin, config, [first.topic], 1, keep_all=True)
        await consumer.start()
        consumer.assign([first])
        if not (await consumer.end_offsets([first]))[first]:
            # A platform may have created an input topic first, and its keys are already spread over that many.
            found = await _partition_counts(admin, inputs)
            layout = Layout.new(min(found.values(), default=config.partitions))
            await producer.send_and_wait(first.topic, msgspec.json.encode(layout), key=b"layout", partition=0)
        stored = (await consumer.getone()).value
        check_format(msgspec.json.decode(stored)["format"], f"the log in Kafka ({first.topic})")
        layout = msgspec.json.decode(stored, type=Layout)
        await _provide(admin, config, inputs, layout.partitions, keep_all=True)
        await _provide(admin, config, outputs, layout.partitions, keep_all=False)
        return layout
    finally:
        await consumer.stop()
        await admin.close()


async def _partition_counts(admin: Any, names: list[str]) -> dict[str, int]:
    # Asking for all topics creates none, where asking by name might, with the broker's defaults.
    return {
        topic["topic"]: len(topic["partitions"]) for topic in await admin.describe_topics() if topic["topic"] in names
    }


async def _provide(admin: Any, config: Config, names: list[str], partitions: int, *, keep_all: bool) -> None:
    """Make sure that these topics exist, with at least this many partitions."""
    found = await _partition_counts(admin, names)
    if missing := [name for name in names if name not in found]:
        replicas = config.replicas or min(3, len((await admin.describe_cluster())["brokers"]))
        settings = {"max.message.bytes": str(RECORD_BYTES), "min.insync.replicas": str(replicas // 2 + 1)}
        if keep_all:
            settings |= {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
        answer = await admin.create_topics([NewTopic(name, partitions, replicas, None, settings) for name in missing])
        for name, code, *message in answer.topic_errors:
            if code not in (0, errors.TopicAlreadyExistsError.errno):
                raise ServiceError(f"Kafka did not create {name}: {errors.for_code(code).__name__} {message}")
    while not all(found.get(name) for name in names):
        await asyncio.sleep(0.05)
        found = await _partition_counts(admin, names)
    for name, count in found.items():
        if count < partitions:
            raise ServiceError(f"the topic {name} has {count} partitions and needs {partitions}: add the rest")
