"""Random histories of every type of event, over few ids so that they collide. None may stop a partition."""

import json
import os
import random
from types import SimpleNamespace

import pytest
from msgspec import inspect

from crowdtally.graph.schema import settings as graph
from crowdtally.model import settings as model
from crowdtally.service.events.base import Anonymise, DeleteProject, Erase
from crowdtally.service.halves import HALVES
from crowdtally.service.log.interface import Batch, Partition
from crowdtally.service.log.layout import Layout
from crowdtally.service.processing.partition import PartitionProcessor
from crowdtally.service.store.sqlite import SqliteStore

LAYOUT = Layout(1, "0badcafe", 1, "secret")
SEEDS = range(6 * (1 + 10 * int(os.environ.get("FAULT_ROUNDS", "0"))))
LABELS = ["oak", "Oak ", "elm", "ash", "é\0", "e\u0301\0", "=1"]
PEOPLE = [f"person{number}!" for number in range(6)]
COMMON = {"vote": 40, "review": 30, "annotation": 8, "delete_project": 0.05, "erase": 0.3, "anonymise": 0.3}
COMPARED = {"votes": ("items", "alerts"), "reviews": ("annotations", "individuals", "pairs", "inconsistencies")}


def value_of(kind, rng):
    """Return a value of a setting's type, often at one of its bounds."""
    match kind:
        case inspect.UnionType():
            return value_of(rng.choice(kind.types), rng)
        case inspect.StructType():
            return {field.name: value_of(field.type, rng) for field in kind.fields if rng.random() < 0.3}
        case inspect.IntType() | inspect.FloatType():
            return rng.choice([bound for bound in (kind.ge, kind.le, kind.gt, 1, 2, 3) if bound is not None])
        case inspect.LiteralType():
            return rng.choice(kind.values)
        case inspect.DictType():
            return {rng.choice(LABELS): value_of(kind.value_type, rng)}
        case inspect.VarTupleType():
            return rng.sample(LABELS + PEOPLE[1:], 3)
        case inspect.BoolType():
            return rng.random() < 0.5
    return None


def random_events(half, rng, count):
    things = [f"thing/{number}" for number in range(rng.choice([3, 12, 40]))]
    settings = inspect.type_info((model if half.topic == "votes" else graph).Settings)

    def some(*choices):
        return lambda: rng.choice(choices)

    def probability():
        return rng.choice([0, 1, 1e-300, rng.random()])

    def candidate():
        return {name: fields[name]() for name in "ab"} | {"match": probability(), "photobomb": probability()}

    fields = {
        **dict.fromkeys(("item", "annotation", "a", "b"), some(*things)),
        **dict.fromkeys(("annotator", "reviewer", "person"), some(*PEOPLE)),
        **dict.fromkeys(("label", "to", "species", "name"), some(*LABELS, None)),
        **dict.fromkeys(("class_id", "into", "generation"), some(*range(8))),
        **dict.fromkeys(("photobomb", "authoritative"), some(True, *[None] * 9)),
        "id": lambda: rng.choice([None, rng.randrange(5 * count)]),
        "time": some(None, None, "0001-01-01T00:00:00Z", "2026-05-01T12:00:00+02:00", "9999-12-31T23:59:59Z"),
        "image": some(*things[:2], *[None] * 4),
        "viewpoint": some("left", "right", None),
        "metadata": some(None, {"deep": [{}]}),
        "model": some("v1", "v2"),
        "probabilities": lambda: {label: probability() for label in rng.sample(LABELS, rng.randrange(4))},
        "embedding": some(None, [1, 0], [1e-30, 1e-30], [1e300, 1], [0.5, -0.5], [1, 2, 3]),
        "decision": some("match", "match", "no_match", "no_match", "incomparable"),
        "confidence": some(None, "guessing", "unsure", "sure", "certain"),
        "individual": lambda: rng.choice([*things, *range(len(things))]),
        "candidates": lambda: [candidate() for _ in range(rng.randrange(4))],
        "last": some(True, False),
        "settings": lambda: value_of(settings, rng),
    }
    kinds = [*half.events, Erase, Anonymise, DeleteProject]
    for kind in rng.choices(kinds, [COMMON.get(kind.__struct_config__.tag, 1) for kind in kinds], k=count):
        names = [name for name in kind.__struct_fields__ if name != "project"]
        yield {"type": kind.__struct_config__.tag, **{name: fields[name]() for name in names}}


def live(half, store, events):
    """Apply events one by one, and what the half sends to itself. Return the log and the output."""
    writer = PartitionProcessor(Partition(half.topic, 0), half, store, 0)
    waiting, log, outbox = [json.dumps(event).encode() for event in events], [], []
    while waiting:
        log.append(SimpleNamespace(offset=len(log), key=b"plants", value=waiting.pop(0)))
        store.commit(commit := writer.prepare(Batch(log[-1:], len(log))))
        outbox += commit.outbox
        waiting[3:3] = [message.value for message in commit.outbox if message.topic == half.topic]
    while writer.behind:
        store.commit(writer.prepare(Batch([], len(log))))
    return log, outbox


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("half", HALVES, ids=lambda half: half.topic)
def test_a_replay_with_restarts_equals_the_live_run_and_an_erased_name_is_gone(half, seed, tmp_path):
    rng = random.Random(seed)
    first, second = (SqliteStore(tmp_path / name, LAYOUT) for name in ("first", "second"))
    log, outbox = live(half, first, [*random_events(half, rng, 300), {"type": "erase", "person": PEOPLE[0]}])
    assert 0 < sum(message.topic == "rejected" for message in outbox) < len(log) / 2

    replayed, position = [], 0
    while position < len(log):
        writer = PartitionProcessor(Partition(half.topic, 0), half, second, 0)
        batch = log[position : position + rng.choice([1, 5, 40])]
        second.commit(commit := writer.prepare(Batch(batch, position := position + len(batch))))
        replayed += commit.outbox
    assert replayed == outbox
    for table in COMPARED[half.topic]:
        assert dict(second.scan("plants", table)) == dict(first.scan("plants", table)), table

    stored = first.snapshot("plants", half.topic, half.durable_tables, half.indexes)
    for index, scores in stored.indexes.items():
        assert scores.keys() == stored.tables[index.partition(".")[0]].keys(), index
    naming = [
        (table, key)
        for table, rows in stored.tables.items()
        for key, row in rows.items()
        if PEOPLE[0].encode() in key.encode() + row
    ]
    assert naming == []
