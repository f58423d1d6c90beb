"""Faults that show only at size, at the size at which they were met."""

from crowdtally.service import limits
from deploy.service import Service
from tests.service.backends import empty_redis, everything_stored, wait_for_rest
from tests.service.processing.test_rails import Deployment, flapping
from tests.service.projects import Project, simulated_votes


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


def test_two_large_individuals_that_merge_and_split_650_times_in_one_record():
    deployment, (herd, flaps) = Deployment(), flapping(450, 650, 1000)
    deployment.send("reviews", *herd)
    deployment.finish().send("reviews", *flaps)
    sizes = [[len(each.value) for each in commit.outbox] for commit in deployment.finish().commits]
    assert max(map(sum, sizes)) < 2 * limits.COMMIT_OUTPUT_BYTES
    assert max(size for each in sizes for size in each) < limits.OUTPUT_EVENT_BYTES
    assert [each for each in deployment.output("alerts") if each["type"] == "project_stopped"] == []
    assert deployment.store.size("plants", "individuals") == 2
