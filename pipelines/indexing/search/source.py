"""What the index should hold, computed from the tables.

Each version gets a stamp, a hash of all that goes into its entry. So comparing stamps finds what
is stale, whatever the cause: a new capture, link or rule, a renamed crawl, a lost file.
The hash is MD5, since DuckDB's own gives many similar texts one value.
"""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from archiver.model.rules import AccessFilter, RuleCondition
from archiver.search.analysis import stemming
from archiver.search.backends import fields
from archiver.search.query import media
from archiver.search.query.version import Anchor, PageVersion, VersionCapture
from archiver.settings.searching import SearchSettings
from archiver.tables import Connection, graph
from archiver.urls import KeyRange
from pipelines.indexing.search.entries import StaleVersion, VersionText

MAX_ANCHORS = 50
#: A link's text describes the versions of its target that were seen within this time of it.
ANCHOR_DAYS = 180
#: Priors are rounded to this many steps, so that the drift of each crawl rewrites few versions.
_STEPS = 8

_VERSION_CAPTURES = """
CREATE TEMP TABLE version_captures AS
SELECT DISTINCT url_surtkey AS urlkey, content_sha256 AS sha256, timestamp, fetch_time, url, crawl,
    series, content_digest AS digest, content_size AS size, document
FROM captures
WHERE coalesce(fetch_status, 200) IN (200, 203) AND method = 'GET' AND noindex IS NOT TRUE
    AND scope IS DISTINCT FROM 'support' AND url_path <> '/robots.txt'
    AND document IN (
        SELECT document FROM documents
        WHERE content_mime_detected IN (SELECT unnest($types)) AND error IS NULL
            AND noindex IS NOT TRUE AND text_size IS NOT NULL
    )
"""
_VERSIONS = """
CREATE TEMP TABLE versions AS
SELECT urlkey, sha256, arg_max(document, timestamp || document) AS document, max(size) AS size,
    min(fetch_time) AS first, max(fetch_time) AS last, max(timestamp || url) AS latest,
    sum(md5_number_lower(concat_ws(' ', timestamp, url, crawl, series, digest))) AS seen
FROM version_captures GROUP BY ALL
"""
_HIDDEN = """
CREATE TEMP TABLE hidden AS
SELECT url_surtkey AS source_surtkey, timestamp
FROM captures JOIN (FROM rules WHERE sha256 IS NULL) ON url_surtkey >= low AND url_surtkey < high
WHERE timestamp BETWEEN since AND until
UNION
SELECT url_surtkey, timestamp FROM captures JOIN rules ON content_sha256 = sha256
WHERE url_surtkey >= low AND url_surtkey < high AND timestamp BETWEEN since AND until
"""
_ANCHORS = f"""
CREATE TEMP TABLE anchors AS
WITH monthly AS (
    SELECT target_surtkey AS urlkey, left(anchor, 200) AS anchor, source_host,
        min(timestamp) AS since, max(timestamp) AS until,
        min(source_surtkey || ' ' || timestamp) AS low,
        max(source_surtkey || ' ' || timestamp) AS high
    FROM links ANTI JOIN hidden USING (source_surtkey, timestamp)
    WHERE NOT embed AND nofollow IS NOT TRUE AND anchor <> '' AND source_surtkey <> target_surtkey
        AND target_surtkey IN (SELECT urlkey FROM versions)
    GROUP BY 1, 2, 3, left(timestamp, 6)
), anchor_texts AS (
    SELECT urlkey, sha256, anchor, count(DISTINCT source_host) AS sites, min(low) AS source,
        -- Up to three of the source captures, so that a rule on one does not hide the text.
        list_distinct([min(low), max(high), arg_max(low, until || low)]) AS sources
    FROM monthly JOIN versions USING (urlkey)
    WHERE since <= strftime(last + INTERVAL {ANCHOR_DAYS} DAY, '%Y%m%d%H%M%S')
        AND until >= strftime(first - INTERVAL {ANCHOR_DAYS} DAY, '%Y%m%d%H%M%S')
    GROUP BY ALL
)
-- A text is repeated once more each time that the sites which use it double.
SELECT urlkey, sha256, anchor, 1 + floor(log2(sites))::INT AS times, source, sources
FROM anchor_texts
QUALIFY row_number() OVER (PARTITION BY urlkey, sha256 ORDER BY sites DESC, anchor)
    <= {MAX_ANCHORS}
"""
_EXPECTED = f"""
CREATE TEMP TABLE expected AS
WITH pages AS (
    SELECT urlkey, ln(count(*)) AS changes, ln(1 + datediff('day', min(first), max(last))) AS life
    FROM versions GROUP BY ALL
), measures AS (
    SELECT urlkey, changes, life, ln(coalesce(rank, 1)) AS rank
    FROM pages LEFT JOIN ranks USING (urlkey)
), maxima AS (
    -- In a young archive a page that changed once is the most persistent, and that means little.
    SELECT greatest(max(changes), ln(10)) AS changes, greatest(max(life), ln(365)) AS life,
        greatest(max(rank), ln(10)) AS rank
    FROM measures
), priors AS (
    SELECT urlkey, $pagerank * round({_STEPS} * m.rank / maxima.rank) / {_STEPS} AS pagerank,
        $persistence * round({_STEPS} * (m.changes / maxima.changes + m.life / maxima.life) / 2)
            / {_STEPS} AS persistence
    FROM measures m, maxima
), version_anchors AS (
    SELECT urlkey, sha256, sum(md5_number_lower(concat_ws(' ', times, source, anchor))) AS anchors
    FROM anchors GROUP BY ALL
)
SELECT urlkey, sha256, document, size, latest, pagerank, persistence,
    (md5_number_lower(concat_ws(' ', $format, document, seen, anchors, pagerank, persistence))
        >> 1)::BIGINT AS stamp
FROM versions JOIN priors USING (urlkey) LEFT JOIN version_anchors USING (urlkey, sha256)
"""
_STALE = """
CREATE TEMP TABLE stale AS
WITH changed AS MATERIALIZED (FROM expected ANTI JOIN indexed USING (stamp)),
seen AS (
    SELECT urlkey, sha256, list([timestamp, url, crawl, series, digest]) AS version_captures
    FROM version_captures SEMI JOIN changed USING (urlkey, sha256) GROUP BY ALL
), sources AS MATERIALIZED (
    SELECT urlkey, sha256, anchor, times, unnest(sources) AS source
    FROM anchors SEMI JOIN changed USING (urlkey, sha256)
), contents AS (
    SELECT url_surtkey || ' ' || timestamp AS source,
        string_agg(DISTINCT content_sha256, ' ') AS contents
    FROM captures WHERE url_surtkey || ' ' || timestamp IN (SELECT source FROM sources) GROUP BY 1
), texts AS (
    SELECT urlkey, sha256, anchor, times, list(concat_ws(' ', source, contents)) AS sources
    FROM sources LEFT JOIN contents USING (source) GROUP BY ALL
), version_anchors AS (
    SELECT urlkey, sha256, list(struct_pack(anchor, times, sources)) AS anchors
    FROM texts GROUP BY ALL
), linked AS (
    SELECT stamp, string_agg(left(md5(target), 16), ' ') AS links
    FROM (
        SELECT DISTINCT stamp, target_surtkey AS target
        FROM links JOIN changed ON timestamp || source_url = latest
        WHERE NOT embed AND target_surtkey <> source_surtkey
    ) GROUP BY ALL
)
SELECT changed.* EXCLUDE (latest), version_captures, anchors, links
FROM changed JOIN seen USING (urlkey, sha256) LEFT JOIN version_anchors USING (urlkey, sha256)
    LEFT JOIN linked USING (stamp)
"""
_TEXTS = """
SELECT stale.*, content_mime_detected AS mime, language, title, headings, meta, text, menus,
    document IN (SELECT document FROM documents GROUP BY ALL HAVING count(*) > 1) AS repeated
FROM documents JOIN stale USING (document) WHERE error IS NULL
"""


