"""A batch's records as events, sorted by project."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from operator import attrgetter

from crowdtally.service.events.base import Event
from crowdtally.service.events.decoding import Decoder, Refusal
from crowdtally.service.events.fields import check_project
from crowdtally.service.log.interface import Record

_KEY, _OFFSET = attrgetter("key"), attrgetter("offset")


@dataclass
class Intake:
    """One project's events, each with its record's offset and its index in that record.

    One that cannot be read is there as its refusal.
    """

    events: list[Event | Refusal] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    indexes: list[int] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.events)

    def __getitem__(self, part: slice) -> "Intake":
        return Intake(self.events[part], self.offsets[part], self.indexes[part])

    def __add__(self, later: "Intake") -> "Intake":
        return Intake(self.events + later.events, self.offsets + later.offsets, self.indexes + later.indexes)

    def append(self, event: Event | Refusal, offset: int, index: int) -> None:
        self.events.append(event)
        self.offsets.append(offset)
        self.indexes.append(index)


def by_project(records: Iterable[Record], decoder: Decoder) -> dict[str, Intake]:
    """Decode records. What cannot be read, in a record whose key is no project, goes under ""."""
    intakes: defaultdict[str, Intake] = defaultdict(Intake)
    for key, same in groupby(records, _KEY):
        keyed, run = _project_of_key(key), list(same)
        if keyed and len(run) > 1 and (events := decoder.clean_events([each.value or b"" for each in run], keyed)):
            intake = intakes[keyed]
            intake.events += events
            intake.offsets += map(_OFFSET, run)
            intake.indexes += [0] * len(events)
            continue
        for record in run:
            value, offset = record.value or b"", record.offset
            if keyed and (events := decoder.clean_record(value, keyed)):
                intake = intakes[keyed]
                intake.events += events
                intake.offsets += [offset] * len(events)
                intake.indexes += range(len(events))
                continue
            for index, event in enumerate(decoder.record(value, keyed)):
                intakes[(keyed if isinstance(event, Refusal) else event.project) or ""].append(event, offset, index)
    return dict(intakes)


@lru_cache(maxsize=4096)
def _valid_project(key: bytes) -> str | None:
    try:
        check_project(name := key.decode())
    except ValueError:
        return None
    return name


def _project_of_key(key: bytes | None) -> str | None:
    return _valid_project(key) if key and len(key) <= 64 else None
