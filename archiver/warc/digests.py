"""Parses and checks the digests that records declare, in the encodings that tools use."""

import base64
import hashlib
import re
from collections.abc import Iterable

from archiver.http.body import BodyDecoder
from archiver.http.chunks import Dechunker
from archiver.http.head import ResponseHead
from archiver.warc.header import RecordHeader

_SIZES = {"md5": 16, "sha1": 20, "sha224": 28, "sha256": 32, "sha384": 48, "sha512": 64}
_PARTIAL_FIELDS = {"warc-truncated", "warc-segment-number"}
_CANONICAL_SHA1 = re.compile(r"sha1:[A-Z2-7]{32}")


def canonical(declared: str | None) -> str | None:
    """`sha1:` and base 32, or another algorithm and hex. None if it is not a digest we know."""
    if not declared or _CANONICAL_SHA1.fullmatch(declared):
        return declared or None
    label, _, value = declared.rpartition(":")
    algorithm = label.strip().lower().replace("-", "").replace("_", "") or "sha1"
    size = _SIZES.get(algorithm)
    raw = _decode(value.strip().rstrip("="), size) if size else None
    return _encode(algorithm, raw) if raw and len(raw) == size else None


def _decode(value: str, size: int) -> bytes | None:
    try:
        if len(value) == 2 * size:
            return bytes.fromhex(value)
        if len(value) == -(-size * 8 // 5):
            return base64.b32decode(value.upper() + "=" * (-len(value) % 8))
        return base64.urlsafe_b64decode(value + "==")
    except ValueError:
        return None


def _encode(algorithm: str, raw: bytes) -> str:
    return f"{algorithm}:{base64.b32encode(raw).decode() if algorithm == 'sha1' else raw.hex()}"


class _DigestCheck:
    """Hashes bytes and compares the result with a declared digest."""

    def __init__(self, declared: str) -> None:
        self._declared = declared
        self._hash = hashlib.new(declared.partition(":")[0], usedforsecurity=False)

    def feed(self, pieces: Iterable[bytes]) -> None:
        for piece in pieces:
            self._hash.update(piece)

    def matches(self) -> bool:
        return _encode(self._hash.name, self._hash.digest()) == self._declared


def block_agrees(header: RecordHeader, block: Iterable[bytes]) -> bool | None:
    """Whether a block matches its declared digest; None if that cannot be checked."""
    if not (declared := canonical(header.fields.get("warc-block-digest"))):
        return None
    check = _DigestCheck(declared)
    check.feed(block)
    # Some tools give a revisit the block digest of its original.
    return check.matches() or (None if header.type == "revisit" else False)


def payload_agrees(
    header: RecordHeader, head: ResponseHead, payload: Iterable[bytes]
) -> bool | None:
    """Whether a payload matches its declared digest; None if that cannot be checked.

    Tools differ on what they digest, so the payload may match as sent, dechunked, or decoded.
    """
    declared = canonical(header.fields.get("warc-payload-digest"))
    # A truncated record may declare the whole payload's digest, and a revisit its original's.
    if (
        not declared
        or header.type not in ("response", "resource")
        or _PARTIAL_FIELDS & header.fields.keys()
    ):
        return None
    sent, dechunked, decoded = (_DigestCheck(declared) for _ in range(3))
    dechunker, decoder = Dechunker(), BodyDecoder(head)
    for data in payload:
        sent.feed([data])
        dechunked.feed([dechunker.feed(data)])
        decoded.feed(decoder.feed(data))
    dechunked.feed([dechunker.finish()])
    decoded.feed(decoder.finish())
    return sent.matches() or dechunked.matches() or decoded.matches()
