"""The reports' memory on 10 million captures, and their time against that on a tenth of them.

The tables are generated directly: no crawl of that size fits in a benchmark. Each report reads all
the captures: `web` and `iso14873` as one crawl, and `persistence` as five.
"""

import dataclasses
import json
import math
from collections.abc import Iterator
from pathlib import Path

import duckdb

from archiver.archive import Archive
from archiver.model.crawl import Crawl, CrawlKind, CrawlState
from archiver.tables import Table, TablePart
from archiver.tables.query import literal
from benchmarks.harness import Bench, Cost, Figure, measure

CAPTURES = 10_000_000
_A_PART, _A_SITE, _LINKS_A_PAGE = 250_000, 70, 5
_DAYS_APART = 90
#: Page n takes a new URL every 1 + n % 4 crawls, and new text every 1 + n % 3.
_URL = """
    'https://www.site' || {n} // {site} || '.pt/noticias/arquivo/pagina-' || {n} || '-'
    || {crawl} // (1 + {n} % 4) || if({n} % 5 = 0, '.php?id=7', '.html')
"""
_ROWS = """
    SELECT n, {url} AS url, 'www.site' || n // {site} || '.pt' AS host, n % 2 = 0 AS is_page,
        TIMESTAMP '2020-01-01' + to_days({days}) + to_seconds(n % 86400) AS time,
        strftime(time, '%Y%m%d%H%M%S') AS stamp, if(n % 20 = 19, 404, 200) AS status,
        n - (n % 10 = 2)::INT * 2 || '-' || {crawl} // (1 + n % 3) AS version,
        md5(version) || md5(version) AS sha, if(is_page, 'text/html', 'image/jpeg') AS mime,
        (500 + hash(n) % 60000)::BIGINT AS bytes
    FROM range({first}, {last}) AS numbers(n)
"""
_COLUMNS = {
    Table.CAPTURES: """
        url, url AS url_normalized, 'https' AS url_protocol, host AS url_host_name,
        'pt' AS url_host_tld, '/noticias' AS url_path, if(n % 5 = 0, 'id=7', NULL) AS url_query,
        stamp AS timestamp, time AS fetch_time, status AS fetch_status, 'core' AS scope,
        false AS revisit, left(sha, 32) AS content_digest, sha AS content_sha256,
        bytes AS content_size, mime AS content_mime_type, mime AS content_mime_detected,
        if(is_page, 'pt', NULL) AS language, sha AS document, 'Apache/2.4' AS http_server,
        'warcs/a.warc.gz' AS warc_filename, n AS warc_record_offset,
        bytes // 3 AS warc_record_length FROM rows
    """,
    Table.DOCUMENTS: """
        sha AS document, 'utf-8' AS charset_declared, 'utf-8' AS content_charset,
        'Página ' || n AS title, if(is_page, bytes // 8, NULL) AS text_size, 'html' AS doctype,
        3 AS images, n % 3 AS images_without_alt FROM rows
    """,
    Table.LINKS: """
        url AS source_url, host AS source_host, stamp AS timestamp, {target} AS target_url,
        'www.site' || t // {site} || '.pt' AS target_host, 'link' AS kind, false AS embed
        FROM (
            SELECT *, if(k = 1 AND n % 4 = 0, (hash(n) % {size})::BIGINT, n + k) AS t
            FROM rows, range(1, {links} + 1) AS steps(k) WHERE is_page
        )
    """,
    Table.FETCHES: """
        url, host AS url_host_name, time AS fetch_time, 'captured' AS outcome, 'core' AS reason,
        status AS fetch_status, mime AS content_mime_type, bytes AS size, 40 AS duration FROM rows
    """,
}


def run(bench: Bench) -> Iterator[Figure]:
    captures = bench.sized(CAPTURES) // 1000 * 1000
    for kind, crawls in (("web", 1), ("persistence", 5), ("iso14873", 1)):
        small, large = (_cost(bench, kind, size, crawls) for size in (captures // 10, captures))
        name = f"`report {kind}` on {captures:,} captures"
        yield Figure(f"{name}: memory", large.memory, "MB", at_most=2000)
        detail = f"{large.cpu:.1f} CPU-s against {small.cpu:.1f}"
        ratio = large.cpu / small.cpu
        yield Figure(f"{name}: time, to that on a tenth", ratio, at_most=12, detail=detail)


def _cost(bench: Bench, kind: str, captures: int, crawls: int) -> Cost:
    """Of one run, with its page and charts."""
    folder, size = bench.scratch(), captures // crawls
    with generate(folder / "archive", size, crawls) as archive:
        cost = measure(archive.command("report", kind, "--json", "-o", str(folder / "page.html")))
    values = json.loads(cost.output)
    if kind == "web":
        assert values["contents"] == size * 0.95, values["contents"]
    elif kind == "iso14873":
        assert values["distinct_urls"] == size, values["distinct_urls"]
    else:
        # From the first crawl to the second, a quarter of all pages move, and none is a 404.
        assert math.isclose(values["pairs"][0]["urls"], 0.70 / 0.95), values["pairs"][0]
    return cost


def generate(folder: Path, size: int, crawls: int) -> Archive:
    archive = Archive.create(folder, "pt", "bench@example.org")
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        for number in range(crawls):
            crawl = Crawl.new(f"crawl-{number}", "domain", CrawlKind.CRAWL)
            archive.storage.save_crawl(dataclasses.replace(crawl, state=CrawlState.COMPLETE))
            for first in range(0, size, _A_PART):
                words = {"crawl": number, "site": _A_SITE, "size": size, "links": _LINKS_A_PAGE}
                words |= {"url": _URL.format(n="n", **words), "target": _URL.format(n="t", **words)}
                span = {"first": first, "last": min(size, first + _A_PART)}
                rows = _ROWS.format(**words, **span, days=number * _DAYS_APART)
                db.execute(f"CREATE OR REPLACE TABLE rows AS {rows}")
                for table, columns in _COLUMNS.items():
                    part = TablePart(table, crawl.uid, f"from-{first}")
                    _write(db, archive, part, "SELECT " + columns.format(**words))
    return archive


def _write(db: duckdb.DuckDBPyConnection, archive: Archive, part: TablePart, query: str) -> None:
    given, blank = db.sql(query), db.from_arrow(part.table.schema.empty_table())
    columns = (
        f'{f"given.{name}" if name in given.columns else "NULL"}::{kind} AS "{name}"'
        for name, kind in zip(blank.columns, blank.types, strict=True)
    )
    path = archive.root / "store" / part.key
    path.parent.mkdir(parents=True, exist_ok=True)
    # As near as DuckDB comes to the small groups in which documents are kept.
    rows = 2048 if part.table is Table.DOCUMENTS else 120_000
    db.execute(
        f"COPY (SELECT {', '.join(columns)} FROM ({query}) AS given) TO {literal(str(path))} "
        f"(COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE {rows}, WRITE_BLOOM_FILTER false)"
    )
