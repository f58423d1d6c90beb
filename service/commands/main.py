"""The entry point. A command imports what it needs only when it runs, so that the small ones start quickly."""

import os
import sys
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from crowdtally.service.commands import serve, tokens
from crowdtally.service.commands.aggregate import aggregate
from crowdtally.service.commands.backup import backup, checkpoint, restore
from crowdtally.service.commands.demo import demo
from crowdtally.service.commands.doctor import doctor
from crowdtally.service.commands.embed import embed
from crowdtally.service.commands.export import export
from crowdtally.service.commands.identify import identify
from crowdtally.service.commands.transfer import import_file
from crowdtally.service.errors import InputError, ServiceError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (demo, aggregate, identify, embed, serve.serve, serve.api, serve.worker, serve.rematch):
    app.command()(command)
app.command("import")(import_file)
for command in (export, backup, restore, checkpoint, doctor):
    app.command()(command)
app.add_typer(tokens.app, name="token")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"crowdtally {version('crowdtally')}")
        raise typer.Exit


@app.callback()
def _start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Live consensus from votes, and individuals from pairwise reviews."""
    if any(name.startswith("CROWDTALLY_") for name in os.environ):
        from crowdtally.service.config import check_variables

        for name in check_variables(os.environ, set(_variables(context.command))):
            typer.echo(f"crowdtally: {name} is not a setting, and is ignored", err=True)


def _variables(command: Any) -> Iterator[str]:
    yield from (parameter.envvar for parameter in command.params if isinstance(parameter.envvar, str))
    for subcommand in getattr(command, "commands", {}).values():
        yield from _variables(subcommand)


def main() -> None:
    try:
        app(prog_name="crowdtally")
    except (InputError, ServiceError) as error:
        print(f"crowdtally: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
