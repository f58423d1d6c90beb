"""graphid's own main loop, with its default settings, on candidates that someone else finds.

benchmarks.identification runs this in the peer's environment, which needs graphid, xdoctest and crowdtally.
"""

import io
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from graphid.core import NEGTV, POSTV, AnnotInference

from crowdtally.graph import Candidate, RematchRequested, ReviewedPair, Settings, Snapshot

Edge = tuple[int, int]
Search = Callable[[Snapshot, RematchRequested], list[Candidate]]


class Peer(AnnotInference):
    """Whenever graphid wants candidates, `search` gets the state of graphid's own graph, as it would get ours."""

    def __init__(self, names: Sequence[str], search: Search) -> None:
        super().__init__(aids=list(range(len(names))), autoinit=True, verbose=0)
        self.names, self.search = list(names), search
        self.rows = {name: row for row, name in enumerate(names)}
        self.offered: dict[Edge, Candidate] = {}
        self.first_looks: dict[Edge, bool] = {}
        """The reviewed edges in order, each with whether it was the first between its two PCCs."""
        self.asked_since_augmenting = True

    def work(self, judge: Callable[[str, str], str], most_reviews: int, most_seconds: float) -> str:
        """Put each of graphid's questions to `judge`, and say how the run ended."""
        signal.signal(signal.SIGPROF, _time_out)
        signal.setitimer(signal.ITIMER_PROF, most_seconds)
        try:
            with redirect_stdout(io.StringIO()):
                for asked, ((edge, priority, _), *_) in enumerate(self.main_gen()):
                    if asked == most_reviews:
                        return "out of reviews"
                    self.first_looks.setdefault(edge, self._is_first_look(edge))
                    same = judge(self.names[edge[0]], self.names[edge[1]]) == "match"
                    self.add_feedback(edge, POSTV if same else NEGTV, user_id="user:simulated", priority=priority)
                    self.asked_since_augmenting = True
        except TimeoutError:
            return "out of time"
        except (KeyError, AssertionError) as error:
            return f"raised {type(error).__name__}"
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
        return "done"

    def individuals(self) -> dict[str, int]:
        return {name: self.pos_graph.node_label(row) for name, row in self.rows.items()}

    def refresh_candidate_edges(self) -> int:
        found = self.search(self._snapshot(), RematchRequested(0, "requested", Settings().neighbours))
        fresh = {self.e_(self.rows[each.a], self.rows[each.b]): each for each in found}
        fresh = {edge: each for edge, each in fresh.items() if edge not in self.first_looks}
        self.offered |= fresh
        return self.add_candidate_edges(fresh)

    def ensure_priority_scores(self, edges: list[Edge]) -> tuple[str, Any]:
        scores = [self.offered[edge].match if edge in self.offered else 0.5 for edge in edges]
        self.set_edge_attrs("prob_match", dict(zip(edges, scores, strict=True)))
        return "prob_match", np.array(scores)

    def find_pos_redun_candidate_edges(self, *args: Any, **options: Any) -> Iterator[Edge]:
        """graphid can propose edges for redundancy that its queue then skips, and would propose them for ever."""
        if self.asked_since_augmenting:
            self.asked_since_augmenting = False
            yield from super().find_pos_redun_candidate_edges(*args, **options)

    def _inner_priority_gen(self, *args: Any, **options: Any) -> Iterator[Any]:
        """graphid ends this loop by raising StopIteration, which Python 3.7 and later turn into an error."""
        try:
            yield from super()._inner_priority_gen(*args, **options)
        except RuntimeError as error:
            if not isinstance(error.__cause__, StopIteration):
                raise

    def _update_neg_metagraph(self, *args: Any, **options: Any) -> None:
        """Leave out a tally that graphid only reports. Keeping it up raises KeyError after some splits."""

    def _is_first_look(self, edge: Edge) -> bool:
        ours, theirs = sorted((self.pos_graph.connected_to(end) for end in edge), key=len)
        return edge[0] not in ours & theirs and all(theirs.isdisjoint(self.neg_graph[member]) for member in ours)

    def _snapshot(self) -> Snapshot:
        labels, count = list(self.individuals().values()), len(self.names)
        different = {self.e_(labels[a], labels[b]) for a, b in self.neg_graph.edges() if labels[a] != labels[b]}
        reviewed = [
            ReviewedPair(
                a,
                b,
                "match" if labels[a] == labels[b] else "no_match",
                first_look,
                False,
                self.offered[a, b].clues if (a, b) in self.offered else (),
            )
            for (a, b), first_look in self.first_looks.items()
        ]
        unknown = [None] * count
        return Snapshot(self.names, labels, unknown, unknown, [True] * count, sorted(different), reviewed, None)


def _time_out(*_: object) -> None:
    raise TimeoutError
