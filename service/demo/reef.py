"""Simulated sightings of rays, and simulated reviewers who compare them."""

from functools import cache
from random import Random

from crowdtally.service.demo.connection import Event
from crowdtally.service.demo.rays import Ray, draw_ray, embed, make_ray

REVIEWERS = {"diver-01": 0.01, "diver-02": 0.03, "diver-03": 0.1}
"""How often each is wrong."""
_PREFIX = "sighting-"
_MURKY = 0.04


@cache
def _ray(number: int) -> Ray:
    return make_ray(Random(f"ray {number}"))


def _truth(number: int) -> tuple[int, bool]:
    """Which ray a sighting shows, and whether it is murky. The population grows as the survey goes on."""
    rng = Random(f"truth {number}")
    return rng.randrange(12 + number // 8), rng.random() < _MURKY


def sighting(number: int) -> Event:
    """The annotation of this number, which is the same in every run."""
    rng = Random(f"sighting {number}")
    ray, murky = _truth(number)
    return {
        "type": "annotation",
        "annotation": f"{_PREFIX}{number:04}",
        "embedding": embed(_ray(ray), murky, rng),
        "image": draw_ray(_ray(ray), murky, rng),
    }


def right_decision(a: str, b: str) -> str:
    """Annotations that are not the simulation's own cannot be compared."""
    numbers = [name.removeprefix(_PREFIX) for name in (a, b)]
    if not all(number.isdecimal() for number in numbers):
        return "incomparable"
    (first, first_murky), (second, second_murky) = (_truth(int(number)) for number in numbers)
    if first_murky or second_murky:
        return "incomparable"
    return "match" if first == second else "no_match"


def review(a: str, b: str, reviewer: str, rng: Random) -> Event:
    decision = right_decision(a, b)
    if decision != "incomparable" and rng.random() < REVIEWERS[reviewer]:
        decision = "no_match" if decision == "match" else "match"
    return {"type": "review", "a": a, "b": b, "reviewer": reviewer, "decision": decision}
