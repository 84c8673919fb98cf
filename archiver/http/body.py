"""Decodes an HTTP payload to its body, and computes the digests of both."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from archiver.http.chunks import Dechunker
from archiver.http.codings import LABELS, Decompressor
from archiver.http.head import ResponseHead

#: A body that expands by more than this ratio, beyond `codings.FREE_BYTES`, is a decompression
#: bomb. Decoding stops there.
MAX_RATIO = 100
_MAX_CODINGS = 3
_BASE32 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".ljust(256)
#: For each halving of 160 bits into groups: the mask of the lower halves, and the upper's shift.
_BASE32_STEPS = [
    (sum((2 ** (5 * n) - 1) << place for place in range(0, 256, 16 * n)), 3 * n)
    for n in (16, 8, 4, 2, 1)
]


class BodyDecoder:
    """Removes chunking and content codings. It never raises, and yields what can be read.

    Consume the result of `feed` or `finish` before the next call.
    """

    def __init__(self, head: ResponseHead) -> None:
        transfer = head.tokens("transfer-encoding")
        self._dechunker = Dechunker() if "chunked" in transfer else None
        labels = [LABELS[t] for t in head.tokens("content-encoding") + transfer if t in LABELS]
        # Only the outer coding gets the ratio, because nested codings would multiply it.
        self._stages = [
            Decompressor(label, ratio=1 if depth else MAX_RATIO)
            for depth, label in enumerate(labels[::-1][:_MAX_CODINGS])
        ]

    def feed(self, data: bytes) -> Iterable[bytes]:
        if self._dechunker:
            data = self._dechunker.feed(data)
        return self._decode_from(0, data)

    def finish(self) -> Iterator[bytes]:
        if self._dechunker:
            yield from self._decode_from(0, self._dechunker.finish())
        for depth, stage in enumerate(self._stages):
            for piece in stage.finish():
                yield from self._decode_from(depth + 1, piece)

    @property
    def is_bomb(self) -> bool:
        """Whether decoding stopped at the bound on growth."""
        return any(stage.is_bomb for stage in self._stages)

    def framing(self, length: int) -> str | None:
        """How a payload of `length` bytes was encoded; None unless it decoded without error."""
        if not all(stage.is_whole for stage in self._stages):
            return None
        codings = ",".join(stage.coding for stage in self._stages) or "identity"
        if self._dechunker is None:
            return f"{codings};{length}"
        if not self._dechunker.is_framed:
            return f"{codings};chunked=plain;{length}"
        return f"{codings};chunked" if self._dechunker.has_last_chunk else None

    def _decode_from(self, depth: int, data: bytes) -> Iterable[bytes]:
        if depth == len(self._stages):
            return (data,) if data else ()
        pieces = self._stages[depth].feed(data)
        return (inner for piece in pieces for inner in self._decode_from(depth + 1, piece))


def decode(head: ResponseHead, payload: Iterable[bytes]) -> Iterator[bytes]:
    """The body, in pieces that are never empty."""
    decoder = BodyDecoder(head)
    for data in payload:
        yield from decoder.feed(data)
    yield from decoder.finish()


@dataclass(frozen=True, slots=True)
class PayloadDigests:
    """A payload's digests, size and framing, named as in `Capture`."""

    digest: str
    sha256: str
    size: int
    #: Two payloads with the same `sha256` and framing are interchangeable in any replay tool. None
    #: unless this is a complete, successful response with a body.
    framing: str | None


class PayloadDigester:
    """Computes `PayloadDigests` from a stream, for both crawled and imported captures."""

    def __init__(self, head: ResponseHead) -> None:
        #: Bytes fed, and bytes decoded, so far.
        self.length = self.size = 0
        self.decoder = BodyDecoder(head)
        self._head = head
        self._sent = hashlib.sha1(usedforsecurity=False)
        self._decoded = hashlib.sha256()

    def feed(self, data: bytes) -> None:
        self.length += len(data)
        self._sent.update(data)
        self._hash_decoded(self.decoder.feed(data))

    def finish(self, *, truncated: bool = False) -> PayloadDigests:
        """`truncated` says whether the record carries WARC-Truncated."""
        self._hash_decoded(self.decoder.finish())
        can_be_original = _can_be_original(self._head, self.size, truncated)
        return PayloadDigests(
            digest=base32(self._sent.digest()),
            sha256=self._decoded.hexdigest(),
            size=self.size,
            framing=self.decoder.framing(self.length) if can_be_original else None,
        )

    def _hash_decoded(self, pieces: Iterable[bytes]) -> None:
        for piece in pieces:
            self.size += len(piece)
            self._decoded.update(piece)


def _can_be_original(head: ResponseHead, size: int, truncated: bool) -> bool:
    return size > 0 and not truncated and head.status == 200 and not head.is_ambiguous


def base32(sha1: bytes) -> str:
    """A SHA-1 in base 32. Quicker than `base64.b32encode`, and called for every capture."""
    number = int.from_bytes(sha1)
    # Spread the bits until each five have a byte to themselves.
    for mask, shift in _BASE32_STEPS:
        lower = number & mask
        number = lower | (number ^ lower) << shift
    return number.to_bytes(32).translate(_BASE32).decode()


def measure(
    head: ResponseHead, payload: Iterable[bytes], *, truncated: bool = False
) -> PayloadDigests:
    digester = PayloadDigester(head)
    for data in payload:
        digester.feed(data)
    return digester.finish(truncated=truncated)


def measure_whole(head: ResponseHead, payload: memoryview, *, truncated: bool) -> PayloadDigests:
    """As `measure`, and quicker for a payload that needs no decoding."""
    if head.get("transfer-encoding") or head.get("content-encoding"):
        return measure(head, [bytes(payload)], truncated=truncated)
    size = len(payload)
    return PayloadDigests(
        base32(hashlib.sha1(payload, usedforsecurity=False).digest()),
        hashlib.sha256(payload).hexdigest(),
        size,
        f"identity;{size}" if _can_be_original(head, size, truncated) else None,
    )
