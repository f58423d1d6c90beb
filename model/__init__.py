"""Consensus from votes: an online, sparse form of non-parametric Bayesian annotator combination (NPBAC)."""

from crowdtally.model.consensus import Consensus
from crowdtally.model.schema.events import Event
from crowdtally.model.schema.views import AnnotatorView, ClassView, ItemView, Result, Summary

__all__ = ["AnnotatorView", "ClassView", "Consensus", "Event", "ItemView", "Result", "Summary"]
