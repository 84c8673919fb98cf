"""Amounts of data in user input."""

import re

from archiver.errors import UsageError

_SIZE = re.compile(r"\s*(\d{1,18}(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*", re.I | re.ASCII)


def parse_size(text: str) -> int:
    """The bytes in `2000000`, `500MB` or `2 GiB`."""
    if found := _SIZE.fullmatch(text):
        power = " kmgt".index((found[2] or " ").lower())
        if size := int(float(found[1]) * (1024 if found[3] else 1000) ** power):
            return size
    raise UsageError(f"{text!r} is not a size. Write 2000000, 500MB, 20GB or 2TB.")