def compute_stamps(
    db: Connection, settings: SearchSettings, national: str, public: AccessFilter
) -> None:
    """Compute every version's stamp. Pages that `public` hides contribute no anchor text."""
    db.execute(_VERSION_CAPTURES, {"types": list(media.SEARCHED)})
    db.execute(_VERSIONS)
    db.register("rules", _as_table(public))
    db.execute(_HIDDEN)
    db.execute(_ANCHORS)
    pages = graph.page_graph(db, by="surtkey")
    rank = graph.pagerank(pages)
    # As a multiple of the least, which is that of a page that nothing links to.
    ranks = {"urlkey": pa.array(pages.names, pa.string()), "rank": rank / rank.min(initial=1)}
    db.register("ranks", pa.table(ranks))
    db.execute(
        _EXPECTED,
        {
            "pagerank": settings.pagerank,
            "persistence": settings.persistence,
            "format": f"{fields.FORMAT} {stemming.VERSION} {national}",
        },
    )
    db.execute("CREATE TEMP TABLE indexed (stamp BIGINT)")


def _as_table(access_filter: AccessFilter) -> pa.Table:
    # A rule that hides everything is skipped: the public then finds nothing in any case.
    conditions = [
        condition for condition in access_filter.conditions if condition != RuleCondition()
    ]
    keys = [condition.keys or KeyRange.starting("") for condition in conditions]
    columns = {
        "low": [each.low for each in keys],
        "high": [each.high for each in keys],
        "sha256": [condition.sha256 for condition in conditions],
        "since": [condition.since or "" for condition in conditions],
        "until": [condition.until or "9" * 14 for condition in conditions],
    }
    return pa.table({name: pa.array(values, pa.string()) for name, values in columns.items()})


