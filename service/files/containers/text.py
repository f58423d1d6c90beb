"""Text in the encodings that people save it in, as UTF-8."""

import codecs
import re

from crowdtally.service.errors import InputError
from crowdtally.service.files.notes import Notes, shown

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")
_UTF8_LETTER = re.compile(rb"[\xc2-\xc5\xce-\xd1][\x80-\xbf]|[\xe2-\xe9][\x80-\xbf]{2}")
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}")


def as_utf8(data: bytes, encoding: str | None, notes: Notes) -> bytes:
    encoding = encoding or _evident_encoding(data)
    if encoding:
        data = _recode(data, encoding)
    elif len(_CONTROL.findall(data[:4096])) > max(4, min(len(data), 4096) // 20):
        raise InputError("it is not text, xlsx or Parquet")
    elif not data.isascii():
        data = _utf8_or_western(data, notes)
    # Some Windows tools end a text with Ctrl-Z.
    return data.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")


def _evident_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    even, odd = data[0:400:2], data[1:400:2]
    if odd.count(0) > len(odd) / 2 > 4 * even.count(0):
        return "utf-16-le"
    if even.count(0) > len(even) / 2 > 4 * odd.count(0):
        return "utf-16-be"
    return None


def _recode(data: bytes, encoding: str) -> bytes:
    try:
        return data.decode(encoding).encode()
    except LookupError:
        raise InputError(f"--encoding {shown(encoding)} is not known; try utf-8, cp1252 or shift_jis") from None
    except UnicodeError as error:
        where = f"line {_line(data, error.start)}" if isinstance(error, UnicodeDecodeError) else "it"
        raise InputError(f"{where} is not valid {encoding}; name the right one with --encoding") from None


def _utf8_or_western(data: bytes, notes: Notes) -> bytes:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = _line(data, error.start)
    else:
        return data
    if letter := _UTF8_LETTER.search(data):
        raise InputError(
            f"line {line} is not UTF-8, but line {_line(data, letter.start())} seems to be;"
            " save the whole file in one encoding, or name it with --encoding"
        )
    if _NOT_WESTERN.search(data):
        raise InputError(f"line {line} is neither UTF-8 nor Western text; name its encoding with --encoding")
    notes.warn(f"line {line} is not UTF-8, so read the file as Windows-1252; --encoding names another")
    return _recode(data, "cp1252")


def _line(data: bytes, offset: int) -> int:
    return data.count(b"\n", 0, offset) + 1
