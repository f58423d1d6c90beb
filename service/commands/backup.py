"""`crowdtally backup` and `restore`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdtally.service.commands import service_options as options
from crowdtally.service.errors import ServiceError

if TYPE_CHECKING:
    from crowdtally.service.backends import Backends
    from crowdtally.service.log.interface import Partition

_PATIENCE_SECONDS = 5


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write it.")],
    project: Annotated[str, typer.Option(envvar="CROWDTALLY_PROJECT", metavar="NAME", help="The project.")],
    data: options.Data = None,
    kafka: options.Kafka = None,
    redis: options.Redis = None,
    prefix: options.Prefix = None,
    config: options.ConfigFile = None,
) -> None:
    """Save a project, both halves, in one file. The service may be running."""
    from crowdtally.service.backends import beside_service
    from crowdtally.service.backup import write_backup
    from crowdtally.service.config import load_existing
    from crowdtally.service.files.output import check_writable, replacing

    settings = load_existing(config, data=data, kafka=kafka, redis=redis, prefix=prefix)
    check_writable(file, ())
    with replacing(file) as stream:
        beside_service(settings, lambda backends: write_backup(backends, project, stream))
    typer.echo(f"Saved {project} in {file}.", err=True)


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="From `crowdtally backup`.")],
    project: Annotated[
        str | None, typer.Option(envvar="CROWDTALLY_PROJECT", metavar="NAME", help="Another name for the project.")
    ] = None,
    data: options.Data = None,
    kafka: options.Kafka = None,
    redis: options.Redis = None,
    prefix: options.Prefix = None,
    config: options.ConfigFile = None,
) -> None:
    """Put a backup into a deployment that does not have the project. The service may be running."""
    from crowdtally.service.backends import beside_service
    from crowdtally.service.backup import restore_backup
    from crowdtally.service.config import load_config

    async def job(backends: "Backends") -> str:
        name, positions = await restore_backup(backends, file, project)
        if _applied(backends, name, positions):
            return f"Restored {name}."
        return f"{name} is in the log, and appears once `crowdtally serve` or a worker has applied it."

    settings = load_config(config, data=data, kafka=kafka, redis=redis, prefix=prefix)
    typer.echo(beside_service(settings, job), err=True)


def _applied(backends: "Backends", project: str, ends: dict["Partition", int]) -> bool:
    """Wait as long as a worker is making progress."""
    from crowdtally.service.halves import HALVES
    from crowdtally.service.processing.machine import STATUS

    store, reached, moved = backends.store, None, time.monotonic()
    while time.monotonic() - moved < _PATIENCE_SECONDS:
        if (positions := store.positions(list(ends))) != reached:
            reached, moved = positions, time.monotonic()
        if all(position >= end for position, end in zip(positions, ends.values(), strict=True)):
            refusals = [row for half in HALVES for _, row in store.scan(project, half.rejected) if b"backup" in row]
            if refusals or not store.size(project, STATUS):
                raise ServiceError(f"the worker refused the backup: {b' '.join(refusals[:1]).decode()}")
            return True
        time.sleep(0.05)
    return False
