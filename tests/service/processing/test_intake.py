"""Decoding a batch's records together gives what decoding each alone does."""

import json
from types import SimpleNamespace

import pytest

from crowdtally.service.processing.intake import by_project
from crowdtally.service.votes.half import VOTES
from tests.service.projects import vote

GOOD = json.dumps(vote("i", "ann", "oak")).encode()
ODD_ONES = {
    "a number as id": json.dumps(vote(7, "ann", "oak", id=5)).encode(),
    "another project": json.dumps(vote("i", "ann", "oak", project="birds")).encode(),
    "too large": json.dumps(vote("i", "ann", "oak", more="x" * 300_000)).encode(),
    "an array": b"[%b,%b]" % (GOOD, GOOD),
    "two lines": GOOD + b"\n" + GOOD,
    "cut short": GOOD[:-1],
    "no value": None,
}


@pytest.mark.parametrize("odd", ODD_ONES.values(), ids=ODD_ONES)
def test_an_odd_record_changes_nothing_for_its_neighbours(odd):
    records = [SimpleNamespace(offset=2 * at, key=b"plants", value=value) for at, value in enumerate([GOOD, odd, GOOD])]
    found = [
        place
        for intake in by_project(records, VOTES.decoder).values()
        for place in zip(intake.offsets, intake.indexes, intake.events, strict=True)
    ]
    assert sorted(found, key=lambda place: place[:2]) == [
        (record.offset, index, event)
        for record in records
        for index, event in enumerate(VOTES.decoder.record(record.value or b"", "plants"))
    ]
