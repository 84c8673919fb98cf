"""The first pass over a slice of a file: its documents, and a draft of its captures."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from itertools import takewhile
from pathlib import Path

from archiver.catalog import fetches, indexing
from archiver.errors import ArchiverError, Damaged, Missing, Unavailable
from archiver.extract.extraction import Document, Extractor
from archiver.extract.headers import robots_header
from archiver.http.head import NO_HEAD, ResponseHead
from archiver.model.capture import Capture
from archiver.settings.indexing import IndexSettings
from archiver.storage.responses import ArchivedResponse
from archiver.storage.storage import Storage
from archiver.store import Store, layout
from archiver.store.folder import file_sha256
from archiver.store.replicated import is_gone
from archiver.tables import Table, write_part, writing_part
from archiver.tables.parts import PartWriter
from archiver.tables.rows import Row, capture_row, fetch_row
from pipelines.executor.file_reader import FileReader
from pipelines.indexing.parts import FileSlice, draft_key, part_of
from pipelines.indexing.unreadable import ExtractionFailure

#: The error of a document that is tried again once its file is repaired.
DAMAGED = "its record is damaged or missing"


@dataclass(slots=True)
class ExtractionResult:
    """The outcome of the first pass over one slice."""

    documents: int = 0
    failures: list[ExtractionFailure] = field(default_factory=list)
    is_complete: bool = True


def read_slice(
    storage: Storage, piece: FileSlice, *, settings: IndexSettings, robots_token: str
) -> ExtractionResult:
    """The first slice also writes the file's crawl log."""
    store, file, result = storage.stores.primary, piece.file, ExtractionResult()
    with storage.catalog.read() as connection:
        claimed = indexing.claimed(connection, file.id, piece.start, piece.end)
        if piece.number == 0:
            log = map(fetch_row, fetches.of_file(connection, file.id))
            write_part(store, part_of(Table.FETCHES, file), log)
    with (
        FileReader(storage, file) as reader,
        Extractor(settings, robots_token) as extractor,
        _draft_writer(store, draft_key(file, piece.number)) as draft,
        writing_part(store, part_of(Table.DOCUMENTS, file, piece.number)) as documents,
    ):
        for capture in takewhile(lambda c: c.offset < piece.end, reader.captures(piece.start)):
            try:
                head, document = _read(reader, capture, extractor, capture.offset in claimed)
            except (Damaged, Missing, Unavailable) as error:
                if isinstance(error, Unavailable) and not _is_in_missing_folder(storage, capture):
                    raise
                result.is_complete = False
                head, document = NO_HEAD, Document(mime=capture.mime, error=DAMAGED)
            draft.add(_capture_row(capture, head, robots_token))
            if document and capture.offset in claimed:
                documents.add(_document_row(capture, document))
                result.documents += 1
                if document.error not in (None, DAMAGED):
                    result.failures.append(
                        ExtractionFailure(capture.url, document.mime, document.error)
                    )
    return result


def _is_in_missing_folder(storage: Storage, capture: Capture) -> bool:
    """A folder imported in place may be gone for good, and must not stop all indexing."""
    keys = (place.file for place in (capture.place, capture.original) if place)
    folders = (storage.copies(key)[0].primary for key in keys if key.startswith(layout.IN_PLACE))
    return any(map(is_gone, folders))


def _read(
    reader: FileReader, capture: Capture, extractor: Extractor, is_claimed: bool
) -> tuple[ResponseHead, Document | None]:
    if not is_claimed:
        return reader.head(capture), None
    with reader.open(capture) as response:
        return response.head, _extract(extractor, response, capture.mime)


def _extract(extractor: Extractor, response: ArchivedResponse, mime: str) -> Document:
    try:
        return extractor.read(response.body(), mime, response.head.charset)
    except (ArchiverError, OSError):
        raise
    except Exception as error:
        # One page that breaks a parser must not fail its file in this run and all later ones.
        return Document(mime=mime, error=f"unreadable: {error!r:.200}")


@contextmanager
def _draft_writer(store: Store, key: str) -> Iterator[PartWriter]:
    with tempfile.TemporaryDirectory(prefix="archiver-draft-") as folder:
        path = Path(folder, "draft.parquet")
        with closing(PartWriter(Table.CAPTURES, path)) as writer:
            yield writer
            writer.finish()
        store.put_file(key, path, file_sha256(path))


def _capture_row(capture: Capture, head: ResponseHead, robots_token: str) -> Row:
    row = capture_row(capture, head.get("server"), head.get("last-modified"))
    row["noindex"] = robots_header(head.get_all("x-robots-tag"), robots_token).noindex
    return row


def _document_row(capture: Capture, document: Document) -> Row:
    name = f"{capture.sha256} {capture.mime}".encode(errors="replace")
    row: Row = {
        "document": hashlib.blake2b(name, digest_size=16).hexdigest(),
        "content_sha256": capture.sha256,
        "content_mime_type": capture.mime,
        "content_mime_detected": document.mime,
        "charset_declared": document.declared_charset,
        "content_charset": document.charset,
        "language": document.language,
        "language_declared": document.declared_language,
        "noindex": document.robots.noindex,
        "nofollow": document.robots.nofollow,
        "base": document.base,
        "links": [*document.links, *document.media],
        "error": document.error,
        "url": capture.url,
        "warc_filename": capture.file,
        "warc_record_offset": capture.offset,
    }
    if text_fields := document.prose:
        row |= {
            "title": text_fields.title,
            "headings": text_fields.headings,
            "meta": text_fields.meta,
        }
        row |= {"text": text_fields.body, "menus": text_fields.secondary}
        row["text_size"] = len(
            f"{text_fields.body} {text_fields.menus}".strip().encode(errors="replace")
        )
    return row | asdict(document.quality) if document.quality else row
