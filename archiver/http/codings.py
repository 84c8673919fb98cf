"""Decodes the content codings gzip, deflate, br and zstd, in pieces of bounded size."""

import re
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import zlib as zlib_ng
else:
    from zlib_ng import zlib_ng

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def _real_brotli() -> Any:
    """Load the real brotli extension from its file.

    pywb installs brotlipy, which cannot limit its output. It hides the module `brotli` and, once
    imported, `_brotli` too.
    """
    spec = PathFinder.find_spec("_brotli")
    if spec is None or spec.loader is None:
        raise ImportError("The package brotli is not installed.")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


brotli = _real_brotli()

LABELS = {"gzip": "gzip", "x-gzip": "gzip", "deflate": "deflate", "br": "br", "zstd": "zstd"}
#: Any coded body may grow to this size. Past it, growth is bounded by a ratio.
FREE_BYTES = 128 * 2**20

_BLOCK = 16 * 1024
_PIECE = 256 * 1024
_GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_NOT_TEXT = re.compile(rb"[\x00-\x08]")
_ERRORS = (zlib_ng.error, brotli.error, zstd.ZstdError)


class _Codec(Protocol):
    name: str
    is_complete: bool

    def expand(self, block: bytes) -> Iterator[bytes]: ...


class _Plain:
    name = "plain"
    is_complete = True

    def expand(self, block: bytes) -> Iterator[bytes]:
        yield block


class _Zlib:
    def __init__(self, name: str, window: int) -> None:
        self.name, self._window = name, window
        self.is_complete = False
        self._stream = zlib_ng.decompressobj(window)

    def expand(self, block: bytes) -> Iterator[bytes]:
        while True:
            if self._stream.eof:
                # Another gzip member continues the body. Anything else here is padding.
                if not block.startswith(_GZIP_MAGIC[:1]):
                    return
                self._stream = zlib_ng.decompressobj(self._window)
            before = self._stream.copy()
            try:
                piece = self._stream.decompress(block, _PIECE)
            except zlib_ng.error:
                # An error discards the call's output, but a browser shows a page whose checksum is
                # wrong. So repeat the call byte by byte, up to the error.
                self.is_complete = False
                yield before.decompress(b"")
                yield from (before.decompress(bytes([byte])) for byte in block)
                raise
            self.is_complete = self._stream.eof
            yield piece
            block = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
            if not block and len(piece) < _PIECE:
                return


class _Brotli:
    name = "br"

    def __init__(self) -> None:
        self.is_complete = False
        self._stream = brotli.Decompressor()

    def expand(self, block: bytes) -> Iterator[bytes]:
        while not self.is_complete:
            piece = self._stream.process(block, output_buffer_limit=_PIECE)
            self.is_complete, block = self._stream.is_finished(), b""
            if not piece and self._stream.can_accept_more_data():
                return
            yield piece


class _Zstd:
    name = "zstd"

    def __init__(self) -> None:
        self.is_complete = False
        self._stream = zstd.ZstdDecompressor()

    def expand(self, block: bytes) -> Iterator[bytes]:
        while block or not (self._stream.eof or self._stream.needs_input):
            if self._stream.eof:
                self._stream, self.is_complete = zstd.ZstdDecompressor(), False
            yield self._stream.decompress(block, _PIECE)
            self.is_complete = self._stream.eof
            block = self._stream.unused_data if self._stream.eof else b""


def _choose_codec(label: str, start: bytes) -> _Codec:
    """Labels are often wrong, so the label is used only if there is no magic number."""
    if start.startswith(_GZIP_MAGIC):
        return _Zlib("gzip", 31)
    if start.startswith(_ZSTD_MAGIC):
        return _Zstd()
    if label == "br":
        return _Brotli() if _can_read(_Brotli(), start) else _Plain()
    if _can_read(_Zlib("deflate", 15), start):
        return _Zlib("deflate", 15)
    if label == "deflate" and _can_read(_Zlib("raw-deflate", -15), start):
        return _Zlib("raw-deflate", -15)
    return _Plain()


def _can_read(codec: _Codec, start: bytes) -> bool:
    produced = 0
    try:
        for piece in codec.expand(start):
            if (produced := produced + len(piece)) >= _PIECE:
                return True
    except _ERRORS:
        return False
    # Plain text can look like a truncated or very short stream, but then it does not expand.
    is_stream = codec.is_complete or bool(_NOT_TEXT.search(start))
    return produced > len(start) or (is_stream and produced + 32 > len(start) * 0.9)


class Decompressor:
    """Decodes one content coding.

    It works on fixed blocks, so the result does not depend on how the input is split, even for a
    damaged stream or a decompression bomb.
    """

    def __init__(self, label: str, ratio: int) -> None:
        self.is_bomb = False
        self._is_damaged = False
        self._label, self._ratio = label, ratio
        self._bytes_allowed = FREE_BYTES
        self._codec: _Codec | None = None
        self._pending = b""

    @property
    def coding(self) -> str:
        """The label, followed by the actual coding if that differs."""
        found = self._codec.name if self._codec else self._label
        return found if found == self._label else f"{self._label}={found}"

    @property
    def is_whole(self) -> bool:
        return bool(self._codec and self._codec.is_complete) and not self._has_stopped

    @property
    def _has_stopped(self) -> bool:
        return self.is_bomb or self._is_damaged

    def feed(self, data: bytes) -> Iterator[bytes]:
        data = self._pending + data
        end = len(data) - len(data) % _BLOCK
        self._pending = data[end:]
        for start in range(0, end, _BLOCK):
            yield from self._expand(data[start : start + _BLOCK])

    def finish(self) -> Iterator[bytes]:
        if self._pending:
            yield from self._expand(self._pending)

    def _expand(self, block: bytes) -> Iterator[bytes]:
        if self._has_stopped:
            return
        self._codec = self._codec or _choose_codec(self._label, block)
        self._bytes_allowed += self._ratio * len(block)
        try:
            for piece in self._codec.expand(block):
                if len(piece) > self._bytes_allowed:
                    self.is_bomb = True
                    return
                self._bytes_allowed -= len(piece)
                if piece:
                    yield piece
        except _ERRORS:
            self._is_damaged = True
