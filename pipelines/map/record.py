"""The object that `map` passes to a researcher's function. Its attributes are public."""

from functools import cached_property
from typing import Any

from archiver.extract.charset import UTF8
from archiver.extract.extraction import Document, Extractor
from archiver.extract.links import Link, resolve
from archiver.http.head import ResponseHead
from archiver.model.capture import Capture
from archiver.urls import site
from pipelines.executor.file_reader import FileReader


class MapRecord:
    """A capture's own fields (`url`, `timestamp`, `status`, `mime`…), and its content.

    The store is read, and the body parsed, only when an attribute needs it.
    """

    def __init__(self, capture: Capture, reader: FileReader, extractor: Extractor) -> None:
        self.capture = capture
        self._reader, self._extractor = reader, extractor

    def __getattr__(self, name: str) -> Any:
        return getattr(self.capture, name)

    @property
    def site(self) -> str:
        return site(self.capture.url)

    @cached_property
    def head(self) -> ResponseHead:
        return self._reader.head(self.capture)

    @property
    def headers(self) -> dict[str, str]:
        """Keyed by lower-case name. A repeated header gives its first value."""
        return {name.lower(): value for name, value in reversed(self.head.headers)}

    @cached_property
    def body(self) -> bytes:
        """The decoded body. A revisit gives its original's."""
        with self._reader.open(self.capture) as response:
            return b"".join(response.body())

    @cached_property
    def document(self) -> Document:
        with self._reader.open(self.capture) as response:
            return self._extractor.read(response.body(), self.capture.mime, response.head.charset)

    @property
    def title(self) -> str:
        return self.document.prose.title if self.document.prose else ""

    @property
    def text(self) -> str:
        """The visible text, without menus. Empty for a type that has no text."""
        return self.document.prose.body if self.document.prose else ""

    @property
    def language(self) -> str | None:
        return self.document.language

    @property
    def links(self) -> list[Link]:
        document = self.document
        charset = document.declared_charset or document.charset or UTF8
        return resolve(document.links, self.capture.url, document.base, charset)
