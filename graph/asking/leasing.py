"""Which pair of the queue a reviewer gets, when several people work at once."""

from collections.abc import Container, Iterable
from itertools import chain, islice

from crowdtally.graph.schema.views import Question

FRONT = 48
"""How many of the best questions count as the front of the queue."""


def choose(
    queue: Iterable[Question],
    reviewer: str,
    *,
    held: Container[str] = (),
    present: Iterable[str] = (),
    encounter: str | None = None,
) -> Question | None:
    """Return the best question for a reviewer, or None if there is none for them now.

    `held` has the individuals in other people's leases. An answer changes only what is known about its own two
    individuals, so leases that share none cannot settle each other.

    `present` has the reviewers who are at work. Someone is asked again about a pair only when there is nothing else
    for them, and everyone present has answered it too.

    `encounter` is that of the reviewer's last question. Its other candidates come first, if they are near the front.
    """
    if encounter is not None:
        queue = iter(queue)
        front = list(islice(queue, FRONT))
        together = [
            question for question in front if question.encounter == encounter and question.reason == "candidate"
        ]
        queue = chain(together, front, queue)
    others = set(present)
    second_look = None
    for question in queue:
        if question.individuals[0] in held or question.individuals[1] in held:
            continue
        if reviewer not in question.answered_by:
            return question
        if second_look is None and not question.optional and others.issubset(question.answered_by):
            second_look = question
    return second_look
