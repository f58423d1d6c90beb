import json
from itertools import islice

from tests.service.projects import Project, vote


def frames(lines):
    """Yield (id, type, event) for each frame that has data."""
    fields = {}
    for line in lines:
        name, _, value = line.partition(": ")
        fields[name] = value
        if not line and "data" in fields:
            yield fields["id"], fields["event"], json.loads(fields.pop("data"))


def test_the_stream_follows_one_project_and_resumes_where_it_stopped(project):
    project.send(vote("before", "ann", "oak"))
    with project.http.stream("GET", f"{project.path}/stream", params={"after": "0-0"}) as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        Project(project.http, project.name + "-other").send(vote("foreign", "ann", "oak"))
        project.send(*[vote(item, "ann", "oak") for item in ("one\n\ndata: forged", "two", "three")])
        seen = list(islice(frames(stream.iter_lines()), 3))
    assert [(kind, event["item"]) for _, kind, event in seen] == [
        ("label_changed", item) for item in ("before", "one\n\ndata: forged", "two")
    ]
    with project.http.stream("GET", f"{project.path}/stream", headers={"Last-Event-ID": seen[-1][0]}) as stream:
        assert next(frames(stream.iter_lines()))[2]["item"] == "three"


def test_the_stream_can_be_narrowed_to_types(project):
    with project.http.stream("GET", f"{project.path}/stream", params={"types": "item_retired"}) as stream:
        project.send(
            {"type": "configure_consensus", "settings": {"retirement": {"max_votes": 1}}}, vote("i", "a", "oak")
        )
        _, kind, event = next(frames(stream.iter_lines()))
    assert (kind, event["reason"], event["project"]) == ("item_retired", "max_votes", project.name)


def test_an_id_from_elsewhere_is_refused(project):
    for cursor in ("nonsense", "999999999-0"):
        assert project.request("GET", "/stream", params={"after": cursor}).status_code == 400
