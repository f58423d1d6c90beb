"""The store in Redis. docs/redis.md gives the layout of the keys."""

import secrets
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.resources import files
from itertools import chain
from typing import Any

import hiredis
import msgspec
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from crowdtally.service.config import Config
from crowdtally.service.errors import InputError, ServiceError, UnavailableError
from crowdtally.service.log.interface import Message, Partition, Topic
from crowdtally.service.log.layout import FORMAT, Layout, check_format
from crowdtally.service.store.interface import Claim, Commit, Entry, FencedError, Snapshot, Writes, check_same_log

_CLAIM = """#!lua
redis.call('HSET', KEYS[1], 'token', ARGV[1], 'sequence', '0')
return redis.call('HMGET', KEYS[1], 'position', 'outbox')
"""
_SETTLE = """#!lua flags=allow-oom
local held = redis.call('HMGET', KEYS[1], 'token', 'sequence')
if held[1] ~= ARGV[1] or held[2] ~= ARGV[2] then return 0 end
redis.call('HDEL', KEYS[1], 'outbox')
return 1
"""
_LEASE = """#!lua
for _, key in ipairs(KEYS) do
  local holder = redis.call('GET', key)
  if holder and holder ~= ARGV[1] then return 0 end
end
for _, key in ipairs(KEYS) do redis.call('SET', key, ARGV[1], 'PX', ARGV[2]) end
return 1
"""
_RELEASE = """#!lua flags=allow-oom
for _, key in ipairs(KEYS) do
  if redis.call('GET', key) == ARGV[1] then redis.call('DEL', key) end
end
"""
_OUTBOX = msgspec.msgpack.Decoder(list[Message])
_OLDEST_VERSION = 7


