"""The species of the simulated meadow, and how each is drawn."""

from dataclasses import dataclass
from random import Random

from crowdtally.service.demo.pictures import address, backdrop, blurred, colour

# One petal, pointing up from the flower's middle.
_SLENDER = "M0 0C-9-20-8-56 0-58C8-56 9-20 0 0"
_SHORT = "M0 0C-13-18-12-46 0-47C12-46 13-18 0 0"
_ROUND = "M0 0C-36-18-26-50 0-48C26-50 36-18 0 0"
_STRAP = "M0 0L-4-50L-2-54L0-51L2-54L4-50Z"
_SILKY = "M0 6C-62-14-44-62-10-56C0-61 8-56 16-58C48-56 56-12 0 6"
_FRINGED = "M0 0L-3-26L-16-46L-7-42L-7-56L0-45L7-56L7-42L16-46L3-26Z"
_NOTCHED = "M0 0C-18-20-22-48-12-57L-6-54L0-59L6-54L12-57C22-48 18-20 0 0"
_BLUNT = "M0 0L-7-38L-4-43L0-40L4-43L7-38Z"


@dataclass(frozen=True)
class Species:
    """`name` is None where the crowd has none for it. `taken_for` are the labels of its usual mistakes."""

    name: str | None
    taken_for: tuple[str, ...]
    petal: str
    petals: int
    fill: str
    edge: str
    middle: str
    middle_radius: int
    double: bool = False


DAISY = Species("Oxeye daisy", ("Chamomile",), _SLENDER, 20, "#fff", "#cdd5d0", "#f2b705", 13)
CHAMOMILE = Species("Chamomile", ("Oxeye daisy",), _SHORT, 12, "#fffdf2", "#d6d3bd", "#e3c414", 20)
BUTTERCUP = Species("Buttercup", ("Dandelion",), _ROUND, 5, "#ffd81f", "#dba800", "#9cb52c", 10)
DANDELION = Species("Dandelion", ("Buttercup", "Hawkbit"), _STRAP, 26, "#ffcb14", "#d99a00", "#f0a500", 7, True)
POPPY = Species("Poppy", ("Anemone",), _SILKY, 4, "#e5322d", "#a8171c", "#23202b", 12)
WELSH_POPPY = Species("Welsh poppy", ("Poppy", "Buttercup"), _SILKY, 4, "#ffd23c", "#e09a12", "#c9d46a", 9)
KNAPWEED = Species("Knapweed", ("Cornflower",), _FRINGED, 13, "#b457d6", "#7c2f9e", "#54206e", 12, True)
CORNFLOWER = Species("Cornflower", ("Chicory", "Knapweed"), _FRINGED, 9, "#4a7bf0", "#2a4cb8", "#40288f", 11, True)
COSMOS = Species("Cosmos", ("Anemone", "Oxeye daisy"), _NOTCHED, 8, "#f47fc0", "#c9478f", "#f7c21b", 11)
HAWKWEED = Species(None, ("Poppy", "Dandelion", "Buttercup"), _BLUNT, 15, "#ff7417", "#c23f08", "#ffc21f", 8, True)

CHECKLIST: dict[str, dict[str, tuple[str, ...]]] = {
    # Each family's genera, and their species. The two flowers that arrive late are not on it.
    "Asteraceae": {
        "Centaurea": ("Cornflower", "Knapweed"),
        "Cichorium": ("Chicory",),
        "Leontodon": ("Hawkbit",),
        "Leucanthemum": ("Oxeye daisy", "Shasta daisy"),
        "Matricaria": ("Chamomile", "Pineappleweed"),
        "Taraxacum": ("Dandelion",),
    },
    "Papaveraceae": {"Papaver": ("Poppy", "Welsh poppy")},
    "Ranunculaceae": {"Anemonoides": ("Anemone",), "Ranunculus": ("Buttercup", "Spearwort")},
}
GENUS_OF = {name: genus for genera in CHECKLIST.values() for genus, names in genera.items() for name in names}


def draw_flower(species: Species, blur: float, rng: Random) -> str:
    """One photograph of a species, as an address."""
    hue = rng.uniform(85, 150)
    meadow = "".join(
        f"<circle cx='{rng.randrange(200)}' cy='{rng.randrange(200)}' r='{rng.randrange(12, 34)}' "
        f"fill='{colour(hue + rng.uniform(-35, 20), 0.45, rng.uniform(0.25, 0.62))}' opacity='.55'/>"
        for _ in range(6)
    )
    x, y, root = rng.randrange(88, 112), rng.randrange(80, 98), rng.randrange(70, 130)
    green = colour(hue - 8, 0.5, 0.46)
    stem = (
        f"<path d='M{x} {y}Q{x} 160 {root} 204' fill='none' stroke='{green}' stroke-width='5'/>"
        f"<path d='M{root} 200q-6-34-46-40q6 36 46 40q12-30 48-30q-10 32-48 30' fill='{green}'/>"
    )
    size = f"{rng.uniform(1, 1.25):.2f} {rng.uniform(0.9, 1.15):.2f}"
    pose = f"translate({x} {y})rotate({rng.randrange(-30, 30)})scale({size})"
    plant = f"{stem}<g transform='{pose}'>{_head(species, rng)}</g>"
    behind = backdrop(colour(hue, 0.36, rng.uniform(0.34, 0.46)), colour(hue + 15, 0.45, 0.16))
    return address(behind + blurred(meadow, 6, "m") + (blurred(plant, blur, "f") if blur else plant), 200, 200)


def _head(species: Species, rng: Random) -> str:
    step = 360 / species.petals
    petals = "".join(
        f"<use href='#p' transform='rotate({number * step + rng.uniform(-step, step) / 9:.0f})'/>"
        for number in range(species.petals)
    )
    inner = f"<use href='#w' transform='rotate({step / 2:.0f})scale(.64)'/>" if species.double else ""
    radius = species.middle_radius
    return (
        f"<defs><path id='p' d='{species.petal}' fill='{species.fill}' stroke='{species.edge}' stroke-width='.8'/>"
        f"</defs><g id='w'>{petals}</g>{inner}<circle r='{radius}' fill='{species.middle}'/>"
        f"<circle r='{radius * 0.7:.0f}' fill='none' stroke='#000' opacity='.22' stroke-width='2.5' "
        "stroke-linecap='round' stroke-dasharray='0 4.4'/>"
    )
