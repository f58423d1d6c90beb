"""What each released format stored opens whole. Only facts are checked, since a later model may score differently."""

import asyncio
import base64
import gzip
import json
import subprocess
from pathlib import Path

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.admin import NewTopic
from redis import Redis as Client

from deploy.service import COMMAND, Service
from tests.service.backends import administering
from tests.service.projects import Project, vote

RELEASED_FORMATS = (1,)


@pytest.fixture(params=RELEASED_FORMATS, ids="format_{}".format)
def kept(request):
    return Path(__file__).with_name(f"format_{request.param}")


def check_whole(project):
    status = project.settled()["consensus"]
    assert (status["settings"]["retirement"]["max_votes"], status["settings"]["experts"]) == (5, ["ann"])
    project.send(
        vote("repeated", "a1", "label0", id="first"),
        vote("aliased", "a1", "label0", time="2026-04-01T12:00:00Z"),
        vote("corrected", "erased", "label0"),
        {"type": "unban", "annotator": "banned"},
        {"type": "refit"},
        {"type": "annotation", "annotation": "late"},
    )
    project.settled()
    items = {item["item"]: item for item in project.get("/items")["items"]}
    assert {name: item["votes"] for name, item in items.items()} == {f"i{number}": 5 for number in range(40)} | {
        "pictured": 1,
        "aliased": 1,
        "corrected": 2,
        "waiting": 1,
    }
    assert (items["i0"]["label"], items["i0"]["gold"], items["i1"]["retired"]) == ("Érable", True, True)
    assert (items["aliased"]["label"], items["pictured"]["metadata"]) == ("Symphyotrichum", {"site": 7})

    individual = {each["annotation"]: each["individual"] for each in project.get("/annotations")["annotations"]}
    assert individual["p"] == individual["q"] != individual["r"] != individual["s"] == individual["late"]
    assert project.get(f"/individuals/{individual['p']}")["name"] == "Z1"
    assert [each["authoritative"] for each in project.get("/pairs/q/r")["reviews"]] == [True]
    assert project.offer({"type": "annotation", "annotation": "t", "embedding": [1, 2, 3]})["rejected"]
    project.send({"type": "review", "a": "r", "b": "s", "reviewer": "erased", "decision": "match"})
    assert project.get("/annotations/r")["individual"] != project.get("/annotations/s")["individual"]


def test_an_embedded_folder(kept, tmp_path):
    for name in ("log.sqlite", "store.sqlite"):
        (tmp_path / name).write_bytes(gzip.decompress((kept / f"{name}.gz").read_bytes()))
    with Service(data=tmp_path) as service:
        assert service.http.get("/v1/projects/plants/status").status_code == 401
        service.http.headers["Authorization"] = "Bearer ct_fixture"
        check_whole(Project(service.http))


def test_a_backup(kept, tmp_path):
    with Service(data=tmp_path) as service:
        subprocess.run([*COMMAND, "restore", kept / "plants.backup", "--data", tmp_path], check=True)
        check_whole(Project(service.http))


def test_kafka_and_redis(kept, cluster):
    stored, prefix = json.loads(gzip.decompress((kept / "cluster.json.gz").read_bytes())), cluster["prefix"]

    async def fill_topics():
        async with administering(cluster) as admin:
            await admin.create_topics([NewTopic(f"{prefix}.{topic}", 1, 1) for topic in stored["kafka"]])
        async with AIOKafkaProducer(bootstrap_servers=cluster["kafka"], enable_idempotence=True) as producer:
            for topic, records in stored["kafka"].items():
                for key, value in records:
                    await producer.send(f"{prefix}.{topic}", value.encode(), key.encode())

    asyncio.run(fill_topics())
    with Client.from_url(cluster["redis"]) as client:
        for key, dump in stored["redis"].items():
            client.restore(prefix + key.removeprefix("kept"), 0, base64.b64decode(dump))
    with Service(**cluster) as service:
        check_whole(Project(service.http))
