"""A crawl's log as one view, up to its last commit."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from archiver import tables
from archiver.archive import Archive
from archiver.catalog import fetches, files, indexing
from archiver.catalog.files import File
from archiver.crawls import Crawl
from archiver.fetchlog import Outcome
from archiver.tables import Connection, Table
from archiver.tables.parts import PartWriter
from archiver.tables.query import literal
from archiver.tables.rows import fetch_row
from reports.attempts import has_log
from reports.queries import alias, scratch_file

_COLUMNS = """
    url, url_host_name AS site, fetch_time AS time, outcome, reason, via, fetch_status AS status,
    content_mime_type AS type, size, duration, language, notes,
    duration NOT NULL OR fetch_status NOT NULL AS is_request,
    outcome IN ('captured', 'duplicate') AS is_capture
"""
_FROM_CAPTURES = f"""
    SELECT url, url_host_name, fetch_time, coalesce(scope, 'imported') AS reason, fetch_status,
        if(revisit, '{Outcome.DUPLICATE}', '{Outcome.CAPTURED}') AS outcome, content_mime_type,
        content_size AS size, language, NULL::TEXT AS via, NULL::INT AS duration,
        NULL::TEXT AS notes
    FROM captures
"""


@contextmanager
def open_log(archive: Archive, crawl: Crawl) -> Iterator[Connection]:
    """A connection with the view `log`. For an imported crawl, its captures stand in for one."""
    # Asked before the tables are listed, so that a file indexed meanwhile is in both, not neither.
    unindexed = _unindexed(archive, crawl) if has_log(crawl) else []
    with tables.connect(archive, crawls=[crawl]) as db:
        source = "FROM fetches" if has_log(crawl) else _FROM_CAPTURES
        if unindexed:
            path = scratch_file(db, "unindexed")
            _copy_logs(archive, unindexed, path)
            source += f"""
                UNION ALL BY NAME FROM read_parquet({literal(str(path))})
                ANTI JOIN fetches USING (url, fetch_time, outcome)
            """
        alias(db, "log", f"SELECT {_COLUMNS} FROM ({source})")
        yield db


def _unindexed(archive: Archive, crawl: Crawl) -> list[File]:
    with archive.catalog.read() as connection:
        stages = indexing.stages(connection)
        every = files.find(connection, state=None, crawl_uid=crawl.uid)
    return [file for file in every if stages.get(file.id) is not indexing.Stage.DONE]


def _copy_logs(archive: Archive, unindexed: list[File], path: Path) -> None:
    with closing(PartWriter(Table.FETCHES, path)) as writer, archive.catalog.read() as connection:
        for file in unindexed:
            for entry in fetches.of_file(connection, file.id):
                writer.add(fetch_row(entry))
        writer.finish()
