"""An upgrade from format 1 that is killed after each of its steps."""

import signal

import pytest

from deploy.service import Service
from tests.service.backends import empty_redis, everything_stored
from tests.service.faults.crashing import UPGRADE_STEPS
from tests.service.faults.test_crashes import CRASHING
from tests.service.formats.test_opening import check_whole
from tests.service.formats.test_upgrading import CORRECTED, at_rest, check_upgraded
from tests.service.formats.unpacking import fill_cluster, fill_folder
from tests.service.projects import Project


def die_after(step, count, settings):
    victim = Service(command=(*CRASHING, step, str(count)), **settings).launch()
    assert victim.process.wait(300) == -signal.SIGKILL, victim.output


def test_on_kafka_and_redis(cluster):
    fill_cluster(CORRECTED, cluster)
    before = everything_stored(cluster)
    for step in UPGRADE_STEPS:
        die_after(step, 2 if step == "piece" else 1, cluster)
    with Service(**cluster) as service:
        upgraded = check_upgraded(service, cluster, before)
    empty_redis(cluster)
    die_after("convert", 3, cluster)  # in the middle of loading the checkpoints
    with Service(**cluster) as service:
        assert at_rest(service, cluster) == upgraded


@pytest.mark.parametrize("step", ["upgrade", "claim", "convert"])
def test_embedded(step, tmp_path):
    fill_folder(CORRECTED.with_name("format_1"), tmp_path)
    die_after(step, 1, {"data": tmp_path})
    with Service(data=tmp_path) as service:
        service.http.headers["Authorization"] = "Bearer ct_fixture"
        check_whole(Project(service.http))
