"""Talking to a running service in tests."""

import random
import time

import httpx
from prometheus_client.parser import text_string_to_metric_families


def vote(item, annotator, label, **more):
    return {"type": "vote", "item": item, "annotator": annotator, "label": label, **more}


def simulated_votes(items=300, votes_each=5, labels=4, annotators=25, seed=0):
    """A shuffled simulated crowd of mixed skill."""
    rng = random.Random(seed)
    skills = [rng.uniform(0.4, 0.95) for _ in range(annotators)]
    votes = []
    for item in range(items):
        truth = rng.randrange(labels)
        for who in rng.sample(range(annotators), votes_each):
            label = truth if rng.random() < skills[who] else rng.randrange(labels)
            votes.append(vote(f"i{item}", f"a{who}", f"label{label}"))
    rng.shuffle(votes)
    return votes


def eventually(check, seconds=90):
    """Return the check's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return value


def metric(http, name, **labels):
    """Return the sum of a metric's samples that have these labels."""
    samples = (
        sample for family in text_string_to_metric_families(http.get("/metrics").text) for sample in family.samples
    )
    return sum(sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items())


class Project:
    def __init__(self, http: httpx.Client, name="plants"):
        self.http, self.name, self.path = http, name, f"/v1/projects/{name}"

    def send(self, *events, wait=True):
        """Send events that are all expected to be accepted."""
        receipt = self.offer(*events, wait=wait)
        assert receipt["rejected"] == []
        return receipt

    def offer(self, *events, wait=True):
        answer = self.http.post(f"{self.path}/events", json=list(events), params={"wait": wait})
        assert answer.status_code == (200 if wait else 202), answer.text
        return answer.json()

    def request(self, method, path, **options):
        return self.http.request(method, self.path + path, **options)

    def get(self, path, **query):
        answer = self.request("GET", path, params=query)
        assert answer.status_code == 200, answer.text
        return answer.text if path.endswith(".csv") else answer.json()

    def settled(self):
        """Wait until nothing is waiting in the log and no sweep is under way; return the status."""

        def status():
            answer = self.request("GET", "/status")
            found = answer.json() if answer.is_success else {"lag": None}
            return found if found["lag"] == 0 and not (found["consensus"] or {}).get("sweep") else None

        return eventually(status)
