"""A broker with Kafka's default limit on sessions, and a cap on the size of records such as hosted clusters have."""

import subprocess

import pytest

from deploy import fetch
from deploy.servers import Kafka
from deploy.service import Service
from tests.conftest import cluster_settings, make_server, program
from tests.service.projects import Project, vote

POLICY = """
import org.apache.kafka.common.errors.PolicyViolationException;

public class Cap implements org.apache.kafka.server.policy.CreateTopicPolicy {
    public void validate(RequestMetadata topic) {
        if (Long.parseLong(topic.configs().getOrDefault("max.message.bytes", "0")) > 8388608)
            throw new PolicyViolationException("max.message.bytes must not be over 8388608");
    }
    public void configure(java.util.Map<String, ?> settings) {}
    public void close() {}
}
"""


@pytest.fixture
def kafka(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosted")
    server = make_server(Kafka, folder, settings={"create.topic.policy.class.name": "Cap"})
    (folder / "Cap.java").write_text(POLICY)
    compiling = ["-cp", f"{fetch.kafka_jars()}/*", "-d", folder / "classes", folder / "Cap.java"]
    subprocess.run([program("javac", "default-jdk-headless"), *compiling], check=True)
    with server:
        yield server


def test_topics_are_created_under_the_cap(kafka, redis):
    with Service(**cluster_settings(kafka, redis)) as service:
        Project(service.http).send(vote("i1", "ann", "oak"))
        assert Project(service.http).get("/items/i1")["label"] == "oak"


def test_a_session_timeout_that_the_broker_refuses_is_named(redis, tmp_path):
    with make_server(Kafka, tmp_path, settings={"group.min.session.timeout.ms": 6000}) as kafka:
        worker = Service("worker", **cluster_settings(kafka, redis) | {"session_timeout": 5}).launch()
        assert worker.process.wait(120) == 1
    assert "`session_timeout` = 5" in worker.output.splitlines()[-1]
