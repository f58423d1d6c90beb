"""The CPU that one project's votes cost the API, with and without 200 event streams open on an idle project."""

from contextlib import ExitStack

import httpx

from benchmarks.vote_rig import Rig, arrays, servers, simulated_votes
from crowdtally.service.limits import OPEN_STREAMS
from deploy.service import Service
from tests.service.projects import metric

VOTES = 100_000


def main():
    with servers() as (kafka, redis), Rig(kafka, redis) as rig, Service("api", **rig.where) as api:
        for streams in (0, OPEN_STREAMS):
            with httpx.Client(limits=httpx.Limits(), timeout=120, trust_env=False) as http, ExitStack() as held:
                url = f"{api.url}/v1/projects/idle/stream"
                readers = [held.enter_context(http.stream("GET", url)).iter_lines() for _ in range(streams)]
                assert all(next(lines) for lines in readers)
                before = [metric(each.http, "process_cpu_seconds_total") for each in (api, rig.worker)]
                for body in arrays(simulated_votes(VOTES, 1000), 1000):
                    api.http.post(f"/v1/projects/busy-{streams}/events?wait=true", content=body).raise_for_status()
                after = [metric(each.http, "process_cpu_seconds_total") for each in (api, rig.worker)]
            print(f"{streams} streams: API {after[0] - before[0]:.2f} s, worker {after[1] - before[1]:.2f} s of CPU")


if __name__ == "__main__":
    main()
