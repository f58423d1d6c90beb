"""Taking over a partition: publishing what its last writer left, and meeting the log's checkpoint."""

import asyncio
import logging
from functools import partial

import msgspec

from crowdtally.service.events.base import Continue
from crowdtally.service.log.interface import Log, Message, Partition
from crowdtally.service.log.notes import Notes, latest_checkpoint
from crowdtally.service.processing.checkpoints import load_checkpoint, write_checkpoint
from crowdtally.service.processing.machine import STATUS, Half
from crowdtally.service.processing.partition import PartitionProcessor
from crowdtally.service.retrying import patiently, patiently_in_thread
from crowdtally.service.store.interface import Claim, FencedError, Store

logger = logging.getLogger(__name__)


class _Sweeping(msgspec.Struct):
    sweep: object = None


async def claim(
    partition: Partition, half: Half, log: Log, store: Store, notes: Notes, published: int
) -> PartitionProcessor:
    """Return the partition's writer. A crash at any step leaves what the next call can finish. May be fenced."""
    while True:
        held = await patiently_in_thread(partial(store.claim, partition))
        if held.outbox:
            await patiently(partial(log.append, held.outbox))
        checkpoint = latest_checkpoint(await patiently(notes.read), partition)
        if checkpoint is None or checkpoint.position <= held.position:
            break
        logger.warning("loading the checkpoint of %s at position %d", partition, checkpoint.position)
        await load_checkpoint(log, store, half, checkpoint, held.token, published)
    of_format_1 = log.layout.first_format == 1 and not held.memo
    if of_format_1 and log.keeps_input and (checkpoint is None or checkpoint.position < held.position):
        await patiently(partial(_keep_format_1, partition, half, log, store, notes, held, published))
    projects: list[str] = await patiently_in_thread(partial(store.projects, partition)) if of_format_1 else []
    if projects and half.topic == "votes":
        logger.warning(
            "upgrading the projects of %s. Their items keep their answers until they get a vote: "
            "send a `refit` event to apply the new rule to all of them",
            partition,
        )
    known = await patiently(notes.read)
    return await patiently_in_thread(partial(PartitionProcessor, partition, half, store, published, known, held))


async def _keep_format_1(
    partition: Partition, half: Half, log: Log, store: Store, notes: Notes, held: Claim, published: int
) -> None:
    """Put a partition of format 1 into the log before anything converts it.

    Its old events cannot be replayed to the same end: today's rules would give the ids that they name to other classes
    and individuals. Where the store lacks events that were already applied once, they have to be replayed all the same,
    and the checkpoint says up to where their ids are uncertain.
    """
    (end,) = await log.ends([partition])
    with store.frozen(partition) as frozen:
        if (frozen.position, frozen.memo) != (held.position, held.memo):
            raise FencedError
        try:
            checkpoint = await write_checkpoint(log, half, partition, frozen)
        finally:
            await asyncio.to_thread(store.settle, partition, held.token, 0)  # raises if another writer has come
    if held.position < max(published, 1):
        checkpoint = msgspec.structs.replace(checkpoint, uncertain_until=end)
        if end:
            logger.warning(
                "the store lacks %s from position %d on, so it is replayed under the new rules. Names and merges that "
                "it gives by id are not applied, but listed in each project's /rejected",
                partition,
                held.position,
            )
    await notes.add(checkpoint)


def spare_continues(partition: Partition, half: Half, store: Store) -> list[Message]:
    """Return a `continue` for each project with a sweep under way. One too many does no harm.

    A sweep's own may be missing: a replay under other rules needs more steps than the log has, and a worker of format 1
    dropped them in a rebuild.
    """
    statuses = {project: store.get(project, STATUS, [half.section])[0] for project in store.projects(partition)}
    return [
        Message(half.topic, project, msgspec.json.encode(Continue()))
        for project, status in statuses.items()
        if status and msgspec.json.decode(status, type=_Sweeping).sweep
    ]
