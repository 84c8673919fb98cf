"""The first step: a group of files' captures, links and anchor texts, sorted into partitions."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from archiver.model.rules import RuleCondition
from archiver.search.query import media
from archiver.settings.tables import TableSettings
from archiver.storage.storage import Storage
from archiver.tables import Table
from archiver.tables.database import Database, open_database
from archiver.tables.graph import IS_LINK
from archiver.tables.query import hashed
from archiver.urls import KeyRange
from pipelines.indexing.link_analysis.results import CONTENT_DIGITS, AnalysisLayout

_CAPTURES = """
CREATE TEMP TABLE seen AS
SELECT parse_filename(filename) AS part, url_surtkey AS urlkey, timestamp, content_sha256 AS sha256,
    regexp_extract(filename, '.*/crawl_uid=([^/]+)/', 1) AS crawl, fetch_status = 200 AS is_node,
    coalesce(fetch_status, 200) IN (200, 203) AND method = 'GET'
        AND (noindex IS NOT TRUE OR NOT $obeys_noindex)
        AND scope IS DISTINCT FROM 'support' AND url_path <> '/robots.txt'
        AND content_mime_detected IN (SELECT unnest($types)) AS is_version
FROM {captures}
"""
_SOURCES = """
CREATE TEMP TABLE sources AS
WITH hidden AS (
    SELECT part, urlkey, timestamp
    FROM seen JOIN (FROM rules WHERE content IS NULL) ON urlkey >= low AND urlkey < high
    WHERE timestamp BETWEEN since AND until AND (crawls IS NULL OR list_contains(crawls, crawl))
    UNION
    SELECT part, urlkey, timestamp FROM seen JOIN rules ON sha256 = content
    WHERE urlkey >= low AND urlkey < high AND timestamp BETWEEN since AND until
        AND (crawls IS NULL OR list_contains(crawls, crawl))
)
SELECT part, urlkey, timestamp,
    concat_ws(
        ' ', urlkey, timestamp, string_agg(DISTINCT sha256, ' ' ORDER BY sha256), '@' || min(crawl)
    ) AS source
FROM seen ANTI JOIN hidden USING (part, urlkey, timestamp) GROUP BY part, urlkey, timestamp
"""
_KEYS = f"""
CREATE TEMP TABLE keys AS
SELECT urlkey, {hashed("urlkey")} AS node, partition
FROM (SELECT urlkey FROM seen UNION SELECT target_surtkey FROM followed)
    ASOF JOIN bounds ON urlkey >= low
"""
_VERSIONS = f"""
SELECT partition, urlkey, node, if(is_version, left(sha256, {CONTENT_DIGITS}), NULL) AS content,
    bool_or(is_node) AS is_node, min(timestamp) AS first, max(timestamp) AS last
FROM seen JOIN keys USING (urlkey) WHERE is_node OR is_version GROUP BY ALL ORDER BY partition
"""
_EDGES = """
SELECT DISTINCT b.partition, b.node AS target, a.partition AS source_partition, a.node AS source
FROM followed JOIN keys a ON a.urlkey = source_surtkey JOIN keys b ON b.urlkey = target_surtkey
ORDER BY 1
"""
_ANCHORS = """
SELECT partition, monthly.* FROM (
    SELECT target_surtkey AS urlkey, left(anchor, 200) AS anchor, source_host,
        left(l.timestamp, 6) AS month, min(l.timestamp) AS since, max(l.timestamp) AS until,
        min(source) AS low, max(source) AS high
    FROM followed l JOIN sources s ON s.part = parse_filename(filename)
        AND s.urlkey = source_surtkey AND s.timestamp = l.timestamp
    WHERE anchor <> '' GROUP BY ALL
) monthly JOIN keys USING (urlkey) ORDER BY partition
"""
_FOLLOWED = f"""
CREATE TEMP VIEW followed AS
FROM links WHERE {IS_LINK} AND nofollow IS NOT TRUE AND source_surtkey <> target_surtkey
"""


@dataclass(slots=True)
class FileGroup:
    """The table parts that one task reads, by their keys."""

    number: int
    captures: list[str] = field(default_factory=list, repr=False)
    links: list[str] = field(default_factory=list, repr=False)


def shuffle(
    storage: Storage,
    group: FileGroup,
    *,
    layout: AnalysisLayout,
    hidden: Sequence[RuleCondition],
    obeys_noindex: bool,
    settings: TableSettings,
) -> int:
    """Gives the group's number of links. A capture that is `hidden` gives no anchor text."""
    with open_database(storage.stores.primary, settings) as db:
        sql = db.connection
        bounds = {"low": layout.bounds, "partition": pa.array(layout.partitions, pa.int32())}
        sql.from_arrow(pa.table(bounds)).create("bounds")
        sql.from_arrow(_as_table(hidden)).create("rules")
        captures = db.parquet(group.captures, "filename = true")
        values = {"types": list(media.SEARCHED), "obeys_noindex": obeys_noindex}
        sql.execute(_CAPTURES.format(captures=captures), values)
        _add_links(db, group.links)
        for statement in (_FOLLOWED, _SOURCES, _KEYS):
            sql.execute(statement)
        for name, query in (("versions", _VERSIONS), ("edges", _EDGES), ("anchors", _ANCHORS)):
            db.write(layout.work(name, group.number), query)
        return int(sql.execute("SELECT count(*) FROM links").fetchall()[0][0])


def _add_links(db: Database, keys: list[str]) -> None:
    if keys:
        db.connection.execute(f"CREATE VIEW links AS FROM {db.parquet(keys, 'filename = true')}")
    else:
        schema = Table.LINKS.schema.append(pa.field("filename", pa.string()))
        db.connection.from_arrow(schema.empty_table()).create("links")


def _as_table(hidden: Sequence[RuleCondition]) -> pa.Table:
    # A rule that hides everything is skipped, so that a reading room has anchor texts.
    conditions = [c for c in hidden if c.keys or c.sha256 or c.since or c.until or c.crawls]
    keys = [condition.keys or KeyRange.starting("") for condition in conditions]
    columns = {
        "low": [each.low for each in keys],
        "high": [each.high for each in keys],
        "content": [condition.sha256 for condition in conditions],
        "since": [condition.since or "" for condition in conditions],
        "until": [condition.until or "9" * 14 for condition in conditions],
    }
    texts = {name: pa.array(values, pa.string()) for name, values in columns.items()}
    crawls = [sorted(each.crawls) if each.crawls else None for each in conditions]
    return pa.table(texts | {"crawls": pa.array(crawls, pa.list_(pa.string()))})
