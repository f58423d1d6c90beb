import secrets

import pytest
from redis import Redis

from crowdtally.service.config import Config
from crowdtally.service.errors import ServiceError, UnavailableError
from crowdtally.service.log.interface import Partition
from crowdtally.service.log.layout import Layout
from crowdtally.service.store import redis as redis_store
from crowdtally.service.store.interface import Commit, FencedError, Writes
from crowdtally.service.store.redis import RedisStore


@pytest.fixture
def config(redis):
    return Config(kafka="unused:1", redis=redis.url, prefix=secrets.token_hex(4))


def test_a_key_of_the_wrong_type_stops_the_commit_before_its_first_write(config):
    store, partition, writes = RedisStore(config, Layout.new(1)), Partition("votes", 0), Writes()
    Redis.from_url(config.redis).set(f"{config.prefix}:{{0}}:project:plants:second", "someone else's")
    writes.tables["first"]["key"] = writes.tables["second"]["key"] = b"value"
    with pytest.raises(UnavailableError, match="plants:second is a string"):
        store.commit(Commit(partition, store.claim(partition).token, 1, 7, {"plants": writes}, []))
    assert (store.size("plants", "first"), store.positions([partition])) == (0, [0])


def test_a_newer_format_is_refused_untouched(config):
    client = Redis.from_url(config.redis)
    client.set(f"{config.prefix}:layout", b'{"format": 3}')
    with pytest.raises(ServiceError, match="format 3"):
        RedisStore(config, Layout.new(1))
    assert {key: client.get(key) for key in client.keys(f"{config.prefix}*")} == {
        f"{config.prefix}:layout".encode(): b'{"format": 3}'
    }


def test_a_large_commit_is_written_in_steps_which_the_next_writer_finishes(config, monkeypatch):
    monkeypatch.setattr(redis_store, "LARGE_COMMIT_BYTES", 500_000)
    store, partition, writes = RedisStore(config, Layout.new(1)), Partition("votes", 0), Writes()
    rows = {f"é{number}": secrets.token_bytes(number % 300) for number in range(20_000)}
    scores = {key: 1 / (1 + len(row)) for key, row in rows.items()}
    writes.tables["items"].update(rows | {"gone": None})
    writes.indexes["order"].update(scores)
    commit = Commit(partition, store.claim(partition).token, 1, 7, {"plants": writes}, [])
    with pytest.raises(FencedError):
        store.commit(commit._replace(token="another"))
    assert store.size("plants", "items") == 0
    with monkeypatch.context() as dying:
        dying.setattr(store, "_finish", lambda own: store._next_steps([own, f"{own}:readers"]))
        store.commit(commit)
    assert (0 < store.size("plants", "items") < len(rows), store.positions([partition])) == (True, [0])
    claim = store.claim(partition)
    assert (claim.position, store.size("plants", "items")) == (7, len(rows))
    writes.dropped.add("items")
    for _ in range(2):
        store.commit(commit._replace(token=claim.token))
    assert store.snapshot("plants", "votes", ["items"], ["order"]) == (7, [], {"items": rows}, {"order": scores})
    client = Redis.from_url(config.redis)
    assert client.keys(f"{config.prefix}*ahead*") + client.keys(f"{config.prefix}*reader*") == []


def test_a_frozen_project_that_is_deleted_meanwhile_is_not_taken_for_whole(config):
    store, partition, writes = RedisStore(config, Layout.new(1)), Partition("votes", 0), Writes()
    token = store.claim(partition).token
    writes.tables["items"]["i1"] = b"x"
    store.commit(Commit(partition, token, 1, 1, {"plants": writes}, [], b"memo"))
    with pytest.raises(ServiceError, match="deleted"), store.frozen(partition, "plants"):
        store.commit(Commit(partition, token, 2, 2, {"plants": Writes({"items"})}, [], b"memo"))
