"""Events and small simulated herds for the tests of the reviews half."""

import csv
import io

import numpy as np

from tests.service.projects import eventually


def annotation(name, **more):
    return {"type": "annotation", "annotation": name, **more}


def review(a, b, decision="match", reviewer="ada", **more):
    return {"type": "review", "a": a, "b": b, "decision": decision, "reviewer": reviewer, **more}


def candidates(*pairs, **more):
    """A platform's candidates, in falling order of probability."""
    scored = [{"a": a, "b": b, "match": 0.9 - 0.001 * rank} for rank, (a, b) in enumerate(pairs)]
    return {"type": "candidates", "candidates": scored, **more}


def simulated_herd(individuals=12, each=5, noise=0.6, dimensions=16, seed=0):
    """Return `annotation` events with embeddings, and each annotation's true individual."""
    rng = np.random.default_rng(seed)
    owners = rng.permutation(np.repeat(np.arange(individuals), each))
    vectors = rng.normal(size=(individuals, dimensions))[owners] + rng.normal(0, noise, (len(owners), dimensions))
    truth = {f"n{row}": f"animal{owner}" for row, owner in enumerate(owners)}
    events = [annotation(name, embedding=vector.round(4).tolist()) for name, vector in zip(truth, vectors, strict=True)]
    return events, truth


def groups(individuals):
    """Turn {annotation: individual} into a set of sets, which does not depend on the individuals' ids."""
    members = {}
    for name, individual in individuals.items():
        members.setdefault(individual, set()).add(name)
    return set(map(frozenset, members.values()))


def exported(project):
    return {
        row["annotation"]: row["individual"] for row in csv.DictReader(io.StringIO(project.get("/individuals.csv")))
    }


def lease(project, reviewer):
    answer = project.request("POST", "/reviews/next", params={"reviewer": reviewer})
    assert answer.status_code in (200, 204), answer.text
    return answer.json() if answer.status_code == 200 else None


def rematched(project):
    """Wait until no rematch is pending, and return the identification's status."""
    return eventually(lambda: (status := project.settled()["identification"])["rematch"] is None and status)
