"""A crawl's log as one view, up to its last commit."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from archiver.catalog import Catalog, fetches, files, indexing
from archiver.catalog.files import CatalogFile
from archiver.model.crawl import Crawl
from archiver.model.crawl_log import SITE_LIMITS, TRUNCATED, FetchOutcome
from archiver.tables import Connection, Table, Tables
from archiver.tables.parts import PartWriter
from archiver.tables.query import literal
from archiver.tables.rows import fetch_row
from reports.common.attempts import has_log
from reports.common.queries import create_view, materialize, scratch_file, sql_list

_COLUMNS = f"""
    url, url_host_name AS site, fetch_time AS time, outcome, reason, via, fetch_status AS status,
    content_mime_type AS type, size, duration, language, notes,
    duration NOT NULL OR fetch_status NOT NULL AS is_request,
    outcome IN ('captured', 'duplicate') AS is_capture,
    list_contains(string_split(coalesce(notes, ''), ','), '{TRUNCATED}') AS is_truncated
"""
#: The statuses of a capture that does not show whether the page exists.
IS_TEMPORARY_ERROR = "(status >= 500 OR status IN (408, 429))"
# Most URLs have one entry, and only the others need sorting. A refusal of one more link to a URL
# does not undo what its fetch found.
_RESULTS = f"""
    WITH repeated AS (SELECT hash(url) AS key FROM log GROUP BY key HAVING count(*) > 1)
    FROM log ANTI JOIN repeated ON key = hash(url)
    UNION ALL
    FROM log SEMI JOIN repeated ON key = hash(url)
    QUALIFY 1 = row_number() OVER (PARTITION BY url ORDER BY CASE
        WHEN is_capture AND NOT coalesce({IS_TEMPORARY_ERROR}, false)
            THEN if(is_truncated OR status = 206, 2, 3)
        WHEN is_request OR outcome = '{FetchOutcome.FAILED}'
            OR reason IN {sql_list(SITE_LIMITS)} THEN 1
        ELSE 0 END DESC, time DESC, is_request, status NOT BETWEEN 300 AND 399 DESC)
"""
_FROM_CAPTURES = f"""
    SELECT url, url_host_name, fetch_time, coalesce(scope, 'imported') AS reason, fetch_status,
        if(revisit, '{FetchOutcome.DUPLICATE}', '{FetchOutcome.CAPTURED}') AS outcome,
        content_mime_type, content_size AS size, language,
        NULL::TEXT AS via, NULL::INT AS duration,
        if(content_truncated NOT NULL, '{TRUNCATED}', NULL) AS notes
    FROM captures
"""


@contextmanager
def open_log(tables: Tables, crawl: Crawl) -> Iterator[Connection]:
    """A connection with the view `log`, and `results`, which has the best entry of each URL.

    For an imported crawl, its captures are used as the log.
    """
    # Read before the tables are listed, so that a file indexed meanwhile is in both, not neither.
    unindexed = _unindexed(tables.storage.catalog, crawl) if has_log(crawl) else []
    with tables.connect(crawls=[crawl]) as db:
        source = "FROM fetches" if has_log(crawl) else _FROM_CAPTURES
        if unindexed:
            path = scratch_file(db, "unindexed")
            _copy_logs(tables.storage.catalog, unindexed, path)
            source += f"""
                UNION ALL BY NAME FROM read_parquet({literal(str(path))})
                ANTI JOIN fetches USING (url, fetch_time, outcome)
            """
        create_view(db, "log", f"SELECT {_COLUMNS} FROM ({source})")
        create_view(db, "results", _RESULTS)
        yield db


def materialize_results(db: Connection) -> None:
    """Compute `results` once, for a report that reads it many times."""
    materialize(db, "results", _RESULTS)


def _unindexed(catalog: Catalog, crawl: Crawl) -> list[CatalogFile]:
    with catalog.read() as connection:
        stages = indexing.stages(connection)
        crawl_files = files.find(connection, state=None, crawl_uid=crawl.uid)
    return [file for file in crawl_files if stages.get(file.id) is not indexing.IndexStage.DONE]


def _copy_logs(catalog: Catalog, unindexed: list[CatalogFile], path: Path) -> None:
    with (
        closing(PartWriter(Table.FETCHES, path)) as writer,
        catalog.read() as connection,
    ):
        for file in unindexed:
            for entry in fetches.of_file(connection, file.id):
                writer.add(fetch_row(entry))
        writer.finish()
