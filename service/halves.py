"""The halves of the service."""

from dataclasses import replace
from functools import partial

from crowdtally.service.config import Config
from crowdtally.service.processing.machine import Half
from crowdtally.service.reviews.half import REVIEWS
from crowdtally.service.votes.half import VOTES, load_machine

HALVES: tuple[Half, ...] = (VOTES, REVIEWS)
_WITHOUT_ITEM_VIEWS = replace(VOTES, load=partial(load_machine, item_views=False), variant="without item views")


def configured_halves(config: Config) -> tuple[Half, ...]:
    """Return the halves as a worker runs them. Those who only read the store can take HALVES."""
    return HALVES if config.item_views else (_WITHOUT_ITEM_VIEWS, REVIEWS)
