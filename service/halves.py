"""The halves of the service."""

from crowdtally.service.processing.machine import Half
from crowdtally.service.votes.half import VOTES

HALVES: tuple[Half, ...] = (VOTES,)