def add_indexed(db: Connection, stamps: list[int]) -> None:
    db.register("indexed_batch", pa.table({"stamp": pa.array(stamps, pa.int64())}))
    db.execute("INSERT INTO indexed FROM indexed_batch")


def find_stale(db: Connection) -> int:
    """How many versions the index lacks, or holds with another stamp."""
    db.execute(_STALE)
    return int(db.execute("SELECT count(*) FROM stale").fetchall()[0][0])


def stale(db: Connection, national: str) -> Iterator[StaleVersion]:
    """The stale versions, once each, even if `documents` holds a text twice."""
    repeated = set()
    for batch in _batches(db, _TEXTS, 200):
        for row in batch.to_pylist():
            if row["stamp"] not in repeated:
                yield _version(row, national), _version_text(row)
            if row["repeated"]:
                repeated.add(row["stamp"])


def obsolete(db: Connection) -> Iterator[list[int]]:
    """The stamps in the index that no version has now."""
    query = "SELECT stamp FROM indexed ANTI JOIN expected USING (stamp)"
    for batch in _batches(db, query, 10_000):
        yield batch.column(0).to_pylist()


def _batches(db: Connection, query: str, rows: int) -> Iterator[pa.RecordBatch]:
    reader: pa.RecordBatchReader = db.sql(query).to_arrow_reader(rows)
    yield from reader


def _version(row: dict[str, Any], national: str) -> PageVersion:
    return PageVersion(
        stamp=row["stamp"],
        urlkey=row["urlkey"],
        sha256=row["sha256"],
        title=row["title"] or "",
        mime=row["mime"],
        language=row["language"],
        stemming=stemming.stemmed_as(row["language"]) if row["language"] else national,
        size=row["size"] or 0,
        captures=tuple(sorted(map(VersionCapture._make, row["version_captures"]))),
        anchors=tuple(Anchor(a["anchor"], tuple(a["sources"])) for a in row["anchors"] or ()),
        pagerank=row["pagerank"],
        persistence=row["persistence"],
    )


def _version_text(row: dict[str, Any]) -> VersionText:
    texts = {name: row[name] or "" for name in ("text", "menus", "headings", "meta", "links")}
    anchors = [each["anchor"] for each in row["anchors"] or () for _ in range(each["times"])]
    return VersionText(**texts, anchors=anchors, is_rendered=False)
