import json
import random

import msgspec
import numpy as np
import pytest

from crowdtally.model.engine import Engine
from crowdtally.model.kernels import layout
from crowdtally.model.running import sweeps
from tests.model.crowds import Store, add, finish, play, random_script, simulate


def everything(engine, store):
    finish(engine)
    store.drain(engine)
    return engine.views(), engine.classes(), engine.annotators(), engine.summary(), store.items, store.records


@pytest.mark.parametrize("seed", range(12))
def test_saving_and_loading_anywhere_with_any_batch_size_equals_never_stopping(seed, monkeypatch):
    monkeypatch.setattr(sweeps, "STEP", 300 if seed % 2 else 10_000)  # Small steps put votes inside sweeps.
    script, rng, store = random_script(seed), random.Random(seed), Store()

    def interrupt(engine):
        chance = rng.random()
        if chance < 0.3:
            return store.restart(engine)
        if chance < 0.6:
            store.commit(engine)
        return engine

    steady, steady_outcomes = play(script)
    interrupted, outcomes = play(script, lambda: rng.choice([1, 2, 5, 100]), interrupt)
    assert outcomes == steady_outcomes
    assert len({type(outcome) for _, outcome in outcomes}) >= 4
    assert everything(interrupted, store) == everything(steady, Store())

    assert store.items == {view.item: msgspec.json.encode(view) for view in interrupted.views()}
    assert {key: json.loads(view)["items"] for key, view in store.classes.items()} == {
        view.class_id: view.items for view in interrupted.classes()
    }
    assert {key: (json.loads(view)["votes"], json.loads(view)["banned"]) for key, view in store.annotators.items()} == {
        view.annotator: (view.votes, view.banned) for view in interrupted.annotators()
    }


def test_a_long_stream_gives_the_same_events_in_one_call_as_in_many():
    labels = [f"l{number}" for number in range(300)]
    script = [("add_votes", vote) for vote in simulate(3000, 5, 200, labels)[0]]
    rng, store = random.Random(0), Store()
    whole, events = play(script, lambda: len(script))
    cut, cut_events = play(script, lambda: rng.randrange(1, 2000), store.restart)
    assert cut_events == events
    assert sum(event.type == "novel_class" for _, event in events) > 100
    assert everything(cut, store) == everything(whole, Store())


@pytest.fixture
def saved():
    engine, store = Engine(), Store()
    add(engine, simulate(2000)[0])
    store.drain(engine)
    return engine, store


def test_a_commit_follows_what_changed(saved):
    engine, store = saved
    idle = engine.changes()
    assert (idle.records, idle.items, idle.classes, idle.annotators) == ({}, [], {}, {})
    for number in range(0, 2000, 100):
        engine.add_votes([f"i{number}"], ["newcomer"], ["oak"])
        changes = store.commit(engine)
        assert f"i{number}" in [change.item for change in changes.items]
        assert len(changes.items) <= 2
        assert sum(map(len, changes.records.values())) < 6000


def test_a_repeated_backfill_changes_no_view(saved):
    engine, store = saved
    assert add(engine, simulate(2000)[0]) == []
    assert store.commit(engine).items == []


def test_lagging_views_are_bounded_and_all_stale_after_a_restore():
    engine, store = Engine(), Store()
    add(engine, simulate(300, annotators=400)[0])
    assert len(store.commit(engine).annotators) < 20
    engine = store.restart(engine)
    assert engine.views_pending >= len(engine.annotators())
    store.drain(engine)
    assert store.annotators == {view.annotator: msgspec.json.encode(view) for view in engine.annotators()}
    assert store.classes == {view.class_id: msgspec.json.encode(view) for view in engine.classes()}


def test_a_deleted_id_that_is_used_again_is_deleted_first(saved):
    engine, _ = saved
    engine.delete_item("i5")
    engine.add_votes(["i5"], ["a1"], ["oak"])
    changes = [(change.view is None, change.new) for change in engine.changes().items if change.item == "i5"]
    assert changes == [(True, False), (False, True)]


def test_a_small_project_takes_kilobytes():
    engine = Engine()
    add(engine, simulate(4)[0])
    assert sum(array.nbytes for array in engine._memory.state) < 50_000
    assert sum(map(len, engine.changes().records.values())) < 10_000


def test_no_records_make_a_new_engine():
    assert Engine.restore([]).summary() == Engine().summary()


def test_a_newer_format_is_refused(saved):
    _, store = saved
    with pytest.raises(ValueError, match="format 2"):
        Engine.restore({**store.records, "format": b'{"version": 2}'}.items())


@pytest.mark.parametrize(
    "lost",
    ["format", "totals", "votes/3", "items/0", "item_names/31", "item_names/2", "annotator_names/0", "spellings/0"],
)
def test_a_lost_record_is_noticed(saved, lost):
    _, store = saved
    del store.records[lost]
    with pytest.raises(ValueError, match="incomplete or damaged"):
        Engine.restore(store.records.items())


def test_rows_stored_without_a_newer_field_open_and_are_rewritten(saved):
    engine, store = saved
    older = [field for field in layout.ITEM.stored if field[0] != "expert_votes"]
    description = json.loads(store.records["format"])
    description["fields"]["items"] = older
    store.records["format"] = json.dumps(description).encode()
    for key in [key for key in store.records if key.startswith("items/")]:
        rows = np.frombuffer(store.records[key], np.dtype(layout.ITEM.stored))
        store.records[key] = rows[[name for name, _ in older]].astype(np.dtype(older)).tobytes()
    upgraded = Engine.restore(store.records.items())
    assert store.restart(upgraded).views() == upgraded.views() == engine.views()
