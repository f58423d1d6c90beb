"""`crowdtally export`: a running service's results as a file."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated

from crowdtally.service.commands.file_options import (
    DEFAULT_URL,
    FormatOption,
    OutputOption,
    ProjectOption,
    RawOption,
    TokenOption,
    UrlOption,
    option,
)
from crowdtally.service.commands.progress import tell


class Results(StrEnum):
    ITEMS = "items"
    INDIVIDUALS = "individuals"


def export(
    project: ProjectOption,
    url: UrlOption = DEFAULT_URL,
    token: TokenOption = None,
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
