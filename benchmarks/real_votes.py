"""Real votes through the service, killed in mid-stream, beside `crowdtally aggregate --one-pass`."""

import argparse
import asyncio
import csv
import json
import secrets
import subprocess
import tempfile
import time
from pathlib import Path

from aiokafka import AIOKafkaProducer

from benchmarks.vote_rig import servers
from deploy.service import COMMAND, Service

PROJECT = "/v1/projects/real"


def produce(service, events):
    """As a plain Kafka client does: a vote a record, keyed by its project."""

    async def send():
        async with AIOKafkaProducer(bootstrap_servers=service.settings["kafka"]) as producer:
            for event in events:
                await producer.send(f"{service.settings['prefix']}.votes", json.dumps(event).encode(), b"real")

    asyncio.run(send())


def post(service, events):
    for at in range(0, len(events), 20):
        service.http.post(f"{PROJECT}/events", json=events[at : at + 20]).raise_for_status()


def status_when(service, wanted):
    while not ((answer := service.http.get(f"{PROJECT}/status")).is_success and wanted(answer.json())):
        time.sleep(0.01)


def through_service(events, settings):
    """Return the exported rows. The service is killed twice, each time just after it has been sent more."""
    send, third = produce if "kafka" in settings else post, len(events) // 3
    with Service(**settings) as service:
        for part in (events[:third], events[third : 2 * third]):
            send(service, part)
            status_when(service, lambda status: status["consensus"])
            service.kill()
            service.start()
        send(service, events[2 * third :])
        status_when(service, lambda status: status["lag"] == 0)
        return sorted(service.http.get(f"{PROJECT}/items.csv").text.splitlines())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("votes", type=Path, help="CSV with item, annotator and label")
    args = parser.parse_args()
    with args.votes.open(newline="", encoding="utf-8") as file:
        events = [{"type": "vote", "project": "real", **row} for row in csv.DictReader(file)]
    wanted = sorted(subprocess.check_output([*COMMAND, "aggregate", "--one-pass", args.votes], text=True).splitlines())
    all_equal = True
    with servers() as (kafka, redis), tempfile.TemporaryDirectory() as folder:
        for batch_size in (1, 37, 20_000):
            cluster = {"kafka": kafka.address, "redis": redis.url, "prefix": secrets.token_hex(4), "session_timeout": 3}
            for name, settings in (("Kafka and Redis", cluster), ("embedded", {"data": f"{folder}/{batch_size}"})):
                equal = through_service(events, settings | {"batch_size": batch_size}) == wanted
                print(f"{name}, batches of {batch_size}: {len(wanted) - 1} items, {'equal' if equal else 'DIFFERENT'}")
                all_equal &= equal
    raise SystemExit(not all_equal)


if __name__ == "__main__":
    main()
