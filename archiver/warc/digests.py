"""The digests that records declare, in all the ways that tools have spelled them."""

import base64
import hashlib
import re
from collections.abc import Iterable

from archiver.http.body import BodyDecoder
from archiver.http.chunks import Dechunker
from archiver.http.head import ResponseHead
from archiver.warc.header import RecordHeader

_SIZES = {"md5": 16, "sha1": 20, "sha224": 28, "sha256": 32, "sha384": 48, "sha512": 64}
_PARTIAL = {"warc-truncated", "warc-segment-number"}
_USUAL = re.compile(r"sha1:[A-Z2-7]{32}")


def canonical(declared: str | None) -> str | None:
    """`sha1:` and base 32, or another algorithm and hex. None if it is not a digest we know."""
    if not declared or _USUAL.fullmatch(declared):
        return declared or None
    label, _, value = declared.rpartition(":")
    algorithm = label.strip().lower().replace("-", "").replace("_", "") or "sha1"
    size = _SIZES.get(algorithm)
    raw = _unspell(value.strip().rstrip("="), size) if size else None
    return _spell(algorithm, raw) if raw and len(raw) == size else None


def _unspell(value: str, size: int) -> bytes | None:
    try:
        if len(value) == 2 * size:
            return bytes.fromhex(value)
        if len(value) == -(-size * 8 // 5):
            return base64.b32decode(value.upper() + "=" * (-len(value) % 8))
        return base64.urlsafe_b64decode(value + "==")
    except ValueError:
        return None


def _spell(algorithm: str, raw: bytes) -> str:
    return f"{algorithm}:{base64.b32encode(raw).decode() if algorithm == 'sha1' else raw.hex()}"


class _DigestCheck:
    """Follows some bytes towards a declared digest."""

    def __init__(self, declared: str) -> None:
        self._declared = declared
        self._hash = hashlib.new(declared.partition(":")[0], usedforsecurity=False)

    def feed(self, pieces: Iterable[bytes]) -> None:
        for piece in pieces:
            self._hash.update(piece)

    def agrees(self) -> bool:
        return _spell(self._hash.name, self._hash.digest()) == self._declared


def block_agrees(header: RecordHeader, block: Iterable[bytes]) -> bool | None:
    """Whether a block has its declared digest; None if there is no telling."""
    if not (declared := canonical(header.fields.get("warc-block-digest"))):
        return None
    tally = _DigestCheck(declared)
    tally.feed(block)
    # Some tools give a revisit the digest of the full block that it stands for.
    return tally.agrees() or (None if header.type == "revisit" else False)


def payload_agrees(
    header: RecordHeader, head: ResponseHead, payload: Iterable[bytes]
) -> bool | None:
    """Whether a payload has its declared digest; None if it declares none.

    Tools differ on what a payload is, so it counts as sent, without its chunking, or decoded.
    """
    declared = canonical(header.fields.get("warc-payload-digest"))
    # That of a truncated record may be of the whole payload, and a revisit's is its original's.
    if (
        not declared
        or header.type not in ("response", "resource")
        or _PARTIAL & header.fields.keys()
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
    return sent.agrees() or dechunked.agrees() or decoded.agrees()
