"""Simulated eagle rays. Each has its own marks, by which a person can tell it from the others."""

from dataclasses import dataclass
from math import dist
from random import Random

from crowdtally.service.demo.pictures import address, backdrop, blurred, colour

DIMENSIONS = 32
_MARKS = 8
_BODY = (
    "M0-78C10-78 15-70 17-58C52-56 104-30 142 18C100 8 58 28 24 58C22 72 12 78 4 70L0 74L-4 70C-12 78-22 72-24 58"
    "C-58 28-100 8-142 18C-104-30-52-56-17-58C-15-70-10-78 0-78"
)
_SHAPES = (
    "<circle r='7' stroke='none' fill='#f4f8f8'/>",
    "<circle r='8.5'/>",
    "<path d='M-9 0H9' stroke-width='6'/>",
    "<path d='M-8 5Q0-13 8 5'/>",
)


@dataclass(frozen=True)
class Ray:
    """`marks` is the SVG of its pattern, and `look` the point that its sightings' embeddings scatter around."""

    marks: str
    hue: float
    look: tuple[float, ...]


def make_ray(rng: Random) -> Ray:
    places: list[tuple[int, int]] = []
    while len(places) < _MARKS:
        x, y = rng.randint(-92, 92), rng.randint(-42, 42)
        on_body = -46 + 0.004 * x * x < y < 48 - 0.56 * abs(x)
        if on_body and all(dist((x, y), place) > 24 for place in places):
            places.append((x, y))
    marks = "".join(
        f"<g transform='translate({x} {y})rotate({rng.randrange(360)})'>{rng.choice(_SHAPES)}</g>" for x, y in places
    )
    return Ray(marks, rng.uniform(205, 250), tuple(rng.gauss(0, 1) for _ in range(DIMENSIONS)))


def embed(ray: Ray, murky: bool, rng: Random) -> list[float]:
    """What a mediocre image model would make of one sighting."""
    return [round(value + rng.gauss(0, 1.6 if murky else 0.95), 3) for value in ray.look]


def draw_ray(ray: Ray, murky: bool, rng: Random) -> str:
    """One sighting from above, as an address. In a murky one the marks cannot be made out."""
    hue = rng.uniform(168, 204)
    ripples = "".join(
        f"<path d='M-20 {y + rng.randrange(30)}q55 {rng.randint(-34, 34)} 110 0t110 0t110 0t110 0'/>"
        for y in range(10, 300, 48)
    )
    light = blurred(f"<g fill='none' stroke='#fff' stroke-width='7' opacity='.2'>{ripples}</g>", 4, "w")
    x, y, skin = rng.randint(188, 212), rng.randint(128, 146), colour(ray.hue, 0.3, rng.uniform(0.14, 0.22))
    pose = f"rotate({rng.randint(-32, 32)})scale({rng.uniform(1.05, 1.25):.2f})"
    shadow = f"<use href='#r' transform='translate({x + 16} {y + 24}){pose}' opacity='.2'/>"
    animal = (
        f"<g transform='translate({x} {y}){pose}'><use href='#r' fill='{skin}'/>"
        f"<path d='M0 66q{rng.randint(-14, 14)} 50 {rng.randint(-34, 34)} 110' fill='none' stroke='{skin}' "
        "stroke-width='3.5' stroke-linecap='round'/><ellipse cy='-6' rx='21' ry='62' fill='#fff' opacity='.06'/>"
        "<circle cx='-12' cy='-62' r='2.5' fill='#9fb4bd'/><circle cx='12' cy='-62' r='2.5' fill='#9fb4bd'/>"
        f"<g fill='none' stroke='#f4f8f8' stroke-width='3.6' stroke-linecap='round'>{ray.marks}</g></g>"
    )
    water = backdrop(colour(hue, 0.62, rng.uniform(0.56, 0.68)), colour(hue + 14, 0.66, 0.4))
    scene = f"<defs><path id='r' d='{_BODY}'/></defs>{water}{light}{blurred(shadow, 7, 's')}"
    if murky:
        silt = f"<rect width='400' height='300' fill='{colour(150, 0.2, 0.5)}' opacity='.6'/>"
        return address(scene + blurred(animal, 13, "m") + silt, 400, 300)
    return address(scene + animal, 400, 300)
