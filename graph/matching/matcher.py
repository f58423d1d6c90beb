"""The answer to a rematch request: search, score, and send the candidates back in chunks."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from crowdtally.graph.matching import verifier
from crowdtally.graph.matching.index import EmbeddingIndex, Exclusions
from crowdtally.graph.matching.scorer import Scorer
from crowdtally.graph.matching.verifier import Floats, Rows
from crowdtally.graph.reviews.checks import check_dimensions, check_embeddings
from crowdtally.graph.saving.snapshot import Snapshot
from crowdtally.graph.schema.events import Candidate, CandidateChunk, RematchRequested

CHUNK = 2000
_PAIRS_A_BORDER = 5
_ALWAYS_ALLOWED = 20_000
_MOST_FOR_EACH_QUERY = 5


class Matcher:
    def __init__(self, scorer: Scorer | None = None) -> None:
        self._scorer = scorer
        self._index: EmbeddingIndex | None = None
        self._rows: dict[str, int] = {}

    def add(self, ids: Sequence[str], embeddings: ArrayLike) -> None:
        """Add an (n, d) array of embeddings, all or none. An id that is already there gets the new one."""
        array = check_embeddings(embeddings)
        if len(array) != len(ids):
            raise ValueError(f"there are {len(ids)} ids and {len(array)} embeddings")
        self._index = EmbeddingIndex(array.shape[1]) if self._index is None else self._index
        check_dimensions(array.shape[1], self._index.dimensions)
        latest = {annotation: position for position, annotation in enumerate(ids)}
        for annotation in [annotation for annotation in latest if annotation in self._rows]:
            self._index.replace(self._rows[annotation], array[latest.pop(annotation)])
        new = array if len(latest) == len(array) else array[list(latest.values())]
        self._rows.update(zip(latest, self._index.add(new), strict=True))

    def rematch(self, snapshot: Snapshot, request: RematchRequested) -> Iterator[CandidateChunk]:
        """Yield the candidates, likeliest first. There is always a last chunk, even if it is empty."""
        candidates = self._candidates(snapshot, request.neighbours)
        for start in range(0, max(1, len(candidates)), CHUNK):
            yield CandidateChunk(
                request.generation, candidates[start : start + CHUNK], start + CHUNK >= len(candidates)
            )

    def _candidates(self, snapshot: Snapshot, neighbours: int) -> list[Candidate]:
        rows = np.array([self._rows.get(annotation, -1) for annotation in snapshot.annotations], dtype=np.int64)
        queries = rows[(rows >= 0) & np.array(snapshot.sought, dtype=bool)]
        if self._index is None or not len(queries):
            return []

        def by_row(values: Sequence[int]) -> Rows:
            column = np.full(len(self._rows), -1, dtype=np.int64)
            column[rows[rows >= 0]] = np.array(values, dtype=np.int64)[rows >= 0]
            return column

        groups, viewpoints = by_row(snapshot.individuals), by_row(_codes(snapshot.viewpoints))
        exclusions = Exclusions(groups, snapshot.different, viewpoints, by_row(_codes(snapshot.species)))
        reviewed = rows[np.array([(pair.a, pair.b) for pair in snapshot.reviewed], dtype=np.int64).reshape(-1, 2)]
        a, b = _search(self._index, queries, neighbours, exclusions, reviewed)
        if not len(a):
            return []
        ids = list(self._rows)
        if self._scorer is None:
            features = verifier.Features(self._index.vectors, rows[rows >= 0], viewpoints)
            probabilities = _verify(features, snapshot, reviewed, a, b)
        else:
            pairs = [(ids[first], ids[second]) for first, second in zip(a.tolist(), b.tolist(), strict=True)]
            probabilities = _checked(self._scorer.score(pairs, snapshot), len(pairs))
        most = max(_ALWAYS_ALLOWED, _MOST_FOR_EACH_QUERY * len(queries))
        best = np.argsort(-probabilities[:, 0], kind="stable")[:most]
        scored = zip(a[best].tolist(), b[best].tolist(), probabilities[best].round(4).tolist(), strict=True)
        return [Candidate(ids[first], ids[second], *chances) for first, second, chances in scored]


def _search(index: EmbeddingIndex, queries: Rows, k: int, exclusions: Exclusions, reviewed: Rows) -> tuple[Rows, Rows]:
    """Return the unreviewed pairs in the queries' top k, but between two individuals only the best few."""
    found = index.search(queries, k, exclusions)
    hit = found.rows >= 0
    asked, answered = np.broadcast_to(queries[:, None], hit.shape)[hit], found.rows[hit]
    keys, first, positions = np.unique(_keys(asked, answered), return_index=True, return_inverse=True)
    # A pair that stands out from both its ends has both their LNBNN scores.
    scores = np.bincount(positions, weights=found.scores[hit], minlength=len(keys)) + found.similarities[hit][first]
    unreviewed = ~np.isin(keys, _keys(reviewed[:, 0], reviewed[:, 1]))
    a, b, scores = asked[first][unreviewed], answered[first][unreviewed], scores[unreviewed]

    groups = np.asarray(exclusions.groups)
    borders = _keys(groups[a], groups[b])
    order = np.lexsort((-scores, borders))
    ranks = np.arange(len(order)) - np.searchsorted(borders[order], borders[order])
    best = order[ranks < _PAIRS_A_BORDER]
    return a[best], b[best]


def _verify(features: verifier.Features, snapshot: Snapshot, reviewed: Rows, a: Rows, b: Rows) -> Floats:
    """Score (a, b), after training on the reviewed pairs that were chosen as they were: the first looks."""
    outcomes = np.array(
        [
            -1
            if pair.outcome is None or not pair.first_look or pair.photobomb
            else verifier.OUTCOMES.index(pair.outcome)
            for pair in snapshot.reviewed
        ],
        dtype=np.int64,
    )
    usable = (outcomes >= 0) & (reviewed >= 0).all(axis=1)
    return verifier.verify(features.of(a, b), features.of(reviewed[usable, 0], reviewed[usable, 1]), outcomes[usable])


def _checked(scores: ArrayLike, count: int) -> Floats:
    probabilities = np.asarray(scores, dtype=np.float64)
    if probabilities.shape != (count, 4):
        raise ValueError(f"a scorer must return the shape ({count}, 4), not {probabilities.shape}")
    if not ((probabilities >= 0) & (probabilities <= 1)).all() or (probabilities[:, :3].sum(axis=1) > 1.01).any():
        raise ValueError("a scorer must return probabilities, of which the first three add up to no more than 1")
    return probabilities


def _keys(a: Rows, b: Rows) -> Rows:
    keys: Rows = np.minimum(a, b) << 32 | np.maximum(a, b)
    return keys


def _codes(values: Sequence[str | None]) -> list[int]:
    codes: dict[str | None, int] = {None: -1}
    return [codes.setdefault(value, len(codes)) for value in values]
