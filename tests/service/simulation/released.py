"""A deployment of format 1 in memory, from what the release stored in an embedded folder."""

import gzip
import sqlite3
from collections import defaultdict
from contextlib import closing
from functools import cache
from pathlib import Path

import msgspec

from crowdtally.service.log.interface import Partition
from crowdtally.service.log.layout import Layout
from crowdtally.service.store.interface import Commit, Writes

_FOLDER = Path(__file__).parents[1] / "formats/format_1"


@cache
def _query(file, query):
    image = bytearray(gzip.decompress((_FOLDER / f"{file}.sqlite.gz").read_bytes()))
    image[18:20] = b"\1\1"  # not in write-ahead mode, which a database in memory cannot have
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.deserialize(image)
        return connection.execute(query).fetchall()


LAYOUT = msgspec.json.decode(_query("log", "SELECT json FROM layout")[0][0], type=Layout).upgraded()


def fill(log, store):
    writes = defaultdict(Writes)
    for rows, kind in (("entries", "tables"), ("scores", "indexes")):
        for name, key, value in _query("store", f"SELECT * FROM {rows} WHERE name LIKE 'plants:%'"):
            getattr(writes["plants"], kind)[name.partition(":")[2]][key] = value
    for topic, position in _query("store", "SELECT topic, position FROM partitions"):
        partition = Partition(topic, 0)
        store.commit(Commit(partition, store.claim(partition).token, 1, position, writes, []))
        for _ in range(position):
            log.put(partition, b"plants", b"applied by the release, and never to be read again")
        log.published[partition] = position
    for topic, key, value in _query("log", "SELECT topic, key, value FROM records WHERE topic = 'votes'"):
        log.put(Partition(topic, 0), key, value)
