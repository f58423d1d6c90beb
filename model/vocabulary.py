"""Folding, for the readers of files."""

from crowdtally.model.state.vocabulary import fold

__all__ = ["fold"]
