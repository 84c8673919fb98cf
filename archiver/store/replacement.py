"""The marker that takes a stored file out of the archive, and the key of the file in its place."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from archiver.errors import Damaged
from archiver.store import layout
from archiver.store.manifest import Manifest

_NAME = re.compile(r"(.*?)(?:-r[0-9a-f]{8})?((?:\.w?arc)?(?:\.gz)?)", re.S)


@dataclass(frozen=True, slots=True, kw_only=True)
class Replacement:
    """Says that a file was rewritten or removed. Writing it is what makes that so."""

    manifest: Manifest
    #: The key of the new file; None if nothing of the old one was kept.
    by: str | None = None
    #: The id of the erasure that took records out of it.
    erasure: str | None = None
    #: The `capture_number` of each capture, and of each rendered text or screenshot, that went.
    captures: Sequence[int] = ()
    renderings: Sequence[int] = ()

    @property
    def key(self) -> str:
        return self.manifest.file + layout.REPLACED_SUFFIX


def encode(replacement: Replacement) -> bytes:
    return json.dumps(dataclasses.asdict(replacement)).encode() + b"\n"


def decode(key: str, data: bytes) -> Replacement:
    try:
        values = json.loads(data)
        replacement = Replacement(**values | {"manifest": Manifest(**values["manifest"])})
    except (ValueError, KeyError, TypeError):
        raise Damaged(f"{key} cannot be read.") from None
    if replacement.key != key:
        raise Damaged(f"{key} is the marker of another file.")
    return replacement


def next_key(key: str) -> str:
    """The key of a file's rewritten copy. It is fixed, so what a killed run left can be found."""
    parts = _NAME.fullmatch(key)
    assert parts
    stem = parts[1].replace(layout.IN_PLACE, layout.IMPORTED, 1)
    return f"{stem}-r{hashlib.sha256(key.encode()).hexdigest()[:8]}{parts[2]}"
