"""Priors on the class weights: a Dirichlet for BAC, and truncated sticks for NPBAC.

Each turns the expected class sizes into E[ln κ] and the divergence of its posterior from its prior.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import betaln, digamma, gammaln

Floats = NDArray[np.float64]


class Weights(Protocol):
    classes: int

    def draw(self, generator: np.random.Generator) -> Floats:
        """Return ln κ, drawn from the prior."""

    def update(self, sizes: Floats) -> tuple[Floats, float]:
        """Return E[ln κ], and this factor's share of the free energy."""


@dataclass
class DirichletWeights:
    """κ ~ Dirichlet(1, ..., 1) over a known number of classes (section 3)."""

    classes: int

    def draw(self, generator: np.random.Generator) -> Floats:
        return np.log(generator.dirichlet(np.ones(self.classes)))

    def update(self, sizes: Floats) -> tuple[Floats, float]:
        total = sizes.sum() + self.classes
        expected = digamma(1 + sizes) - digamma(total)
        return expected, float(gammaln(total) - gammaln(self.classes) - gammaln(1 + sizes).sum() + sizes @ expected)


class Gaussian(NamedTuple):
    mean: float
    variance: float


@dataclass(frozen=True)
class GammaPrior:
    """A prior on β. The default is the paper's: mean 240 and standard deviation 120."""

    shape: float = 4.0
    rate: float = 1 / 60

    def log_density(self, beta: float) -> float:
        constant = self.shape * np.log(self.rate) - gammaln(self.shape)
        return float(constant + (self.shape - 1) * np.log(beta) - self.rate * beta)

    def laplace(self, log_remainders: Floats) -> Gaussian:
        """Return q(β) by the Laplace method (equations 14 and 15), given E[ln(1 − ν)] of each free stick.

        Equation 15 is printed with a sum to T. The last stick is fixed at 1, so the sum runs to T − 1.
        """
        sticks = len(log_remainders)

        def slope(beta: float) -> float:
            from_sticks = log_remainders.sum() + sticks * (digamma(1 + beta) - digamma(beta))
            return float(from_sticks + (self.shape - 1) / beta - self.rate)

        mode = float(brentq(slope, 1e-9, 1e9))
        return Gaussian(mode, mode**2 / (sticks + self.shape - 1))


@dataclass
class StickWeights:
    """ν ~ Beta(1, β), truncated at ``classes`` sticks (section 5.3). With a ``prior``, β is learned (section 6)."""

    classes: int
    beta: float
    prior: GammaPrior | None = None

    def draw(self, generator: np.random.Generator) -> Floats:
        # 1 − ν is a uniform variable to the power 1/β, which stays finite in logarithms for any β.
        log_remainders = -generator.exponential(1 / self.beta, self.classes - 1)
        return _break_sticks(np.log(-np.expm1(log_remainders)), log_remainders)

    def update(self, sizes: Floats) -> tuple[Floats, float]:
        taken = 1 + sizes[:-1]
        left = self.beta + np.cumsum(sizes[::-1])[::-1][1:]  # equations 8 and 10
        log_breaks = digamma(taken) - digamma(taken + left)  # equation 11
        log_remainders = digamma(left) - digamma(taken + left)
        energy = 0.0
        if self.prior is not None:
            self.beta = self.prior.laplace(log_remainders).mean
            energy = -self.prior.log_density(self.beta)
        divergence = (
            (taken - 1) * log_breaks + (left - self.beta) * log_remainders - betaln(taken, left) - np.log(self.beta)
        )
        return _break_sticks(log_breaks, log_remainders), energy + float(divergence.sum())


def _break_sticks(log_breaks: Floats, log_remainders: Floats) -> Floats:
    """Return ln κ (the first two terms of equation 6). The last stick takes all that is left."""
    return np.asarray(np.append(log_breaks, 0.0) + np.append(0.0, np.cumsum(log_remainders)))
