"""Faults that show only at size, at the size at which they were met."""

from deploy.service import Service
from tests.service.backends import empty_redis, everything_stored, topic_records, wait_for_rest, with_backends
from tests.service.processing.test_rails import flapping
from tests.service.projects import Project, simulated_votes, vote


def test_a_project_that_had_a_refit_is_rebuilt_the_same_and_can_still_erase(cluster):
    with Service(**cluster) as service:
        project = Project(service.http)
        project.send(*simulated_votes(4000), {"type": "refit"})
        project.settled()
        wait_for_rest(cluster)
        before = everything_stored(cluster)
        empty_redis(cluster)
        wait_for_rest(cluster)
        assert everything_stored(cluster) == before
        project.send({"type": "erase", "person": "a11"})
        project.settled()
        wait_for_rest(cluster)
        assert '"a11"' in str(before) and '"a11"' not in str(everything_stored(cluster))


def test_two_large_individuals_that_merge_and_split_650_times_in_one_request(deployment):
    herd, flaps = flapping(450, 650, 1000)
    with Service(**deployment) as service:
        project = Project(service.http)
        project.send(*herd)
        project.send(*flaps, wait=False)
        assert project.settled()["identification"]["individuals"] == 2
        Project(service.http, "birds").send(vote("i1", "ann", "wren"))
    sizes = [len(record.value) for record in topic_records(deployment, "results")]
    assert len(sizes) > 1300 and max(sizes) < 100_000


def test_3000_new_annotators_are_all_listed_after_a_stop(cluster):
    with Service(**cluster) as service:
        Project(service.http).send(*(vote(f"i{number}", f"a{number}", "oak") for number in range(3000)))
        assert service.stop() == 0
        service.start()
        wait_for_rest(cluster)
        assert with_backends(cluster, count_annotators) == 3000


async def count_annotators(backends):
    return backends.store.size("plants", "annotators")


def test_a_project_that_is_deleted_with_its_first_annotation_stays_deleted(cluster):
    with Service(**cluster) as service:
        project = Project(service.http)
        project.send({"type": "annotation", "annotation": "z1"}, {"type": "delete_project"})
        wait_for_rest(cluster)
        assert project.request("GET", "/status").status_code == 404


def test_the_history_of_classes_is_the_same_in_requests_of_10_and_of_1000(cluster):
    votes, histories = simulated_votes(400), []
    with Service(**cluster) as service:
        for size in (10, 1000):
            project = Project(service.http, f"by-{size}")
            for start in range(0, len(votes), size):
                project.send(*votes[start : start + size])
            histories.append(project.get("/classes/history")["history"])
    assert histories[0] == histories[1] != []
