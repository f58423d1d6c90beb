"""`crowdtally import` and `export`: files to and from a running service."""

from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from crowdtally.service.commands.file_options import (
    ANNOTATION_OPTIONS,
    REVIEW_OPTIONS,
    VOTE_OPTIONS,
    FormatOption,
    OutputOption,
    ProgressOption,
    RawOption,
    option,
    takes_layout,
)
from crowdtally.service.commands.progress import progress_bar, tell
from crowdtally.service.errors import InputError
from crowdtally.service.files.layout import Kind, Layout

_DEFAULT_URL = "http://127.0.0.1:8000"

_Project = Annotated[str, option("--project", "The project's name.", metavar="NAME")]
_Url = Annotated[str, option("--url", "The service's address.", metavar="URL")]
_Token = Annotated[str | None, option("--token", "The project's token, if the service has tokens.", metavar="TOKEN")]


class Results(StrEnum):
    ITEMS = "items"
    INDIVIDUALS = "individuals"


@takes_layout(*VOTE_OPTIONS, *REVIEW_OPTIONS, *ANNOTATION_OPTIONS)
def import_file(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Votes, gold, reviews, annotations or events, or - for stdin.")
    ],
    project: _Project,
    url: _Url = _DEFAULT_URL,
    token: _Token = None,
    kind: Annotated[Kind | None, option("--kind", "What the file holds, where its columns don't say.")] = None,
    embeddings: Annotated[
        Path | None, option("--embeddings", "A .npy array with a row for each annotation.", metavar="FILE")
    ] = None,
    wait: Annotated[bool, option("--wait/--no-wait", "Return only once the service has applied it all.")] = True,
    progress: ProgressOption = None,
    *,
    layout: Layout,
) -> None:
    """Send a file to a running service. Sending it again, or a longer export, repeats nothing."""
    from crowdtally.service.client import Client
    from crowdtally.service.files.reading import read
    from crowdtally.service.files.sending import Shipment

    with Client(url, project, token) as client:
        contents = read(file, replace(layout, kind=kind or (Kind.ANNOTATIONS if embeddings else None)))
        shipment = Shipment(contents, replace(layout, project=project, kind=kind), embeddings)
        tell(contents.notes.messages())
        try:
            with progress_bar("Sending", shipment.size, progress, long=20_000) as advance:
                shipment.send(client, advance, wait=wait)
        finally:
            tell(shipment.rejections())
    summary = f"{'imported' if wait else 'sent'} {shipment.summary()} into {project}"
    if shipment.rejected:
        raise InputError(f"the service rejected {shipment.rejected:,} of {shipment.size:,} events; {summary}")
    tell([summary], prefix="")


def export(
    project: _Project,
    url: _Url = _DEFAULT_URL,
    token: _Token = None,
    what: Annotated[
        Results | None, option("--what", "By default its items, or its individuals if it has only those.")
    ] = None,
    output: OutputOption = None,
    form: FormatOption = None,
    raw: RawOption = False,
) -> None:
    """Write a project's results, in the columns of `aggregate` or of `identify`."""
    from crowdtally.service.client import Client
    from crowdtally.service.files.downloads import parse_results
    from crowdtally.service.files.output import Output

    destination = Output(output, form, raw=raw)
    with Client(url, project, token) as client:

        def download(results: Results) -> tuple[list[str], Iterator[list[object]] | None]:
            return parse_results(client.download(f"/{results}.csv", {"raw": True}))

        columns, rows = download(what or Results.ITEMS)
        if rows is None and what is None and (individuals := download(Results.INDIVIDUALS))[1]:
            columns, rows = individuals
        if rows is None:
            tell([f"{project} has no {what or 'results'} yet"])
        destination.write(columns, rows or ())
