import gzip
import io
import tracemalloc
import zipfile

import numpy as np
import pytest

from crowdtally.service.errors import InputError
from crowdtally.service.files import limits
from crowdtally.service.files.reading import read as read_path
from tests.service.files.samples import CLEAN, HEADER, VOTES, json_lines, parquet, read, refusal, votes, workbook


def edited_workbook(edit):
    data = io.BytesIO()
    original = io.BytesIO(workbook(Votes=[HEADER, *VOTES]))
    with zipfile.ZipFile(original) as old, zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, edit(old.read(name)) if "sheet1" in name else old.read(name))
    return data.getvalue()


def test_a_gzip_bomb_is_refused_long_before_it_is_unpacked():
    bomb = gzip.compress(b"0" * 2**24) * 1000  # 16 GiB
    tracemalloc.start()
    message = refusal(bomb)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "200 times its size" in message
    assert peak < 3 * limits.EXPANSION_ALLOWANCE


def test_a_workbook_bomb_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE", 2**16)
    assert "200 times its size" in refusal(edited_workbook(lambda xml: xml + b" " * 2**23))


def test_a_workbook_with_a_cell_in_the_far_corner_is_refused():
    far = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    assert "17,179,869,184 cells" in refusal(edited_workbook(lambda xml: xml.replace(b"</sheetData>", far)))


def test_a_workbook_whose_cells_have_no_addresses_is_measured_too():
    wide = b"<row>" + b"<c><v>1</v></c>" * 10_000 + b"</row>" + b"<row><c><v>1</v></c></row>" * 10_000
    assert "cells, and the limit" in refusal(
        edited_workbook(lambda xml: xml.replace(b"</sheetData>", wide + b"</sheetData>"))
    )


def test_a_workbook_that_repeats_a_long_shared_text_is_refused():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'x' * 30_000}</t></si></sst>")
        cells = "".join(f'<row><c r="A{row}" t="s"><v>0</v></c></row>' for row in range(1, 10_000))
        archive.writestr("xl/worksheets/sheet1.xml", f"<sheetData>{cells}</sheetData>")
    assert "200 times its size" in refusal(data.getvalue())


def test_a_far_cell_that_is_only_formatted_does_no_harm():
    far = b'<row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>'
    assert votes(edited_workbook(lambda xml: xml.replace(b"</sheetData>", far))) == VOTES


def test_a_parquet_bomb_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE", 2**16)
    assert "200 times its size" in refusal(parquet(item=np.zeros(10**6, np.int8)))


def test_a_huge_file_is_refused_by_its_size_alone(tmp_path):
    with (path := tmp_path / "sparse.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 4,294,967,296 bytes"):
        read_path(path)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "x," * 100_001 + "\n" + "1," * 100_001, "columns, and the limit is 100,000"),
        (lambda: "item,annotator,label" + ",x" * 50_000 + "\n1" * 10_000, "cells, and the limit"),
        (lambda: json_lines({f"key{at}": 1} for at in range(20_000)), "cells, and the limit"),
        (lambda: 'item,annotator,label\n1,a,"' + "x" * (limits.MAX_CELL_CHARACTERS + 1) + '"', "a cell of more than"),
        (lambda: "[" * 100_000, "nested too deeply"),
    ],
)
def test_a_shape_past_a_limit_is_refused(make, message):
    assert message in refusal(make())


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    assert "rows, and the limit is 3" in refusal(CLEAN)


def test_an_id_that_the_service_would_reject_is_skipped_here_too():
    contents = read(CLEAN + "x" * 1025 + ",a,oak\n")
    assert contents.notes.skipped == {"the item is longer than the limit of 1,024 characters": [6]}
