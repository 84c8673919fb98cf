"""Taking an erasure's records out of the stored files. The caller holds the rewrite lock."""

from collections.abc import Callable, Collection

import sqlalchemy as sa

from archiver.catalog import rewrites
from archiver.catalog.erasure_rows import ErasureRows
from archiver.catalog.files import CatalogFile
from archiver.errors import Damaged, Missing
from archiver.model.capture import Capture
from archiver.model.crawl_log import LogEntry
from archiver.model.erasure import ErasedUrls, Erasure
from archiver.storage.responses import open_response
from archiver.storage.storage import Storage
from archiver.store import layout
from archiver.urls import surt_key
from archiver.warc.writer import timestamp_at
from pipelines.indexing.stage import Progress
from pipelines.rewriting import replacing
from pipelines.rewriting.edits import FileEdits
from pipelines.rewriting.open_files import OpenFiles
from pipelines.rewriting.originals import SharedPayloads
from pipelines.rewriting.replacing import ErasedRecords
from pipelines.rewriting.selection import drop_records


class RecordEraser:
    """Rewrites files until none holds a selected record. Each step starts from the catalog."""

    def __init__(self, storage: Storage, erasure: Erasure, open_files: OpenFiles) -> None:
        self._storage, self._catalog = storage, storage.catalog
        self._erasure, self._open_files = erasure, open_files
        self._rows, self._urls = ErasureRows(erasure), ErasedUrls([erasure])
        self._payloads = SharedPayloads(storage, self._rows.stays)
        #: By file id, why it could not be rewritten.
        self.problems: dict[int, str] = {}
        #: Sentences on what stays in files that were rewritten.
        self.unreached: list[str] = []

    def run(self, progress: Progress) -> None:
        if self._erasure.url:
            # First, since only the captures lead to these files.
            with self._catalog.read() as connection:
                others = self._rows.files_without_captures(connection, self._file_ids())
            for file_id in others:
                self._erase_from(file_id)
        while file_ids := self._file_ids():
            rewrites.hold(self._catalog, file_ids)
            # Newest first, so that revisits go before their originals.
            for done, file_id in enumerate(reversed(file_ids), 1):
                self._erase_from(file_id)
                progress("Erasing from files", done, len(file_ids))

    def _file_ids(self) -> list[int]:
        with self._catalog.read() as connection:
            return [each for each in self._rows.file_ids(connection) if each not in self.problems]

    def _erase_from(self, file_id: int) -> None:
        try:
            self._open_files.once_stored(file_id)
            while dependents := self._dependents(file_id):
                if file := self._open_files.once_stored(min(dependents)):
                    self._rewrite(file)
            if file := self._open_files.once_stored(file_id):
                self._rewrite(file)
        except (Damaged, Missing) as error:
            self.problems[file_id] = str(error)

    def _dependents(self, file_id: int) -> set[int]:
        with self._catalog.read() as connection:
            return self._rows.dependent_files(connection, file_id) - {file_id}

    def _rewrite(self, file: CatalogFile) -> None:
        """Free its revisits from selected records. Drop its own, unless another file needs one."""

        def is_needed(connection: sa.Connection) -> bool:
            return bool(self._rows.dependent_files(connection, file.id) - {file.id})

        with self._catalog.read() as connection:
            may_drop = not is_needed(connection)
            selected = self._rows.of_file(connection, file.id) if may_drop else []
            revisits = self._rows.dependents_in(connection, file.id)
        erased = ErasedRecords(self._erasure.id, selected, self._is_logged(selected), is_needed)
        if self._erasure.is_whole_crawl and file.crawl_uid in self._erasure.crawl_uids:
            replacing.replace(self._storage, file, None, erased)
        elif not layout.is_original(file.key):
            with replacing.editing(self._storage, file) as edits:
                self._payloads.start_file()
                for revisit in revisits:
                    self._free(revisit, edits)
                is_empty = may_drop and self._drop(file, selected, edits)
                if edits.count:
                    has_dropped = edits.count > len(edits.rewritten)
                    kept = None if is_empty else edits
                    replacing.replace(self._storage, file, kept, erased if has_dropped else None)

    def _free(self, revisit: Capture, edits: FileEdits) -> None:
        """Refer it to a record that stays, or else give it the payload."""
        with open_response(self._storage, revisit) as response:
            if original := self._payloads.original_for(revisit, response.head):
                edits.make_revisit(revisit, response, original)
            else:
                self._payloads.offer(edits.make_full(revisit, response), response.head)

    def _drop(self, file: CatalogFile, selected: Collection[Capture], edits: FileEdits) -> bool:
        """Returns whether nothing of the file is left to keep."""
        is_in_crawl = not self._erasure.crawl_uids or file.crawl_uid in self._erasure.crawl_uids
        if not is_in_crawl:
            return False
        erased = {c.offset for c in selected}
        erased |= {c.request_record[0] for c in selected if c.request_record}
        with self._catalog.read() as connection:
            rows = rewrites.rows_of(connection, file.id)
            places = (row[name] for row in rows for name in ("offset", "request_offset"))
            kept = set(places) - erased - {None}
        left = drop_records(edits, erased, kept, self._urls.covers)
        for capture in selected:
            # The reader of an earlier release may have found a record where today's finds none.
            if not edits.is_changed(capture.offset):
                edits.drop(capture.offset, capture.length)
        if left.has_damage and edits.count:
            self.unreached.append(
                f"{file.key} had bytes that cannot be read as records. They were kept."
            )
        # A crawl's file stays for the sake of its log.
        return not (left.has_records or left.has_damage) and file.source is not None

    def _is_logged(self, selected: Collection[Capture]) -> Callable[[LogEntry], bool]:
        fetched = {(capture.urlkey, capture.timestamp) for capture in selected}

        def is_logged(entry: LogEntry) -> bool:
            fetch = surt_key(entry.url), timestamp_at(entry.time // 1000)
            return fetch in fetched or self._urls.covers(*fetch)

        return is_logged
