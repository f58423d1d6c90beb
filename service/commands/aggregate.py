"""`crowdtally aggregate`: the consensus of a file of votes, without a service."""

import gc
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdtally.service.commands.file_options import (
    VOTE_OPTIONS,
    FormatOption,
    OutputOption,
    ProgressOption,
    RawOption,
    SourceProjectOption,
    option,
    takes_layout,
)
from crowdtally.service.commands.progress import progress_bar, tell
from crowdtally.service.errors import InputError
from crowdtally.service.files.layout import Layout

if TYPE_CHECKING:
    from crowdtally.model.engine import Engine
    from crowdtally.model.views import Result
    from crowdtally.service.files.votes import Votes

_VOTES_IN_A_STEP = 50_000


class Method(StrEnum):
    ONLINE = "online"
    MAJORITY = "majority"
    BAC = "bac"
    NPBAC = "npbac"
    NPBAC_GAMMA = "npbac-gamma"


@takes_layout(*VOTE_OPTIONS)
def aggregate(
    file: Annotated[Path, typer.Argument(metavar="VOTES", help="A table or an export of votes, or - for stdin.")],
    gold: Annotated[Path | None, option("--gold", "Items whose labels are known: item,label.", metavar="FILE")] = None,
    one_pass: Annotated[bool, option("--one-pass", "No refit: just what the service holds after these votes.")] = False,
    method: Annotated[Method, option("--method", "The service's model, or a batch method.")] = Method.ONLINE,
    seed: Annotated[int, option("--seed", "Of the batch methods' random starts.", min=0)] = 0,
    report: Annotated[Path | None, option("--report", "Also write an HTML report.", metavar="FILE")] = None,
    output: OutputOption = None,
    form: FormatOption = None,
    raw: RawOption = False,
    progress: ProgressOption = None,
    project: SourceProjectOption = None,
    *,
    layout: Layout,
) -> None:
    """Give each item its most likely label, as CSV on stdout."""
    from crowdtally.service.files.output import Output, check_writable, replacing
    from crowdtally.service.files.reading import collector_paused
    from crowdtally.service.files.votes import read_votes
    from crowdtally.service.files.writing import ITEM_COLUMNS

    if one_pass and method is not Method.ONLINE:
        raise InputError(
            f"--one-pass is for the online model; --method {method} passes over the votes until it settles"
        )
    destination = Output(output, form, raw=raw, inputs=(file, gold))
    if report:
        check_writable(report, (file, gold, output))
    with collector_paused():
        votes = read_votes(file, gold, replace(layout, project=project))
        try:
            engine = _online(votes, one_pass, progress) if method is Method.ONLINE else None
            results = engine.results() if engine else _batch(votes, method, seed)
        except ValueError as error:  # past one of the model's limits
            raise InputError(f"{votes.notes[0].file}: {error}") from None
        if replaced := len(votes.items) - sum(map(attrgetter("votes"), results)):
            votes.notes[0].warn(f"an annotator's latest vote on an item counts, which replaced {replaced:,}")
        tell(votes.messages())
        results.sort(key=attrgetter("item"))
        if report:
            from crowdtally.service.files.report import render_report

            views = (engine.classes(), engine.annotators()) if engine else ((), ())
            with replacing(report) as sink:
                sink.write(render_report(votes, results, _description(method, one_pass), *views).encode())
        destination.write(ITEM_COLUMNS, map(attrgetter(*ITEM_COLUMNS), results))
        gc.freeze()  # The process is about to end, and a last collection would walk all that was loaded.


def _online(votes: "Votes", one_pass: bool, progress: bool | None) -> "Engine":
    from crowdtally.model.engine import Engine

    engine, done = Engine(item_events=False), 0

    def add_votes(end: int, advance: Callable[[int], None]) -> None:
        nonlocal done
        while done < end:
            step = slice(done, min(end, done + _VOTES_IN_A_STEP))
            times = votes.times and votes.times[step]
            engine.add_votes(votes.items[step], votes.annotators[step], votes.labels[step], times)
            advance(step.stop - done)
            done = step.stop

    with progress_bar("Counting votes", len(votes.items), progress) as advance:
        for gold in votes.gold:
            add_votes(gold.after, advance)
            engine.add_gold(gold.items, gold.labels)
        add_votes(len(votes.items), advance)
        if not one_pass:
            engine.start_refit()
        while engine.sweep:
            engine.continue_sweep()
    return engine


def _batch(votes: "Votes", method: Method, seed: int) -> list["Result"]:
    from crowdtally.model import reference
    from crowdtally.model.views import Result

    votes = votes.standing()
    gold = {item: label for each in votes.gold for item, label in zip(each.items, each.labels, strict=True)}
    rows = reference.aggregate(method.value, votes.items, votes.annotators, votes.labels, gold=gold, seed=seed)
    tied = _tied_items(votes) - gold.keys() if method is Method.MAJORITY else set()
    return [
        Result(
            *(row.item, row.label, row.confidence, row.votes, row.class_id),
            novel=False,
            tied=row.item in tied,
            gold=row.item in gold,
            retired=False,
            escalated=False,
        )
        for row in rows
    ]


def _tied_items(votes: "Votes") -> set[str]:
    most: dict[str, int] = {}
    tied = set()
    for (item, _), count in Counter(zip(votes.items, votes.labels, strict=True)).most_common():
        if most.get(item) == count:
            tied.add(item)
        most.setdefault(item, count)
    return tied


def _description(method: Method, one_pass: bool) -> str:
    return {
        Method.ONLINE: "the online model, in one pass" if one_pass else "the online model, refitted",
        Method.MAJORITY: "majority vote",
        Method.BAC: "Bayesian annotator combination",
        Method.NPBAC: "NPBAC with a fixed β",
        Method.NPBAC_GAMMA: "NPBAC with a Gamma prior on β",
    }[method]
