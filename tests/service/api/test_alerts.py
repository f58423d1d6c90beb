import json

from deploy.service import Service
from tests.model.crowds import simulate, unanimous
from tests.service.backends import topic_records
from tests.service.projects import Project, vote

FOREST = [vote(*cast) for cast in simulate(200, skill=0.9)[0]]


def new_species(label, items=range(8)):
    return [vote(*cast) for number in items for cast in unanimous(f"{label}{number}", label, 5)]


def alerts_by_label(project):
    project.settled()
    return {alert["label"]: alert for alert in project.get("/alerts")["alerts"]}


def test_a_novel_class_is_told_once_even_across_a_crash(deployment):
    with Service(**deployment) as service:
        project = Project(service.http)
        project.send(*FOREST, *new_species("fir"))
        service.kill()
        service.start()
        project.send(*new_species("fir", range(8, 16)))
        (alert,) = project.get("/alerts")["alerts"]
        assert (alert["type"], alert["label"], alert["status"]) == ("novel_class", "fir", "open")
        assert {item.rstrip("0123456789") for item in alert["items"]} == {"fir"}
        assert project.get(f"/alerts/{alert['id']}") == alert
        item = project.get("/items/fir15")
        assert (item["class_id"], item["novel"]) == (alert["class_id"], True)
        assert project.settled()["consensus"]["open_alerts"] == 1
        assert service.stop() == 0
    (published,) = {record.value for record in topic_records(deployment, "alerts")}
    assert json.loads(published)["class_id"] == alert["class_id"]


def test_an_operator_names_merges_or_dismisses_a_novel_class(project):
    project.send(*FOREST, *(each for label in ("ivy", "fir", "box", "bay") for each in new_species(label)))
    ids = {label: alert["class_id"] for label, alert in alerts_by_label(project).items()}
    yew = next(each["class_id"] for each in project.get("/classes")["classes"] if each["label"] == "yew")
    project.send(
        {"type": "name_class", "class_id": ids["fir"], "label": "Abies"},
        {"type": "merge_class", "class_id": ids["box"], "into": yew},
        {"type": "dismiss_class", "class_id": ids["bay"]},
    )
    alerts = alerts_by_label(project)
    statuses = [(label, alert["status"]) for label, alert in alerts.items()]
    assert statuses == [("ivy", "open"), ("bay", "dismissed"), ("box", "merged"), ("fir", "named")]
    assert (alerts["fir"]["name"], alerts["box"]["into"]) == ("Abies", yew)
    items = [project.get(f"/items/{label}0") for label in ("fir", "box", "bay")]
    assert [(item["label"], item["novel"]) for item in items] == [("Abies", False), ("yew", False), ("bay", False)]

    project.send(*(each for label in ("fir", "box", "bay") for each in new_species(label, range(8, 16))))
    assert alerts_by_label(project) == alerts
    assert project.settled()["consensus"]["open_alerts"] == 1


def test_first_declared_and_renamed_labels_raise_no_alert(project):
    project.send(
        {"type": "configure_consensus", "settings": {"labels": ["fir"]}},
        *FOREST,
        {"type": "alias", "label": "oak", "to": "Quercus"},
        *(each for label in ("fir", "oak", "Quercus") for each in new_species(label)),
    )
    assert alerts_by_label(project) == {}
    assert [project.get(f"/items/{item}")["label"] for item in ("fir0", "oak0")] == ["fir", "Quercus"]
    assert project.request("GET", "/alerts/class-0").status_code == 404
