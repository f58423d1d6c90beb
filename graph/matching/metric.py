"""Learning, from the individuals found so far, which differences between embeddings say nothing about identity.

This is within-class covariance normalisation (Hatch, Kajarekar and Stolcke, 2006). The directions in which one
individual's annotations vary most, such as pose and light, are shrunk. Only the strongest are found, from a sample, so
the cost does not grow with the square of the embeddings' size.
"""

import numpy as np

from crowdtally.graph.matching.census import Census
from crowdtally.graph.matching.exclusions import Vectors

_DIRECTIONS = 128
_SAMPLE = 4096
_CENTRING = 0.99
"""The share of the mean that is taken off. With all of it, identical embeddings would have no direction left."""


def normalised(vectors: Vectors, census: Census) -> Vectors | None:
    """Return the vectors with those directions shrunk, or None while no individual has two annotations."""
    groups, dimensions = census.groups, vectors.shape[1]
    members = np.flatnonzero((groups >= 0) & (census.sizes[groups] > 1))
    if not len(members):
        return None
    rng = np.random.default_rng(0)
    members = members[np.argsort(groups[members], kind="stable")]
    _, starts, places, counts = np.unique(groups[members], return_index=True, return_inverse=True, return_counts=True)
    means = np.add.reduceat(vectors[members], starts) / counts[:, None].astype(np.float32)
    sample = rng.permutation(len(members))[:_SAMPLE]
    residuals = vectors[members[sample]] - means[places[sample]]
    total = float(np.square(residuals).sum())
    if total < 1e-6:
        return None
    # A randomised singular value decomposition (Halko, Martinsson and Tropp, 2011).
    basis = rng.standard_normal((dimensions, min(_DIRECTIONS, *residuals.shape)), dtype=np.float32)
    for _ in range(2):
        basis = np.linalg.qr(residuals.T @ (residuals @ basis)).Q
    projected = residuals @ basis
    variances, rotation = np.linalg.eigh(projected.T @ projected)
    directions = basis @ rotation
    # Every direction is presumed to vary as the average one does, and more while few rows let some stand out by chance.
    floor = total / dimensions * (1 + dimensions / (len(members) - len(starts)))
    kept = np.sqrt(floor / (floor + variances.clip(0)))
    centred = vectors - _CENTRING * vectors[groups >= 0].mean(axis=0)
    shrunk: Vectors = centred - (centred @ directions * (1 - kept)) @ directions.T
    return shrunk
