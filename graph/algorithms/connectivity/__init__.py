"""Connected components under insertion and removal of edges."""

from crowdtally.graph.algorithms.connectivity.components import Connectivity, Merge, Split

__all__ = ["Connectivity", "Merge", "Split"]
