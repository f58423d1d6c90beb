"""`crowdtally identify`: the individuals in a file of reviews, without a service."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from crowdtally.service.commands.file_options import (
    ANNOTATION_OPTIONS,
    REVIEW_OPTIONS,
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
from crowdtally.service.files.layout import Kind, Layout

if TYPE_CHECKING:
    from crowdtally.graph import Identification
    from crowdtally.service.files.records import Records

_REVIEWS_IN_A_STEP = 5_000


@takes_layout(*REVIEW_OPTIONS, *ANNOTATION_OPTIONS)
def identify(
    file: Annotated[Path, typer.Argument(metavar="REVIEWS", help="A table of a,b,reviewer,decision, or - for stdin.")],
    annotations: Annotated[
        Path | None,
        option("--annotations", "All the annotations, reviewed or not, with their images and names.", metavar="FILE"),
    ] = None,
    output: OutputOption = None,
    form: FormatOption = None,
    raw: RawOption = False,
    progress: ProgressOption = None,
    project: SourceProjectOption = None,
    *,
    layout: Layout,
) -> None:
    """Group annotations into individuals from reviews of pairs, as CSV on stdout."""
    from crowdtally.service.files.catalogue import settle_annotations
    from crowdtally.service.files.notes import counted, listed
    from crowdtally.service.files.output import Output
    from crowdtally.service.files.reading import read_records
    from crowdtally.service.files.times import read_times
    from crowdtally.service.files.writing import INDIVIDUAL_COLUMNS

    destination = Output(output, form, raw=raw, inputs=(file, annotations))
    own = {role: column for role, column in layout.columns.items() if role in ("annotation", "name")}
    others = {role: column for role, column in layout.columns.items() if role not in own}
    if own and not annotations:
        raise InputError(f"--{next(iter(own))}-column is for the file given to --annotations")
    contents = read_records(file, replace(layout, project=project, columns=others), Kind.REVIEWS, Kind.ANNOTATIONS)
    described = Layout(project=project, columns=own, date_order=layout.date_order)
    files = [read_records(annotations, described, Kind.ANNOTATIONS)] if annotations else []
    files.append(contents)
    reviews, notes = contents.records[Kind.REVIEWS], contents.notes
    pairs = zip(reviews["a"], reviews["b"], reviews["reviewer"], strict=True)
    times = None
    if replaced := len(reviews) - len({(min(a, b), max(a, b), reviewer) for a, b, reviewer in pairs}):
        notes.warn(f"a reviewer's latest review of a pair counts, which replaced {replaced:,}")
        times = read_times(reviews, layout.date_order, notes)

    from crowdtally.graph import Identification

    run = Identification()
    try:
        for each in files:
            if known := each.records.get(Kind.ANNOTATIONS):
                _add_annotations(run, settle_annotations(known, described, each.notes))
        _add_reviews(run, reviews, times, progress)
    except ValueError as error:
        raise InputError(f"{notes.file}: {error}") from None
    if conflicts := run.inconsistencies():
        doubted = sorted({individual for conflict in conflicts for individual in conflict.individuals})
        notes.warn(f"reviews still disagree about {counted(len(doubted), 'individual')}: {listed(doubted, 5)}")
    tell(message for each in files for message in each.notes.messages())
    found = sorted(run.individuals().items())
    named = {individual for annotation, individual in found if run.annotation(annotation).individual_name}
    if names := {individual: run.individual(individual).name for individual in named}:
        destination.write((*INDIVIDUAL_COLUMNS, "individual_name"), [(*row, names.get(row[1])) for row in found])
    else:
        destination.write(INDIVIDUAL_COLUMNS, found)


def _add_annotations(run: "Identification", annotations: "Records") -> None:
    run.add_annotations(
        annotations["annotation"],
        images=annotations.optional("image"),
        viewpoints=annotations.optional("viewpoint"),
        species=annotations.optional("species"),
        names=annotations.optional("individual_name"),
        seen_at=annotations.optional("seen_at"),
        coordinates=cast(Any, zip(annotations.optional("latitude"), annotations.optional("longitude"), strict=True)),
    )


def _add_reviews(
    run: "Identification", reviews: "Records", times: list[int | None] | None, progress: bool | None
) -> None:
    confidences = reviews.optional("confidence")
    photobombs = [cell == "true" for cell in reviews.optional("photobomb")]
    authoritative = [cell == "true" for cell in reviews.optional("authoritative")]
    with progress_bar("Weighing reviews", len(reviews), progress, long=4 * _REVIEWS_IN_A_STEP) as advance:
        for start in range(0, len(reviews), _REVIEWS_IN_A_STEP):
            step = slice(start, min(len(reviews), start + _REVIEWS_IN_A_STEP))
            run.add_reviews(
                *(reviews[name][step] for name in ("a", "b", "reviewer", "decision")),
                confidences=confidences[step],
                photobombs=photobombs[step],
                authoritative=authoritative[step],
                times=times and times[step],
            )
            advance(step.stop - start)
        run.refit()
