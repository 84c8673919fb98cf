"""The rows that an erasure selects, and the revisits that stay and depend on them."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from archiver.catalog.files import FileState
from archiver.catalog.lookup import CAPTURES, IS_RENDERING, RECORDS, to_capture
from archiver.catalog.schema import captures, crawls, files, references
from archiver.catalog.totals import file_totals
from archiver.model.capture import Capture
from archiver.model.dates import to_datetime, to_timestamp
from archiver.model.erasure import Erasure
from archiver.model.renderings import MAX_DELAY

_c, _r = captures.c, references.c
_other = captures.alias("other")
_o = _other.c


class ErasureRows:
    """Queries for one erasure. Each reads only the rows of its URLs or of its crawl."""

    def __init__(self, erasure: Erasure) -> None:
        self._erasure = erasure
        self._selected, self._other_is_selected = self._selects(captures), self._selects(_other)

    def file_ids(self, connection: sa.Connection) -> list[int]:
        """The files that hold a selected record, stored or still open, oldest first."""
        if self._erasure.is_whole_crawl:
            is_present = files.c.state.in_((FileState.STORED, FileState.OPEN))
            query = self._crawl_files().where(is_present)
        else:
            query = sa.select(_c.file_id).where(self._selected).distinct()
        return sorted(connection.scalars(query))

    def files_without_captures(self, connection: sa.Connection, near: Collection[int]) -> list[int]:
        """Those imported into the same crawls. Some tools keep thumbnails in files of their own."""
        crawl_of = sa.select(files.c.crawl_id).where(files.c.id == sa.bindparam("id"))
        crawl_ids = {connection.scalar(crawl_of, {"id": file_id}) for file_id in near}
        totals = file_totals.c
        query = sa.select(files.c.id).join(file_totals, totals.file_id == files.c.id)
        query = query.where(files.c.crawl_id.in_(crawl_ids), totals.imported, totals.captures == 0)
        return sorted(connection.scalars(query))

    def of_file(self, connection: sa.Connection, file_id: int) -> list[Capture]:
        """The selected captures and renderings of a stored file."""
        query = RECORDS.where(_c.file_id == file_id, self._selected).order_by(_c.offset)
        return list(map(to_capture, connection.execute(query)))

    def dependent_files(self, connection: sa.Connection, file_id: int) -> set[int]:
        """The files with a revisit that stays, and needs a selected record of this file."""
        queries = (
            self._direct().where(_c.original_file_id == file_id),
            *(each.where(_o.file_id == file_id) for each in self._indirect()),
        )
        return {
            found
            for query in queries
            for found in connection.scalars(query.with_only_columns(_c.file_id).distinct())
        }

    def dependents_in(self, connection: sa.Connection, file_id: int) -> list[Capture]:
        """This file's revisits that stay, and need a selected record of any file."""
        offsets = {
            offset
            for query in (self._direct(), *self._indirect())
            for offset in connection.scalars(query.where(_c.file_id == file_id))
        }
        revisits = CAPTURES.where(_c.file_id == file_id, _c.revisit).order_by(_c.offset)
        return [to_capture(row) for row in connection.execute(revisits) if row.offset in offsets]

    @property
    def stays(self) -> sa.ColumnElement[bool]:
        """The condition that a row of `captures` is not selected."""
        return ~self._selected

    def counts(self, connection: sa.Connection) -> tuple[int, int, str | None, str | None]:
        """The selected captures and their URLs, and the first and last timestamps."""
        counts = sa.func.count(), sa.func.count(_c.urlkey.distinct())
        query = sa.select(*counts, sa.func.min(_c.timestamp), sa.func.max(_c.timestamp))
        total, urls, first, last = connection.execute(
            query.where(self._selected, ~IS_RENDERING)
        ).one()
        return total, urls, first, last

    def urls(self, connection: sa.Connection, limit: int) -> list[str]:
        query = sa.select(_c.url).where(self._selected, ~IS_RENDERING).distinct()
        return sorted(connection.scalars(query.limit(limit)))

    def same_content(self, connection: sa.Connection, limit: int) -> list[str]:
        """The URLs of captures that stay, and have the content of a selected one."""
        has_content = sa.func.coalesce(_o.status, 200).between(200, 299) & (_o.size > 0)
        contents = sa.select(_o.sha256).where(self._other_is_selected, has_content)
        query = sa.select(_c.url).where(_c.sha256.in_(contents), self.stays, ~IS_RENDERING)
        return sorted(connection.scalars(query.distinct().limit(limit)))

    def _direct(self) -> sa.Select[Any]:
        is_original = (_o.file_id == _c.original_file_id) & (_o.offset == _c.original_offset)
        has_selected_original = sa.exists().where(is_original, self._other_is_selected)
        return sa.select(_c.offset).where(has_selected_original, self.stays)

    def _indirect(self) -> list[sa.Select[Any]]:
        """An imported revisit may name another revisit, by which `rebuild` finds its payload."""
        own = captures.join(references, (_r.file_id == _c.file_id) & (_r.offset == _c.offset))
        is_link = _o.revisit & (_o.sha256.concat("") == _c.sha256.concat(""))
        return [
            sa.select(_c.offset)
            .select_from(own.join(_other, is_named))
            .where(is_link, self._other_is_selected, self.stays)
            for is_named in (_o.urlkey == _r.urlkey, _o.record_id == _r.record_id)
        ]

    def _crawl_files(self) -> sa.Select[Any]:
        crawl_ids = sa.select(crawls.c.id).where(crawls.c.uid.in_(self._erasure.crawl_uids))
        query = sa.select(files.c.id).where(files.c.crawl_id.in_(crawl_ids.correlate(None)))
        return query.correlate(None)

    def _selects(self, table: sa.FromClause) -> sa.ColumnElement[bool]:
        erasure, row = self._erasure, table.c
        assert erasure.url or erasure.crawl_uids
        conditions = []
        if erasure.url:
            ranges = ((row.urlkey >= keys.low) & (row.urlkey < keys.high) for keys in erasure.keys)
            conditions.append(sa.or_(*ranges))
        if erasure.crawl_uids:
            conditions.append(row.file_id.in_(self._crawl_files()))
        if erasure.since:
            conditions.append(row.timestamp >= erasure.since)
        if erasure.until:
            conditions.append(_until(table, erasure.until))
        return sa.and_(*conditions)


def _until(table: sa.FromClause, until: str) -> sa.ColumnElement[bool]:
    """A rendering is dated after its page, so one that follows no later page goes too."""
    row, page = table.c, captures.alias().c
    latest = to_timestamp(to_datetime(min(until, "9998" + until[4:])) + MAX_DELAY)
    has_later_page = sa.exists().where(
        page.urlkey == row.urlkey,
        page.timestamp > until,
        page.timestamp <= row.timestamp,
        page.url < "urn:",
    )
    is_late_rendering = (row.url >= "urn:") & (row.timestamp <= latest)
    return (row.timestamp <= until) | (is_late_rendering & ~has_later_page.correlate(table))
