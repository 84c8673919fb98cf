"""Opens a user's list of addresses: a seed list, a category table or a list of URLs."""

import gzip
import io
import logging
import re
import zlib
from collections.abc import Iterator
from functools import cache
from typing import IO

from archiver.errors import ArchiverError, UsageError
from archiver.model.userinfo import mask_passwords
from archiver.userfiles.text import TextFile

#: After decompression. The names of 20 million domains fit.
MAX_LIST_BYTES = 500_000_000

_NOT_TEXT = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "a spreadsheet or a zip file",
    (b"%PDF-",): "a PDF",
    (b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"): "compressed, but not with gzip",
}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_HOST = re.compile(r"[\s\"'“”‘’<]*(?:\w+://)?(?:[^/@]*@)?([^\s/:?#]+\.([^\W\d_]+))\.?(?![^\W_])")
#: The languages that are written in Windows-1252.
_WESTERN = frozenset(
    "af ca da de en es et eu fi fo fr ga gl id is it lb ms nb nl nn no pt rm sq sv sw".split()  # noqa: SIM905
)
#: Country codes that are sold as generic TLDs, and so say nothing of a site's language.
_GENERIC = ("me", "ly")

log = logging.getLogger(__name__)


class ListFile:
    """A decompressed and decoded list, with a check that its encoding was read correctly."""

    def __init__(self, name: str, raw: bytes) -> None:
        self.name = name
        raw = _decompress(name, raw)
        kind = next((kind for magic, kind in _NOT_TEXT.items() if raw.startswith(magic)), None)
        self._file = TextFile.decode(name, b"" if kind else raw)
        self._has_warned = False
        self.text = self._file.text.rstrip("\0")
        if kind or _CONTROL.search(self.text, 0, 1000):
            raise UsageError(f"{name} is {kind or 'not text'}. Save it as CSV or plain text.")

    def check_encoding(self, line: int, address: str, label: str = "") -> None:
        """Refuse the list if an address that is used, or its label, was in another code page."""
        if self._file.is_unicode or (words := f"{address} {label}".strip()).isascii():
            return
        self._file.check_words(line, words)
        if (host := _HOST.match(address)) and not _may_be_western(host[1], host[2].lower()):
            raise self._file.wrong_encoding(line)
        if not self._has_warned:
            self._has_warned = True
            log.warning(
                "%s is not UTF-8, so its encoding is taken to be Windows-1252. Line %d reads "
                "%.100r. If that is wrong, save the file as UTF-8.",
                *(self._file.name, line, mask_passwords(words)),
            )


def _may_be_western(host: str, tld: str) -> bool:
    has_symbols = not all(letter.isascii() or letter.isalpha() or letter == "·" for letter in host)
    return tld.isascii() and not has_symbols and _is_western_tld(tld)


@cache
def _is_western_tld(tld: str) -> bool:
    from babel.languages import get_official_languages

    languages = get_official_languages(tld.upper(), de_facto=True)
    return not languages or tld in _GENERIC or not _WESTERN.isdisjoint(languages)


def read_limited(file: IO[bytes] | gzip.GzipFile) -> bytes:
    """All of a file, or just enough to show that it is over the limit."""

    def chunks() -> Iterator[bytes]:
        left = MAX_LIST_BYTES
        while left >= 0 and (chunk := file.read(2**20)):
            left -= len(chunk)
            yield chunk

    return b"".join(chunks())


def _decompress(name: str, raw: bytes) -> bytes:
    if raw.startswith(b"\x1f\x8b"):
        try:
            raw = read_limited(gzip.GzipFile(fileobj=io.BytesIO(raw)))
        except (OSError, EOFError, zlib.error) as error:
            raise ArchiverError(
                f"{name} is a damaged gzip file ({error}). Copy it again."
            ) from None
    if len(raw) > MAX_LIST_BYTES:
        raise UsageError(
            f"{name} holds over {MAX_LIST_BYTES:,} bytes. Split it into several lists."
        )
    return raw
