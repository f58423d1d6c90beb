"""The real components. Where one cannot be had its tests are skipped, with what to install; in CI they fail."""

import os
import secrets
import shutil

import pytest

from deploy.fetch import MissingComponentError
from deploy.servers import Kafka, Redis
from deploy.service import Service


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name, package):
    """Return the path of a program that a test needs."""
    return shutil.which(name) or missing(f"{name} is needed on PATH (Debian: apt-get install {package})")


def make_server(kind, *arguments, **options):
    try:
        return kind(*arguments, **options)
    except MissingComponentError as error:
        missing(str(error))


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with make_server(Kafka, tmp_path_factory.mktemp("kafka")) as server:
        yield server


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    with make_server(Redis, tmp_path_factory.mktemp("redis")) as server:
        yield server


def cluster_settings(kafka, redis):
    prefix = f"test-{secrets.token_hex(4)}"
    return {"kafka": kafka.address, "redis": redis.url, "prefix": prefix, "partitions": 2, "session_timeout": 3}


@pytest.fixture
def cluster(kafka, redis):
    """Settings for a deployment of its own on the shared Kafka and Redis."""
    return cluster_settings(kafka, redis)


def backend_settings(request, folder):
    if request.param == "embedded":
        return {"data": str(folder / "data")}
    return cluster_settings(request.getfixturevalue("kafka"), request.getfixturevalue("redis"))


@pytest.fixture(params=["embedded", "kafka"])
def deployment(request, tmp_path):
    """Settings for an empty deployment, on each pair of back ends."""
    return backend_settings(request, tmp_path)


@pytest.fixture(scope="session", params=["embedded", "kafka"])
def service(request, tmp_path_factory):
    """A running `crowdtally serve` that tests share, each with a project of its own."""
    with Service(**backend_settings(request, tmp_path_factory.mktemp("service"))) as running:
        yield running


@pytest.fixture
def project(service):
    from tests.service.projects import Project

    return Project(service.http, f"p-{secrets.token_hex(4)}")
