"""The events that the log's notes keep from a machine: those that an operator skipped, and uncertain corrections."""

import logging
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

import msgspec

from crowdtally.service.events.base import Event
from crowdtally.service.events.decoding import Refusal
from crowdtally.service.log.notes import Skip
from crowdtally.service.processing.intake import Intake
from crowdtally.service.processing.outbox import LateRefusal

logger = logging.getLogger(__name__)

_SKIPPED = Refusal("the project stopped, and an operator skipped this event")
_BY_GIVEN_ID = {
    "name_class": ("class_id", "label"),
    "merge_class": ("class_id", "into"),
    "dismiss_class": ("class_id",),
    "name_individual": ("individual", "name"),
}
"""The corrections of format 1 that name their target by an id that the service gave out, with their fields."""


def screen(intake: Intake, skips: Iterable[Skip], uncertain_until: int) -> Intake:
    """Return the intake with a refusal in the place of each such event."""
    if not intake:
        return intake
    events = list(intake.events)
    for at in range(bisect_left(intake.offsets, uncertain_until)):
        if isinstance(event := events[at], Event):
            events[at] = _without_given_ids(event)
    for skip in skips:
        for at in range(bisect_left(intake.offsets, skip.first[0]), bisect_right(intake.offsets, skip.last[0])):
            if skip.first <= (intake.offsets[at], intake.indexes[at]) <= skip.last:
                events[at] = _SKIPPED
    return Intake(events, intake.offsets, intake.indexes)


def _without_given_ids(event: Event) -> Event | Refusal:
    """Today's rules number classes, individuals and rematches differently, so an old number may mean another."""
    if event.type == "candidates":  # the pairs themselves are named by their annotations
        return msgspec.structs.replace(event, generation=None, last=False)
    if (fields := _BY_GIVEN_ID.get(event.type)) is None:
        return event
    said = ", ".join(f"{field} {str(getattr(event, field))[:100]!r}" for field in fields)
    reason = (
        f"`{event.type}` ({said}) was not applied: its id is from before the upgrade, and without the store of that "
        "time it may mean another. Find the target, and send the event again with today's id"
    )
    logger.warning("in %s, %s", event.project, reason, extra={"project": event.project})
    return LateRefusal(reason)
