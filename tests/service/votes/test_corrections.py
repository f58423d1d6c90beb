"""Faults that users of similar tools have met, as they show through the service."""

import json
from pathlib import Path

from redis import Redis

from deploy.service import Service
from tests.service.backends import topic_records
from tests.service.projects import Project, eventually, vote


def configure(**settings):
    return {"type": "configure_consensus", "settings": settings}


def test_an_annotators_history_survives_a_restart(deployment):
    with Service(**deployment) as service:
        project, labels = Project(service.http), ["oak", "elm"] * 10
        project.send(*[{"type": "gold", "item": f"g{n}", "label": label} for n, label in enumerate(labels)])
        project.send(*[vote(f"g{n}", "ann", label) for n, label in enumerate(labels)])
        service.kill()
        service.start()
        project.send(vote("i1", "ann", "oak"), vote("i1", "newcomer", "elm"))
        assert (project.get("/items/i1")["label"], project.get("/items/i1")["tied"]) == ("oak", False)


def test_an_overlapping_backfill_counts_once_and_retires_once(deployment):
    events = [vote("i1", f"a{n}", "oak", id=f"e{n}") for n in range(1, 5)]
    with Service(**deployment) as service:
        project = Project(service.http)
        project.send(configure(retirement={"max_votes": 3}), *events[2:])
        project.send(*events[:3])
        assert project.get("/items/i1")["votes"] == 4
        assert service.stop() == 0
    published = {record.value for record in topic_records(deployment, "results")}
    assert [json.loads(event)["type"] for event in published].count("item_retired") == 1


def test_the_later_vote_by_time_counts_whatever_its_position(project):
    project.send(
        vote("i1", "ann", "elm", time="2026-05-01T12:00:00+02:00"),
        vote("i1", "ann", "oak", time="2026-05-01T09:30:00Z"),
    )
    assert project.get("/items/i1")["label"] == "elm"
    project.send(configure(repeat_votes="first"))
    assert project.get("/items/i1")["label"] == "oak"
    project.send({"type": "withdraw", "item": "i1", "annotator": "ann"})
    assert (project.get("/items/i1")["votes"], project.get("/items/i1")["label"]) == (0, None)


def test_each_correction_reaches_the_model(project):
    def item():
        found = project.get("/items/i1")
        return found["label"], found["votes"]

    project.send({"type": "item", "item": "i1", "image": "https://images.example/1.jpg", "metadata": {"site": 4}})
    assert (item(), project.get("/items/i1")["metadata"]) == ((None, 0), {"site": 4})
    steps = [
        (vote("i1", "ann", "Aster"), ("Aster", 1)),
        ({"type": "alias", "label": "aster", "to": "Symphyotrichum"}, ("Symphyotrichum", 1)),
        ({"type": "alias", "label": "aster", "to": None}, ("Aster", 1)),
        ({"type": "ban", "annotator": "ann"}, (None, 0)),
        ({"type": "unban", "annotator": "ann"}, ("Aster", 1)),
        (
            {"type": "prediction", "item": "i1", "model": "v1", "probabilities": {"Aster": 0.9, "Bellis": 0.1}},
            ("Aster", 2),
        ),
        ({"type": "gold", "item": "i1", "label": "Bellis"}, ("Bellis", 2)),
        ({"type": "gold", "item": "i1", "label": None}, ("Aster", 2)),
    ]
    for event, expected in steps:
        project.send(event)
        assert item() == expected, event
    project.send({"type": "delete_item", "item": "i1"})
    assert project.get("/items")["items"] == []


def test_an_erased_person_counts_nowhere_and_is_named_nowhere(deployment):
    backfill = [
        *(vote(f"i{n}", who, "oak") for n in range(5) for who in ("ann", "Erased Person", "Anonymised Person")),
        *({"type": "annotation", "annotation": name} for name in "pq"),
        {"type": "review", "a": "p", "b": "q", "reviewer": "Erased Person", "decision": "match"},
        {"type": "review", "a": "p", "b": "q", "reviewer": "Anonymised Person", "decision": "incomparable"},
    ]
    with Service(**deployment) as service:
        project = Project(service.http)
        project.send(*backfill)
        project.send({"type": "erase", "person": "Erased Person"}, {"type": "anonymise", "person": "Anonymised Person"})
        service.kill()
        service.start()
        project.send(*backfill)
        status = project.settled()
        assert (status["consensus"]["votes"], status["identification"]["individuals"]) == (10, 2)
        pseudonym = eventually(lambda: project.get("/annotators", search="anonymous-")["annotators"])[0]["annotator"]
        assert [each["reviewer"] for each in project.get("/reviewers")["reviewers"]] == [pseudonym]
        eventually(lambda: b"ed Person" not in stored_bytes(deployment), 30)
        assert b"oak" in stored_bytes(deployment)


def stored_bytes(deployment):
    if "data" in deployment:
        return b"".join(file.read_bytes() for file in Path(deployment["data"]).iterdir())
    client = Redis.from_url(deployment["redis"])
    readers = {b"hash": client.hgetall, b"zset": lambda key: client.zrange(key, 0, -1), b"set": client.smembers}
    keys = client.keys(f"{deployment['prefix']}:*")
    return repr([(key, readers.get(client.type(key), client.get)(key)) for key in keys]).encode()
