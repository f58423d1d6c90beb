import secrets

import pytest
from redis import Redis

from crowdtally.service.config import Config
from crowdtally.service.errors import ServiceError, UnavailableError
from crowdtally.service.log.interface import Partition
from crowdtally.service.log.layout import Layout
from crowdtally.service.store.interface import Commit, Writes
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