class RedisStore:
    """A table is a hash and an index a sorted set. All keys of a partition share a hash tag."""

    def __init__(self, config: Config, layout: Layout) -> None:
        self.layout = layout
        self._prefix = config.prefix
        self._redis = _connect(config)
        self._commit, self._claim, self._settle, self._lease, self._release = map(
            self._redis.register_script,
            (files(__package__).joinpath("commit.lua").read_text(), _CLAIM, _SETTLE, _LEASE, _RELEASE),
        )
        with _translated():
            self._check_server()
            self._check_layout()

    def _check_server(self) -> None:
        with suppress(redis.ResponseError):  # a hosted Redis may withhold INFO
            server = self._redis.info()
            if int(str(server["redis_version"]).split(".")[0]) < _OLDEST_VERSION:
                raise ServiceError(f"Redis {_OLDEST_VERSION} or later is needed; this is {server['redis_version']}")
            if server.get("maxmemory") and server.get("maxmemory_policy", "").startswith("allkeys"):
                raise ServiceError("Redis would evict votes when it is full: set its maxmemory-policy to noeviction")

    def _check_layout(self) -> None:
        key = f"{self._prefix}:layout"
        if (stored := self._redis.get(key)) is None:
            ours = msgspec.json.encode(
                {"format": FORMAT, "log_id": self.layout.log_id, "partitions": self.layout.partitions}
            )
            stored = self._redis.set(key, ours, nx=True, get=True) or ours
        found = msgspec.json.decode(stored)
        check_format(found["format"], "the store in Redis")
        check_same_log(found["log_id"], self.layout, "the store in Redis")

    def claim(self, partition: Partition) -> Claim:
        token = secrets.token_hex(16)
        with _translated():
            self._check_layout()
            return Claim(token, *_progress(self._claim([self._partition_key(partition)], [token])))

    def commit(self, commit: Commit) -> None:
        keys = [self._partition_key(commit.partition)]
        outbox = msgspec.msgpack.encode(commit.outbox) if commit.outbox else b""
        arguments: list[Any] = [commit.token, commit.sequence, commit.position, outbox]
        for project, writes in commit.writes.items():
            listing = ("SADD" if writes.exists else "SREM", f"{keys[0]}:projects", [project])
            for command, key, values in (*self._steps(project, writes), listing):
                keys.append(key)
                arguments += (command, len(values))
                arguments += values
        with _translated():
            if not self._commit(keys, arguments):
                raise FencedError

    def _steps(self, project: str, writes: Writes) -> Iterator[tuple[str, str, list[Any]]]:
        for name in writes.dropped:
            yield "UNLINK", self._key(project, name), []
        for put, delete, groups in (("HSET", "HDEL", writes.tables), ("ZADD", "ZREM", writes.indexes)):
            for name, changes in groups.items():
                kept: dict[str, Any] = changes
                if gone := [key for key, value in changes.items() if value is None]:
                    yield delete, self._key(project, name), gone
                    kept = {key: value for key, value in changes.items() if value is not None}
                if kept:
                    pairs = kept.items() if put == "HSET" else zip(kept.values(), kept, strict=True)
                    yield put, self._key(project, name), list(chain.from_iterable(pairs))

    def settle(self, partition: Partition, token: str, sequence: int) -> None:
        with _translated():
            if not self._settle([self._partition_key(partition)], [token, sequence]):
                raise FencedError

    def positions(self, partitions: Sequence[Partition]) -> list[int]:
        with _translated():
            return [int(self._redis.hget(self._partition_key(each), "position") or 0) for each in partitions]

    def projects(self, partition: Partition) -> list[str]:
        with _translated():
            return sorted(name.decode() for name in self._redis.smembers(f"{self._partition_key(partition)}:projects"))

    def get(self, project: str, table: str, keys: Sequence[str]) -> list[bytes | None]:
        with _translated():
            return list(self._redis.hmget(self._key(project, table), keys)) if keys else []

    def scan(self, project: str, table: str) -> Iterator[tuple[str, bytes]]:
        with _translated():
            for key, value in self._redis.hscan_iter(self._key(project, table), count=500):
                yield key.decode(), value

    def size(self, project: str, table: str) -> int:
        with _translated():
            return int(self._redis.hlen(self._key(project, table)))

    def page(self, project: str, index: str, start: Entry, limit: int) -> list[Entry]:
        key = self._key(project, index)
        with _translated():
            if not start.key:
                rows = self._redis.zrangebyscore(key, start.score, "+inf", start=0, num=limit, withscores=True)
                return [Entry(score, member.decode()) for member, score in rows]
            # Redis seeks by score or by member, not by both: find the rank among the entries of that score.
            lower, upper = (self._redis.zcount(key, "-inf", bound) for bound in (f"({start.score!r}", start.score))
            rank = bisect_left(
                range(upper), [start.key.encode()], lo=min(lower, upper), key=lambda at: self._redis.zrange(key, at, at)
            )
            # Entries may move meanwhile, so look a little earlier too.
            first = max(0, rank - 64)
            rows = self._redis.zrange(key, first, rank + 64 + limit, withscores=True)
        entries = (Entry(score, member.decode()) for member, score in rows)
        return [entry for entry in entries if entry >= start][:limit]

    def snapshot(self, project: str, topic: Topic, tables: Sequence[str], indexes: Sequence[str]) -> Snapshot:
        with _translated(), self._redis.pipeline(transaction=True) as together:
            together.hmget(self._partition_key(Partition(topic, self.layout.home(project))), ["position", "outbox"])
            for table in tables:
                together.hgetall(self._key(project, table))
            for index in indexes:
                together.zrange(self._key(project, index), 0, -1, withscores=True)
            progress, *replies = together.execute()
        found = ({key.decode(): value for key, value in dict(reply).items()} for reply in replies)
        return Snapshot(
            *_progress(progress), {name: next(found) for name in tables}, {name: next(found) for name in indexes}
        )

    def put(self, project: str, table: str, key: str, value: bytes | None) -> None:
        with _translated():
            if value is None:
                self._redis.hdel(self._key(project, table), key)
            else:
                self._redis.hset(self._key(project, table), key, value)

    def lease(self, project: str, keys: Sequence[str], holder: str, seconds: float) -> bool:
        with _translated():
            return bool(self._lease(self._lease_keys(project, keys), [holder, max(1, int(seconds * 1000))]))

    def holders(self, project: str, keys: Sequence[str]) -> list[str | None]:
        with _translated():
            found = self._redis.mget(self._lease_keys(project, keys)) if keys else []
        return [None if holder is None else holder.decode() for holder in found]

    def release(self, project: str, keys: Sequence[str], holder: str) -> None:
        with _translated():
            self._release(self._lease_keys(project, keys), [holder])

    def close(self) -> None:
        self._redis.close()

    def _partition_key(self, partition: Partition) -> str:
        return f"{self._prefix}:{{{partition.number}}}:partition:{partition.topic}"

    def _key(self, project: str, name: str) -> str:
        if not project:
            return f"{self._prefix}:{{deployment}}:{name}"
        return f"{self._prefix}:{{{self.layout.home(project)}}}:project:{project}:{name}"

    def _lease_keys(self, project: str, keys: Sequence[str]) -> list[str]:
        start = self._key(project, "lease:")
        return [start + key for key in keys]


def _progress(reply: Sequence[bytes | None]) -> tuple[int, list[Message]]:
    position, outbox = reply
    return int(position or 0), _OUTBOX.decode(outbox) if outbox else []


class _Packer:
    """redis-py's own packer converts each argument in Python first, which would be most of a commit's cost."""

    def pack(self, command: str | bytes, *arguments: str | bytes | float) -> list[bytes]:
        return [hiredis.pack_command((*command.split(), *arguments))]  # type: ignore[arg-type]


def _connect(config: Config) -> Any:
    options: dict[str, Any] = {"password": config.redis_password} if config.redis_password else {}
    if config.redis_ca_file:
        options["ssl_ca_certs"] = config.redis_ca_file
    try:
        # One retry covers a pooled connection that has gone stale; every call here may be repeated.
        return redis.Redis.from_url(
            config.redis or "",
            protocol=2,
            socket_timeout=60,
            socket_connect_timeout=5,
            retry=Retry(NoBackoff(), 1),
            max_connections=1000,
            command_packer=_Packer(),
            **options,
        )
    except ValueError as error:
        raise InputError(f"`redis` is not an address such as redis://127.0.0.1:6379: {error}") from None


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except redis.AuthenticationError as error:
        raise ServiceError(f"Redis refused the password: {error}") from error
    except redis.exceptions.OutOfMemoryError as error:
        raise UnavailableError("Redis is full: raise its maxmemory") from error
    except redis.RedisError as error:
        raise UnavailableError(f"Redis: {error}") from error
