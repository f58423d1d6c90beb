"""`crowdtally embed`: from a folder of pictures to `annotation` or `item` events."""

import sys
from collections.abc import Iterator
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from crowdtally.service.errors import InputError

_EXTRA_MODULES = ("PIL", "torch", "torchvision", "transformers")
_PICTURES_A_BATCH = 8
_DECIMALS = 6


class Pictured(StrEnum):
    ANNOTATIONS = "annotations"
    ITEMS = "items"


def embed(
    folder: Annotated[Path, typer.Argument(help="Pictures, at any depth. For annotations, crop each to one animal.")],
    model: Annotated[
        str, typer.Option(envvar="CROWDTALLY_MODEL", help="An image model: its name on Hugging Face, or a folder.")
    ] = "facebook/dinov2-small",
    image_base: Annotated[
        str | None,
        typer.Option(envvar="CROWDTALLY_IMAGE_BASE", help="The folder's web address, so that reviewers see pictures."),
    ] = None,
    device: Annotated[str, typer.Option(envvar="CROWDTALLY_DEVICE", help="Such as cpu, cuda or mps.")] = "cpu",
    kind: Annotated[
        Pictured,
        typer.Option(
            envvar="CROWDTALLY_EMBED_KIND", help="Annotations are matched to individuals; items are voted on."
        ),
    ] = Pictured.ANNOTATIONS,
) -> None:
    """Compute embeddings, and write an event for each picture as JSON Lines, for `import` or `aggregate --items`."""
    if missing := [name for name in _EXTRA_MODULES if find_spec(name) is None]:
        raise InputError(
            f"`embed` needs an optional extra ({', '.join(missing)} not found): pip install 'crowdtally[embed]'"
        )
    import msgspec

    written, name = 0, kind.removesuffix("s")
    for picture, embedding in _embeddings(folder, model, device):
        event = {"type": name, name: picture}
        if image_base:
            event["image"] = f"{image_base.rstrip('/')}/{quote(picture)}"
        sys.stdout.buffer.write(msgspec.json.encode({**event, "embedding": embedding}) + b"\n")
        written += 1
    if not written:
        raise InputError(f"{folder} has no picture that can be read")
    typer.echo(f"embedded {written:,} pictures with {model}", err=True)


def _embeddings(folder: Path, model: str, device: str) -> Iterator[tuple[str, list[float]]]:
    """Yield each readable picture's id and embedding, and name every other file on stderr."""
    from rich.console import Console
    from rich.progress import Progress

    from crowdtally.service.pictures.folder import UnreadablePictureError, annotation_id, list_files, read_picture

    files = list_files(folder)
    if not files:
        return
    from crowdtally.service.pictures.embedder import Embedder  # takes seconds, so the folder is checked first

    embedder = Embedder(model, device)
    console = Console(stderr=True)
    starts = range(0, len(files), _PICTURES_A_BATCH)
    # While a bar shows, rich takes over stdout, which here must carry only the events.
    with Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal) as progress:
        for start in progress.track(starts, description="Embedding"):
            pictures = {}
            for file in files[start : start + _PICTURES_A_BATCH]:
                try:
                    pictures[annotation_id(file)] = read_picture(folder / file)
                except UnreadablePictureError as error:
                    console.out(f"skipped {str(file)!r}: {error}", highlight=False)
            if pictures:
                vectors = embedder.embed(list(pictures.values()))
                yield from zip(pictures, vectors.astype(float).round(_DECIMALS).tolist(), strict=True)
