"""A Redis that restarts, fills up, goes back in time or is lost."""

import asyncio
import shutil
import signal

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from redis import Redis as Client

from deploy.servers import Redis
from deploy.service import Service
from tests.conftest import cluster_settings, make_server
from tests.service.backends import administering, topic_records
from tests.service.projects import eventually, metric


@pytest.fixture
def redis(tmp_path):
    with make_server(Redis, tmp_path / "redis") as server:
        yield server


@pytest.fixture
def cluster(kafka, redis):
    return cluster_settings(kafka, redis)


def caught_up(service):
    eventually(lambda: metric(service.http, "crowdtally_votes") and metric(service.http, "crowdtally_lag_records") == 0)


def test_a_restart_and_a_full_memory_only_delay(cluster, redis, load):
    with Service(**cluster) as service:
        load.produce(cluster, 0.3)
        redis.stop(signal.SIGKILL)
        load.produce(cluster, 0.5)
        assert service.http.get("/v1/projects/plants/items").status_code == 503
        redis.start()
        caught_up(service)
        Client.from_url(redis.url).config_set("maxmemory", 1)
        load.produce(cluster)
        eventually(lambda: "Redis is full" in service.output)
        assert service.http.get("/v1/projects/plants/items").status_code == 200
        Client.from_url(redis.url).config_set("maxmemory", 0)
        load.check(service, cluster)


def test_older_data_is_brought_up_to_date_from_the_log(cluster, redis, load, tmp_path):
    with Service(**cluster) as service:
        load.produce(cluster, 0.3)
        caught_up(service)
        redis.stop()
        shutil.copytree(redis.folder, tmp_path / "older")
        redis.start()
        load.produce(cluster, 0.7)
        caught_up(service)
        redis.stop(signal.SIGKILL)
        shutil.copytree(tmp_path / "older", redis.folder, dirs_exist_ok=True)
        redis.start()
        load.produce(cluster)
        load.check(service, cluster)
        assert metric(service.http, "crowdtally_fenced_total")


def test_a_lost_store_is_rebuilt_without_publishing_again_until_retention_has_passed(cluster, redis, load):
    async def drop_oldest():
        async with administering(cluster) as admin:
            await admin.delete_records(
                {TopicPartition(f"{cluster['prefix']}.votes", n): RecordsToDelete(5) for n in (0, 1)}
            )

    with Service(**cluster) as service:
        load.produce(cluster)
        load.wait_until_applied(service)
        assert service.stop() == 0
        service.start()
        published = len(topic_records(cluster, "results"))
        Client.from_url(redis.url).flushall()
        load.check(service, cluster)
        assert len(topic_records(cluster, "results")) == published

        asyncio.run(drop_oldest())
        Client.from_url(redis.url).flushall()
        assert service.process.wait(60) == 1
        assert "its retention has passed" in service.output.splitlines()[-1]
