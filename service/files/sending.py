"""A file's events on their way to a service."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from crowdtally.service.client import Client
from crowdtally.service.errors import InputError, ServiceError
from crowdtally.service.files.event_files import of_one_project
from crowdtally.service.files.events import EVENT_TYPES, own_events, record_events
from crowdtally.service.files.layout import Kind, Layout
from crowdtally.service.files.notes import counted
from crowdtally.service.files.platforms.answers import fields_of
from crowdtally.service.files.reading import read_embeddings
from crowdtally.service.files.records import Contents
from crowdtally.service.files.table import cell_text
from crowdtally.service.limits import EVENT_BYTES

EVENTS_IN_A_BATCH = 5_000
BYTES_IN_A_BATCH = 4 * 2**20
_REASONS_SHOWN = 20
_WAITS = 5
_ORDER = (Kind.GOLD, Kind.VOTES, Kind.ANNOTATIONS, Kind.REVIEWS)


class _Parcel(NamedTuple):
    place: int
    type: str
    json: msgspec.Raw


class Shipment:
    """Making one finds whatever is wrong with the file, so that nothing is sent of a file that cannot be read."""

    def __init__(self, contents: Contents, layout: Layout, embeddings: Path | None = None) -> None:
        self._notes = notes = contents.notes
        self._parts: list[Iterable[tuple[int, Any]]] = []
        self._accepted: Counter[str] = Counter()
        self._rejected: dict[str, list[int]] = {}
        self.size = 0
        if contents.events:
            if embeddings or layout.kind:
                raise InputError(f"{notes.file}: it holds events, which are sent whole, without --kind or --embeddings")
            events = of_one_project(contents.events, layout.project, notes)
            self._parts.append(zip(events.places, own_events(events), strict=True))
            self.size = len(events.values)
        for kind in _ORDER:
            if (records := contents.records.get(kind)) and layout.kind in (None, kind):
                if embeddings and kind is not Kind.ANNOTATIONS:
                    raise InputError(f"--embeddings goes with annotations, not with {kind}")
                vectors = read_embeddings(embeddings, len(records)) if embeddings else None
                made = record_events(records, layout.date_order, notes, vectors)
                self._parts.append(zip(records.places, made, strict=True))
                self.size += len(records)

    @property
    def rejected(self) -> int:
        return sum(map(len, self._rejected.values()))

    @property
    def refused(self) -> Mapping[str, list[int]]:
        """The places of the events that the service refused, by its reason."""
        return self._rejected

    def send(self, client: Client, advance: Callable[[int], None], *, wait: bool) -> None:
        """Post the events in order. Waiting for each batch also brings back what the model or the graph refused."""
        for batch in self._batches():
            try:
                answer = _post(client, [parcel.json for parcel in batch], wait)
            except (InputError, ServiceError) as error:
                if not self._accepted:
                    raise
                raise type(error)(f"{error}; {self.summary()} went in, and running this again is safe") from None
            reasons = {rejection["index"]: rejection["reason"] for rejection in answer["rejected"]}
            for index, parcel in enumerate(batch):
                if index in reasons:
                    self._rejected.setdefault(reasons[index], []).append(parcel.place)
                else:
                    self._accepted[parcel.type] += 1
            advance(len(batch))

    def summary(self) -> str:
        nouns = {name: "gold label" if kind is Kind.GOLD else name for kind, name in EVENT_TYPES.items()}
        counts = [counted(count, nouns.get(name, f"{name} event")) for name, count in self._accepted.items()]
        return ", ".join(counts) or "nothing"

    def rejections(self) -> list[str]:
        reasons = list(self._rejected.items())
        if rest := reasons[_REASONS_SHOWN:]:
            reasons[_REASONS_SHOWN:] = [("other reasons", sorted(place for _, places in rest for place in places))]
        return [
            f"{self._notes.file}: rejected {len(places):,} ({self._notes.at(*places)}): {repr(reason)[1:-1]}"
            for reason, places in reasons
        ]

    def _batches(self) -> Iterator[list[_Parcel]]:
        encode = msgspec.json.Encoder().encode
        batch: list[_Parcel] = []
        size = 0
        for place, event in chain.from_iterable(self._parts):
            json = encode(event)
            if len(json) > EVENT_BYTES:  # One that is larger than a whole request would cost its neighbours theirs.
                self._rejected.setdefault(f"larger than the limit of {EVENT_BYTES:,} bytes", []).append(place)
                continue
            batch.append(_Parcel(place, cell_text(fields_of(event).get("type")), msgspec.Raw(json)))
            size += len(json)
            if len(batch) == EVENTS_IN_A_BATCH or size > BYTES_IN_A_BATCH:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch


def _post(client: Client, events: list[msgspec.Raw], wait: bool) -> Mapping[str, Any]:
    """The service stops waiting after a while. Sent again, the events count once, and wait behind the first ones."""
    for _ in range(_WAITS):
        answer = client.send(events, wait=wait)
        if not isinstance(answer, dict) or not {"rejected", "applied"} <= answer.keys():
            raise ServiceError("the answer at that address is not crowdtally's")
        if answer["applied"] or not wait:
            return answer
    raise ServiceError("the service takes events, but doesn't apply them; start a worker, or give --no-wait")
