"""What the commands on files say on stderr while they work."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

LONG_FILE_ROWS = 100_000


def tell(messages: Iterable[str], prefix: str = "warning: ") -> None:
    for message in messages:
        print(prefix + message, file=sys.stderr)


@contextmanager
def progress_bar(
    action: str, total: int, wanted: bool | None, *, long: int = LONG_FILE_ROWS
) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar by so many rows."""
    if not (total >= long and sys.stderr.isatty() if wanted is None else wanted):
        yield lambda _: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        *progress.Progress.get_default_columns()[:3],
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(action, total=total)
        yield lambda rows: bar.advance(task, rows)
