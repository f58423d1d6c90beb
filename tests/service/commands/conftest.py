"""Running a crowdtally command in this process, through its real entry point."""

import csv
import io
import sys
from typing import NamedTuple

import pytest

from crowdtally.service.commands.main import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.code == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out, newline="")))

    @property
    def labels(self):
        return {row["item"]: row["label"] for row in self.rows}


@pytest.fixture
def crowdtally(monkeypatch, capsys, tmp_path):
    """Run a command in an empty folder. A keyword writes a file of that name, or is standard input."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=b"", **files):
        for name, text in files.items():
            (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        monkeypatch.setattr(sys, "argv", ["crowdtally", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as ending:
            main()
        return Outcome(ending.value.code, *capsys.readouterr())

    return run
