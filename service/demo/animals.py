"""The species of the simulated savanna, and how a camera trap's picture of them is drawn."""

from dataclasses import dataclass
from random import Random

from crowdtally.service.demo.pictures import address, backdrop, colour


@dataclass(frozen=True)
class Species:
    """`drawing` faces right, with its feet at the origin. `taken_for` is the label of its usual mistake."""

    name: str
    taken_for: str
    abundance: int
    largest_group: int
    drawing: str


@dataclass(frozen=True)
class Group:
    species: Species
    count: int
    has_young: bool


def _animal(coat: str, body: tuple[int, int], legs: int, head: tuple[int, int], limbs: float, marks: str) -> str:
    """`body` is its half length and half height, `head` the top of its neck, and `limbs` their thickness."""
    (long, high), (x, y) = body, head
    back = -legs - high
    feet = "".join(f"M{long * at:.0f} {back}V0" for at in (-0.75, -0.45, 0.45, 0.75))
    return (
        f"<g fill='{coat}' stroke='{coat}' stroke-linecap='round'><ellipse cy='{back}' rx='{long}' ry='{high}'/>"
        f"<path d='{feet}' stroke-width='{limbs}'/><path d='M{-long} {back}l-3 9'/>"
        f"<path d='M{long - 3} {back - 1}L{x} {y}l5 3' fill='none' stroke-width='{limbs + 2.5}'/></g>{marks}"
    )


def _lines(path: str, stroke: str, width: float) -> str:
    return f"<path d='{path}' fill='none' stroke='{stroke}' stroke-width='{width}' stroke-linecap='round'/>"


_STRIPES = _lines("M-10-23v8M-5-25v12M0-25v12M5-25v12M10-24v9M13-28l3 2M14-32l5 0", "#222", 1.8)
_MANE_AND_HORNS = _lines("M4-27l11-3M19-28q-5-3-2-7M20-28q5-3 2-7", "#17181c", 2)
_LYRE = _lines("M14-31q-5-5-1-11M15-31q4-5 1-11", "#33241a", 1.2)
_TUSKS = _lines("M19-9q4 0 3-5", "#fff", 1.3) + _lines("M-11-13l-1-9", "#5c4a3d", 1.2)
_PATCHES = _lines("M-6-32h0M0-29h0M5-33h0M11-39h0M14-47h0M17-55h0", "#7a4317", 3.4)
_TRUNK = _lines("M26-27q6 8 3 21", "#85858c", 4.5) + "<ellipse cx='16' cy='-28' rx='6' ry='9' fill='#6c6c74'/>"
SPECIES = (
    Species("Zebra", "Wildebeest", 26, 7, _animal("#f4f1ea", (14, 6), 13, (17, -32), 2.5, _STRIPES)),
    Species("Wildebeest", "Buffalo", 26, 8, _animal("#474a55", (14, 7), 13, (19, -26), 2.5, _MANE_AND_HORNS)),
    Species("Impala", "Gazelle", 20, 6, _animal("#b5642a", (11, 5), 14, (14, -30), 1.6, _LYRE)),
    Species("Warthog", "Buffalo", 12, 3, _animal("#5c4a3d", (11, 5), 6, (14, -12), 2.2, _TUSKS)),
    Species("Giraffe", "Impala", 8, 2, _animal("#e0a040", (11, 6), 25, (19, -61), 2, _PATCHES)),
    Species("Elephant", "Buffalo", 8, 3, _animal("#85858c", (19, 13), 11, (21, -30), 7, _TRUNK)),
)


def draw_picture(groups: list[Group], rng: Random) -> str:
    """A picture as an address. The first group is in front, and a young animal is half the size."""
    hue, tree = rng.uniform(38, 62), rng.randrange(30, 290)
    parts = [
        backdrop(colour(205, 0.5, rng.uniform(0.6, 0.75)), colour(40, 0.7, 0.9)),
        f"<rect y='96' width='320' height='144' fill='{colour(hue, 0.42, 0.6)}'/>",
        f"<path d='M{tree} 98v-30' stroke='#4c3d2b' stroke-width='3'/>",
        f"<ellipse cx='{tree}' cy='65' rx='27' ry='7' fill='#55693a'/>",
    ]
    for row, group in reversed(list(enumerate(groups))):
        parts.append(f"<defs><g id='s{row}'>{group.species.drawing}</g></defs>")
        for place in range(group.count):
            size = (0.8 if row else 1.25) * (0.55 if group.has_young and place == 0 else 1)
            x = 50 + 220 * (place + rng.uniform(0.35, 0.65)) / group.count
            y = (122 + place % 2 * 18) if row else (184 + place % 2 * 36)
            pose = f"translate({x:.0f} {y})scale({size * rng.choice((1, -1)):.2f} {size:.2f})"
            parts.append(f"<use href='#s{row}' transform='{pose}'/>")
    return address("".join(parts), 320, 240)
