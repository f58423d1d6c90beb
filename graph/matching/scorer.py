"""How a platform puts its own one-vs-one matcher in place of the verifier."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from crowdtally.graph.saving.snapshot import Snapshot

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Scorer(Protocol):
    def score(self, pairs: Sequence[tuple[str, str]], snapshot: Snapshot) -> "ArrayLike":
        """Return a row for each pair of annotation ids: P(match), P(no match), P(incomparable), P(photobomb).

        It is called once for each rematch, with the pairs that the search found, and may take its time. `snapshot`
        has the reviews so far, for a scorer that learns. If it raises, the request stays pending.
        """
        ...
