"""The batch methods of Servajean, Chailan and Joly, "Non-parametric Bayesian annotator combination" (2018).

They are the yardstick for the online model. Equation numbers in this package are the paper's.
"""

from crowdtally.model.reference.aggregation import METHODS, Row, aggregate

__all__ = ["METHODS", "Row", "aggregate"]
