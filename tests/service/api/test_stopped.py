"""A project that fails stops alone, and an operator lets it go on."""

import json
import secrets
import subprocess
from itertools import islice

import pytest

from deploy.service import COMMAND, Service
from tests.conftest import backend_settings
from tests.service.api.test_stream import frames
from tests.service.faults.conftest import ROUNDS
from tests.service.faults.poison import CURE, POISONED
from tests.service.projects import Project, eventually, metric, vote


@pytest.fixture(scope="module")
def cure(tmp_path_factory):
    return tmp_path_factory.mktemp("cure") / "cure"


@pytest.fixture(scope="module", params=["embedded", "kafka"] if ROUNDS else ["embedded"])
def service(request, tmp_path_factory, cure):
    settings = backend_settings(request, tmp_path_factory.mktemp("poisoned")) | {"partitions": 1, "replicas": 1}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(CURE, str(cure))
        with Service(command=POISONED, **settings) as running:
            yield running


def stop(project):
    """Leave two votes applied, and three waiting from the poisoned one on."""
    project.send(vote("first", "ann", "oak"))
    events = [vote("before", "ann", "oak"), vote("bad", "ann", "oak", id="poison"), vote("after", "ann", "oak")]
    for some in (events, [vote("later", "ann", "oak")]):
        answer = project.request("POST", "/events", json=some, params={"wait": True})
        assert (answer.status_code, answer.json()["applied"]) == (202, False)
    (stopped,) = project.get("/status")["stopped"]
    return stopped


def items(project):
    return [item["item"] for item in project.get("/items")["items"]]


def run(service, *command):
    flags = [
        f"--{name}={value}" for name, value in service.settings.items() if name in ("data", "kafka", "redis", "prefix")
    ]
    return subprocess.run([*COMMAND, *command, *flags], capture_output=True, text=True, check=False)


def test_it_stops_at_a_named_place_while_others_carry_on_and_the_event_can_be_skipped(service, project):
    stopped = stop(project)
    assert (stopped["topic"], stopped["index"], stopped["waiting"], items(project)) == (
        "votes",
        1,
        3,
        ["before", "first"],
    )
    as_of = project.get("/status")["as_of"]["votes"]
    assert (as_of["position"], as_of["lag"]) == (stopped["offset"], 2)
    assert project.get("/stopped")["stopped"][0]["event"]["item"] == "bad"
    assert metric(service.http, "crowdtally_project_stopped", project=project.name) == 1
    assert f"the votes of {project.name} are stopped at offset {stopped['offset']}" in run(service, "doctor").stdout
    with project.http.stream("GET", f"{project.path}/stream?after=0-0&types=project_stopped") as stream:
        ((_, _, alert),) = islice(frames(stream.iter_lines()), 1)
    assert (alert["offset"], "KeyError" in alert["reason"], "secret" in json.dumps(alert)) == (
        stopped["offset"],
        True,
        False,
    )

    other = Project(service.http, secrets.token_hex(4))
    other.send(vote("fine", "ann", "oak"))
    assert (items(other), other.get("/status")["lag"]) == (["fine"], 0)

    assert project.request("POST", "/stopped/votes/retry").json()["stopped"][0]["waiting"] == 3
    place = {"offset": stopped["offset"], "index": 1}
    assert project.request("POST", "/stopped/votes/skip", params=place | {"index": 2}).status_code == 409
    assert project.request("POST", "/stopped/votes/skip", params=place).json() == {"stopped": []}
    assert items(project) == ["after", "before", "first", "later"]
    assert [(each["offset"], each["index"]) for each in project.get("/rejected")["rejected"]] == [tuple(place.values())]
    assert metric(service.http, "crowdtally_project_stopped", project=project.name) == 0
    assert project.request("POST", "/stopped/votes/retry").status_code == 409


def test_a_backup_holds_what_waits_and_a_retry_applies_it_once_the_fault_is_mended(service, project, cure, tmp_path):
    stop(project)
    assert run(service, "backup", tmp_path / "backup", "--project", project.name).returncode == 0
    cure.touch()
    try:
        assert project.request("POST", "/stopped/votes/retry").json() == {"stopped": []}
        assert run(service, "restore", tmp_path / "backup", "--project", project.name + "-copy").returncode == 0
        copy = Project(service.http, project.name + "-copy")
        copy.settled()
    finally:
        cure.unlink()
    assert items(project) == items(copy) == ["after", "bad", "before", "first", "later"]


def test_a_stopped_project_can_be_deleted(service, project):
    stop(project)
    assert project.request("DELETE", "", params={"wait": True}).status_code == 200
    eventually(lambda: project.request("GET", "/status").status_code == 404)
    project.send(vote("anew", "ann", "oak"))
    assert items(project) == ["anew"]
