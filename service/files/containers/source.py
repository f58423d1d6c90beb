"""A file's bytes: from a path or from standard input, unpacked if they are gzipped."""

import gzip
import io
import sys
import zlib
from pathlib import Path
from typing import BinaryIO

from crowdtally.service.errors import InputError
from crowdtally.service.files.limits import check_expansion, check_size

STANDARD_INPUT = "-"
BLOCK = 4 * 2**20

_GZIP = b"\x1f\x8b"
_UNREAD_KINDS = {
    b"BZh91AY": "it is packed with bzip2; unpack it, or pipe it in: bzcat FILE | crowdtally ... -",
    b"\xfd7zXZ\0": "it is packed with xz; unpack it, or pipe it in: xzcat FILE | crowdtally ... -",
    b"\x28\xb5\x2f\xfd": "it is packed with zstd; unpack it, or pipe it in: zstdcat FILE | crowdtally ... -",
    b"\xd0\xcf\x11\xe0": "it is an old .xls workbook, or has a password; save it as .xlsx or CSV",
    b"SQLite format 3\0": "it is a SQLite database; export it: sqlite3 -csv -header FILE 'select * from reviews'",
    b"\x93NUMPY": "it is a NumPy array; give the annotations' table as the file, and this as --embeddings",
    b"%PDF-": "it is a PDF; export the table as CSV",
    _GZIP: "it is gzipped twice; unpack it once",
}


def source_name(path: str | Path) -> str:
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


def load(path: str | Path) -> bytes:
    try:
        if str(path) == STANDARD_INPUT:
            return _read(sys.stdin.buffer)
        check_size(Path(path).stat().st_size)
        if Path(path).is_file():
            return Path(path).read_bytes()
        with Path(path).open("rb") as file:
            return _read(file)
    except FileNotFoundError:
        raise InputError("there is no such file") from None
    except IsADirectoryError:
        raise InputError("it is a folder; name a file in it") from None
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None


def unpack(data: bytes) -> bytes:
    """Undo gzip, and refuse the kinds of file that no reader here takes."""
    if data.startswith(_GZIP):
        packed, unpacked = io.BytesIO(data), io.BytesIO()
        try:
            with gzip.GzipFile(fileobj=packed) as file:
                while block := file.read(BLOCK):
                    unpacked.write(block)
                    check_expansion(packed.tell(), unpacked.tell())
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"its gzip data is damaged or cut short: {error}") from None
        data = unpacked.getvalue()
    for magic, message in _UNREAD_KINDS.items():
        if data.startswith(magic):
            raise InputError(message)
    if data[257:263] in (b"ustar\0", b"ustar "):
        raise InputError("it is a tar archive; unpack it, and name a file in it")
    return data


def _read(file: BinaryIO) -> bytes:
    data = io.BytesIO()
    while block := file.read(BLOCK):
        data.write(block)
        check_size(data.tell())
    return data.getvalue()
