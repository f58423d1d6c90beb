"""Reaching a Kafka cluster."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import errors

from crowdtally.service.config import Config
from crowdtally.service.errors import InputError, ServiceError, UnavailableError

RECORD_BYTES = 32 * 1024 * 1024
"""The largest record that our topics take. Only the pieces of a backup come near it."""

_REFUSALS = (
    errors.AuthenticationFailedError,
    errors.UnsupportedSaslMechanismError,
    errors.TopicAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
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
    except errors.InvalidSessionTimeoutError as error:
        raise ServiceError(
            f"Kafka refused `session_timeout` = {config.session_timeout:g}. It must lie between the brokers' "
            "group.min.session.timeout.ms and group.max.session.timeout.ms, which are 6 s and 30 minutes by default"
        ) from error
    except (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError) as error:
        raise ServiceError(f"Kafka at {config.kafka} refused a record: raise the topics' max.message.bytes") from error
    except _REFUSALS as error:
        raise ServiceError(f"Kafka at {config.kafka} refused: {error}") from error
    except (errors.KafkaError, OSError) as error:
        raise UnavailableError(f"Kafka at {config.kafka} does not answer: {str(error) or 'timed out'}") from error
