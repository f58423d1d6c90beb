"""The one writer of a partition: it turns each batch of records into a commit."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter

import msgspec

from crowdtally.service import limits, metrics
from crowdtally.service.events.base import SHARED_EVENTS, Event
from crowdtally.service.events.decoding import Decoder, Refusal
from crowdtally.service.events.fields import check_project
from crowdtally.service.log.interface import Batch, Message, Partition, Topic
from crowdtally.service.processing.machine import Half, Outcomes
from crowdtally.service.processing.project import Project
from crowdtally.service.store.interface import Commit, Store

_encode = msgspec.json.Encoder().encode
_FORWARD_BYTES = 512 * 1024


class Rejected(msgspec.Struct, tag_field="type", tag="rejected"):
    """Where an unusable event stands, and why. It holds no payload, so an erasure has nothing to find here."""

    topic: Topic
    partition: int
    offset: int
    index: int
    reason: str


@dataclass
class _Intake:
    """One project's events of a batch, each with its record's offset and its index in that record."""

    events: list[Event] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    indexes: list[int] = field(default_factory=list)
    unreadable: list[tuple[tuple[int, int], Refusal]] = field(default_factory=list)


class PartitionProcessor:
    """Creating one claims the partition. It is of no more use once one of its commits is fenced."""

    def __init__(self, partition: Partition, half: Half, store: Store, published: int) -> None:
        """Output of records before `published` is not sent again: that is a rebuild."""
        self.partition = partition
        self.token, self.position, self.unpublished = store.claim(partition)
        self.sequence = 0
        self._half, self._store, self._published = half, store, published
        self._decoder = Decoder((*half.events, *SHARED_EVENTS))
        self._names = set(store.projects(partition))
        self._projects: dict[str, Project] = {}
        self._behind: set[str] = set()

    @property
    def behind(self) -> bool:
        """Whether an empty batch would bring more views up to date."""
        return bool(self._behind)

    def prepare(self, batch: Batch) -> Commit:
        """Apply a batch in memory and return its commit. Commits must reach the store in this order.

        It can be repeated after an UnavailableError, since projects are loaded before anything is applied.
        """
        intakes = self._decode(batch)
        at_home = [name for name in intakes if name and self._store.layout.home(name) == self.partition.number]
        admitted = self._admit([name for name in at_home if intakes[name].events or name in self._names])
        outbox: list[Message] = []
        for name, intake in intakes.items():
            if name in admitted:
                outcomes = self._projects[name].apply(intake.events)
            elif name in at_home:
                refusal = Refusal(f"this partition has {limits.PROJECTS_PER_PARTITION} projects, which is the limit")
                outcomes = [(index, refusal) for index in range(len(intake.events))]
            else:
                outcomes = []
                outbox += self._forward(name, intake)
            outbox += self._address(name, intake, outcomes, self._projects[name] if name in admitted else None)
        writes = {name: self._projects[name].take_writes() for name in sorted(admitted | self._behind)}
        self._behind = {name for name in writes if self._projects[name].behind}
        self._names.difference_update(name for name in writes if not writes[name].exists)
        self._names.update(name for name in writes if writes[name].exists)
        self.position, self.sequence = batch.end, self.sequence + 1
        return Commit(self.partition, self.token, self.sequence, self.position, writes, outbox)

    def _decode(self, batch: Batch) -> dict[str, _Intake]:
        intakes: defaultdict[str, _Intake] = defaultdict(_Intake)
        decode_clean, key, keyed = self._decoder.clean_record, None, None
        for record in batch.records:
            if record.key != key:
                key, keyed = record.key, _project_of_key(record.key)
            value, offset = record.value or b"", record.offset
            if keyed and (events := decode_clean(value, keyed)):
                intake = intakes[keyed]
                intake.events += events
                intake.offsets += [offset] * len(events)
                intake.indexes += range(len(events))
                continue
            for index, event in enumerate(self._decoder.record(value, keyed)):
                if isinstance(event, Refusal):
                    intakes[keyed or ""].unreadable.append(((offset, index), event))
                else:
                    intake = intakes[event.project or ""]
                    intake.events.append(event)
                    intake.offsets.append(offset)
                    intake.indexes.append(index)
        return intakes

    def _admit(self, names: list[str]) -> set[str]:
        """Load these projects, but for new ones past the limit."""
        room = max(0, limits.PROJECTS_PER_PARTITION - len(self._names))
        admitted = set(names).difference([name for name in names if name not in self._names][room:])
        for name in admitted - self._projects.keys():
            self._projects[name] = Project(name, self._half, self._store)
        return admitted

    def _forward(self, name: str, intake: _Intake) -> list[Message]:
        """Send strays home. The outbox may repeat them, so one that has no id gets one made of its place."""
        topic, number = self.partition
        arrays: list[list[bytes]] = []
        size = _FORWARD_BYTES
        for event, offset, index in zip(intake.events, intake.offsets, intake.indexes, strict=True):
            if offset >= self._published:
                if event.id is None:
                    event.id = f"{self._store.layout.log_id}:{topic}/{number}:{offset}:{index}"
                if size >= _FORWARD_BYTES:
                    arrays.append([])
                    size = 0
                arrays[-1].append(_encode(event))
                size += len(arrays[-1][-1])
        metrics.FORWARDED.labels(topic).inc(sum(map(len, arrays)))
        return [Message(topic, name, b"[%b]" % b",".join(array)) for array in arrays]

    def _address(self, name: str, intake: _Intake, outcomes: Outcomes, project: Project | None) -> list[Message]:
        """Give each output its id, made of the project, the input's position and an ordinal."""
        topic, number = self.partition
        placed = [((intake.offsets[at], intake.indexes[at]), outcome) for at, outcome in outcomes]
        placed += intake.unreadable
        placed.sort(key=itemgetter(0))
        start = f'{{"id":"{name}:{self._store.layout.log_id}:{topic}/{number}:'.encode()
        template = start + b'%d:%d","project":' + _encode(name or None) + b",%b"
        messages, last_offset, ordinal = [], -1, 0
        rejections: defaultdict[int, list[Rejected]] = defaultdict(list)
        published: list[tuple[Topic, type[msgspec.Struct]]] = []
        for (offset, index), outcome in placed:
            ordinal, last_offset = ordinal + 1 if offset == last_offset else 0, offset
            to: Topic
            event: msgspec.Struct
            if isinstance(outcome, Refusal):
                to, event = "rejected", Rejected(topic, number, offset, index, outcome.reason)
                rejections[offset].append(event)
            else:
                to, event = outcome
            if offset >= self._published:
                messages.append(Message(to, name, template % (offset, ordinal, _encode(event)[1:])))
                published.append((to, type(event)))
        for offset, rejected in rejections.items():
            metrics.REJECTED.labels(topic).inc(len(rejected))
            if project is not None:
                project.note_rejections(offset, _encode(rejected))
        for (to, kind), count in Counter(published).items():
            metrics.PUBLISHED.labels(to, kind.__struct_config__.tag).inc(count)
        return messages


@lru_cache(maxsize=4096)
def _valid_project(key: bytes) -> str | None:
    try:
        check_project(name := key.decode())
    except ValueError:
        return None
    return name


def _project_of_key(key: bytes | None) -> str | None:
    return _valid_project(key) if key and len(key) <= 64 else None
