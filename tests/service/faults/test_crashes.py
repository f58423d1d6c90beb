"""Workers that die, stop, pause, come and go."""

import signal
import sys
from pathlib import Path

from deploy.service import Service
from tests.service.faults.crashing import STEPS
from tests.service.faults.load import PROJECTS
from tests.service.projects import Project, eventually, metric

CRASHING = (sys.executable, str(Path(__file__).with_name("crashing.py")))


def owned(worker):
    return metric(worker.http, "crowdtally_partitions_owned")


def test_a_kill_at_every_step_of_the_commit_loses_nothing(deployment, load):
    settings = deployment | {"session_timeout": 2, "batch_size": 2}
    for number, step in enumerate(STEPS, 1):
        victim = Service(command=(*CRASHING, step, "2" if number <= 3 else "1"), **settings)
        victim.launch()
        while victim.process.poll() is None and load.sent < len(load.chunks) * number // (len(STEPS) + 1):
            load.offer(victim)
        assert victim.process.wait(120) == -signal.SIGKILL, victim.output
    with Service(**settings | {"batch_size": 1000}) as service:
        load.post(service)
        load.check(service, settings)


def test_sigterm_drains_and_exits_cleanly(deployment, load):
    with Service(**deployment) as service:
        posting = load.post_meanwhile(service)
        eventually(lambda: Project(service.http, PROJECTS[0]).request("GET", "/items").is_success)
        assert service.stop() == 0
        assert "Traceback" not in service.output
        service.start()
        posting.join()
        load.check(service, deployment)


def test_a_second_worker_joins_and_leaves(cluster, load):
    with Service(**cluster) as first:
        load.produce(cluster, 0.3)
        with Service("worker", **cluster) as second:
            load.produce(cluster, 0.5)
            eventually(lambda: owned(first) == owned(second) == 2)
            load.produce(cluster, 0.7)
            eventually(lambda: metric(second.http, "crowdtally_events_applied_total"))
            assert second.stop() == 0
        load.produce(cluster)
        load.check(first, cluster)


def test_a_worker_paused_past_its_session_is_fenced_off(cluster, load):
    with Service("worker", **cluster) as sleeper:
        load.produce(cluster, 0.4)
        eventually(lambda: metric(sleeper.http, "crowdtally_events_applied_total"))
        sleeper.process.send_signal(signal.SIGSTOP)
        load.produce(cluster, 0.7)
        with Service(**cluster) as service:
            eventually(lambda: owned(service) == 4 and metric(service.http, "crowdtally_lag_records") == 0)
            sleeper.process.send_signal(signal.SIGCONT)
            load.produce(cluster)
            eventually(lambda: metric(sleeper.http, "crowdtally_fenced_total"))
            load.check(service, cluster)
            assert sleeper.process.poll() is None
