"""The review processor alone, on a store."""

from collections import namedtuple

import msgspec

from crowdtally.service.log.interface import Batch, Partition
from crowdtally.service.log.layout import Layout
from crowdtally.service.processing.machine import STATUS
from crowdtally.service.processing.partition import PartitionProcessor
from crowdtally.service.reviews.half import REVIEWS
from crowdtally.service.store.sqlite import SqliteStore

Record = namedtuple("Record", "offset key value timestamp")
PARTITION, LAYOUT = Partition("reviews", 0), Layout.new(1)


class Driven:
    def __init__(self, path):
        self.store = SqliteStore(path, LAYOUT)
        self.values, self.outbox = [], []
        self.restart()

    def restart(self):
        self.processor = PartitionProcessor(PARTITION, REVIEWS, self.store, published=0)

    def apply(self, *events):
        values = [event if isinstance(event, bytes) else msgspec.json.encode(event) for event in events]
        records = [Record(offset, b"herd", value, 0) for offset, value in enumerate(values, len(self.values))]
        self.values += values
        commit = self.processor.prepare(Batch(records, len(self.values)))
        self.store.commit(commit)
        self.outbox += commit.outbox

    def published(self, topic):
        return [msgspec.json.decode(message.value) for message in self.outbox if message.topic == topic]

    def read(self, table, key):
        return msgspec.json.decode(self.store.get("herd", table, [key])[0])

    def stored(self):
        snapshot = self.store.snapshot("herd", "reviews", (REVIEWS.state, STATUS, *REVIEWS.tables), REVIEWS.indexes)
        return snapshot.tables | snapshot.indexes
