"""A simulated crowd that names plants. It knows the truth, so it can score the consensus."""

from collections import Counter, deque
from dataclasses import dataclass, field
from random import Random

from crowdtally.service.demo import flowers
from crowdtally.service.demo.connection import Event
from crowdtally.service.demo.flowers import Species, draw_flower

LEAST_VOTES, MOST_VOTES = 4, 9
SETTINGS = {"retirement": {"confidence": 0.99, "min_votes": LEAST_VOTES, "max_votes": MOST_VOTES, "escalate": True}}
FLORA = (
    # A species, the first item that may show it, and how common it is.
    (flowers.DAISY, 0, 26),
    (flowers.BUTTERCUP, 0, 21),
    (flowers.POPPY, 0, 17),
    (flowers.DANDELION, 0, 14),
    (flowers.CORNFLOWER, 0, 12),
    (flowers.CHAMOMILE, 0, 10),
    (flowers.COSMOS, 250, 16),
    (flowers.HAWKWEED, 600, 16),
)
_GUESSES = [species.name for species, first, _ in FLORA if species.name and first == 0]
_KINDS = (
    # What a kind of annotator is called, how many there are, and the range of their skill.
    ("botanist", 6, 0.9, 0.98),
    ("walker", 22, 0.55, 0.85),
    ("beginner", 8, 0.35, 0.55),
    ("guesser", 6, 0.0, 0.05),
)
_OPEN_ITEMS = 30
_SCORED_ITEMS = 5000
_BLURRED = 0.08


@dataclass(frozen=True)
class Annotator:
    name: str
    skill: float

    def vote(self, species: Species, blurred: bool, rng: Random) -> str:
        if species.name and rng.random() < self.skill * (0.7 if blurred else 1):
            return species.name
        looked = self.skill > 0.1 and rng.random() < (0.6 if species.name else 0.95)
        return rng.choice(species.taken_for if looked else _GUESSES)


@dataclass
class _Item:
    name: str
    species: Species
    blurred: bool
    waiting: list[Annotator]
    votes: Counter[str] = field(default_factory=Counter)
    consensus: str | None = None

    def majority_credit(self) -> float:
        """1 where majority vote is right, and its chance of being so in a tie."""
        most = max(self.votes.values())
        leaders = [label for label, count in self.votes.items() if count == most]
        return (self.species.name in leaders) / len(leaders)


@dataclass(frozen=True)
class Score:
    """The share of `items` that each method labels rightly, from the same votes."""

    items: int
    consensus: float
    majority: float


class Meadow:
    """It gives the next events, and hears what the service made of them. Items are numbered from `first_item`."""

    def __init__(self, first_item: int = 0) -> None:
        crowd = Random("crowd")
        self.annotators = [
            Annotator(f"{kind}-{number + 1:02}", crowd.uniform(low, high))
            for kind, count, low, high in _KINDS
            for number in range(count)
        ]
        self.items = first_item
        self.alerts: list[Event] = []
        self._rng = Random(first_item)
        self._open: dict[str, _Item] = {}
        self._known: dict[str, _Item] = {}
        self._in_order: deque[str] = deque()

    def next_events(self, votes: int) -> list[Event]:
        """Return this many votes, and the items that they are the first for."""
        events = []
        for _ in range(votes):
            if len(self._open) < _OPEN_ITEMS:
                item, image = self._photograph()
                events.append({"type": "item", "item": item.name, "image": image, "metadata": {"source": "simulated"}})
            else:
                item = self._rng.choice(list(self._open.values()))
            annotator = item.waiting.pop()
            label = annotator.vote(item.species, item.blurred, self._rng)
            item.votes[label] += 1
            events.append({"type": "vote", "item": item.name, "annotator": annotator.name, "label": label})
            if not item.waiting:
                del self._open[item.name]
        return events

    def hear(self, event: Event) -> None:
        if event["type"] == "novel_class":
            self.alerts.append(event)
        elif (item := self._known.get(event.get("item", ""))) is not None:
            item.consensus = event["label"]
            if event["type"] == "item_retired":
                self._open.pop(item.name, None)
            elif event["type"] == "item_reopened" and item.waiting:
                self._open[item.name] = item

    def items_of(self, species: Species) -> list[str]:
        """The latest items that truly show a species."""
        return [item.name for item in self._known.values() if item.species is species]

    def score(self) -> Score | None:
        """Score the latest items whose voting has ended, less those of the species that nobody can name."""
        items = [
            item
            for item in self._known.values()
            if item.consensus and item.species.name and item.name not in self._open
        ]
        if not items:
            return None
        right = sum(item.consensus == item.species.name for item in items)
        return Score(len(items), right / len(items), sum(item.majority_credit() for item in items) / len(items))

    def _photograph(self) -> tuple[_Item, str]:
        rng = self._rng
        growing, weights = zip(*((each, weight) for each, first, weight in FLORA if first <= self.items), strict=True)
        (species,) = rng.choices(growing, weights)
        self.items += 1
        item = _Item(
            f"photo-{self.items:05}", species, rng.random() < _BLURRED, rng.sample(self.annotators, MOST_VOTES)
        )
        self._open[item.name] = self._known[item.name] = item
        self._in_order.append(item.name)
        if len(self._in_order) > _SCORED_ITEMS:
            del self._known[self._in_order.popleft()]
        return item, draw_flower(species, 3.5 if item.blurred else 0, rng)
