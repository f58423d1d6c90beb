from crowdtally.service.log import sqlite
from crowdtally.service.log.interface import Message, Partition
from tests.service.backends import with_backends

VOTES, RESULTS = Partition("votes", 0), Partition("results", 0)


def test_applied_input_is_dropped_at_once_and_output_after_its_retention(tmp_path, monkeypatch):
    async def check(backends):
        log = backends.log
        await log.append([Message(topic, "plants", b"{}") for topic in ("votes", "results") for _ in range(5)])
        async with log.subscribe("votes", 10) as subscription:
            await subscription.acknowledge({VOTES: 3})
            assert (log.bounds(VOTES), log.bounds(RESULTS)) == ((3, 5), (0, 5))
            monkeypatch.setattr(sqlite, "OUTPUT_RETENTION_SECONDS", -1)
            await subscription.acknowledge({VOTES: 5})
        assert (log.bounds(VOTES), log.bounds(RESULTS)) == ((5, 5), (5, 5))
        assert await log.append([Message("votes", "plants", b"{}")]) == [5]

    with_backends({"data": str(tmp_path)}, check)
