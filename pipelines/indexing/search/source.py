"""What the index should hold, worked out from the tables.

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
from archiver.settings import Settings
from archiver.tables import Connection, graph
from archiver.urls import KeyRange
from pipelines.indexing.search.entries import Stale, VersionText

MOST_ANCHORS = 50
#: A link's text describes the versions of its target that were seen within this time of it.
ANCHOR_DAYS = 180
#: Priors are rounded to this many steps, so that the drift of each crawl rewrites few versions.
_STEPS = 8

_SIGHTINGS = """
CREATE TEMP TABLE sightings AS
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
FROM sightings GROUP BY ALL
"""
_HIDDEN = """
CREATE TEMP TABLE hidden AS
SELECT url_surtkey AS source_surtkey, timestamp
FROM captures JOIN (FROM bars WHERE sha256 IS NULL) ON url_surtkey >= low AND url_surtkey < high
WHERE timestamp BETWEEN since AND until
UNION
SELECT url_surtkey, timestamp FROM captures JOIN bars ON content_sha256 = sha256
WHERE url_surtkey >= low AND url_surtkey < high AND timestamp BETWEEN since AND until
"""
_ANCHORS = f"""
CREATE TEMP TABLE anchors AS
WITH said AS (
    SELECT target_surtkey AS urlkey, left(anchor, 200) AS anchor, source_host,
        min(timestamp) AS since, max(timestamp) AS until,
        min(source_surtkey || ' ' || timestamp) AS low,
        max(source_surtkey || ' ' || timestamp) AS high
    FROM links ANTI JOIN hidden USING (source_surtkey, timestamp)
    WHERE NOT embed AND nofollow IS NOT TRUE AND anchor <> '' AND source_surtkey <> target_surtkey
        AND target_surtkey IN (SELECT urlkey FROM versions)
    GROUP BY 1, 2, 3, left(timestamp, 6)
), voices AS (
    SELECT urlkey, sha256, anchor, count(DISTINCT source_host) AS sites, min(low) AS source,
        -- Up to three of the captures that say it, so that a rule on one does not silence the rest.
        list_distinct([min(low), max(high), arg_max(low, until || low)]) AS sources
    FROM said JOIN versions USING (urlkey)
    WHERE since <= strftime(last + INTERVAL {ANCHOR_DAYS} DAY, '%Y%m%d%H%M%S')
        AND until >= strftime(first - INTERVAL {ANCHOR_DAYS} DAY, '%Y%m%d%H%M%S')
    GROUP BY ALL
)
-- A text is said once more each time that the sites which use it double.
SELECT urlkey, sha256, anchor, 1 + floor(log2(sites))::INT AS times, source, sources FROM voices
QUALIFY row_number() OVER (PARTITION BY urlkey, sha256 ORDER BY sites DESC, anchor)
    <= {MOST_ANCHORS}
"""
_WANTED = f"""
CREATE TEMP TABLE wanted AS
WITH pages AS (
    SELECT urlkey, ln(count(*)) AS changes, ln(1 + datediff('day', min(first), max(last))) AS life
    FROM versions GROUP BY ALL
), measures AS (
    SELECT urlkey, changes, life, ln(coalesce(rank, 1)) AS rank
    FROM pages LEFT JOIN ranks USING (urlkey)
), most AS (
    -- In a young archive a page that changed once is the most persistent, and that means little.
    SELECT greatest(max(changes), ln(10)) AS changes, greatest(max(life), ln(365)) AS life,
        greatest(max(rank), ln(10)) AS rank
    FROM measures
), priors AS (
    SELECT urlkey, $pagerank * round({_STEPS} * m.rank / most.rank) / {_STEPS} AS pagerank,
        $persistence * round({_STEPS} * (m.changes / most.changes + m.life / most.life) / 2)
            / {_STEPS} AS persistence
    FROM measures m, most
), called AS (
    SELECT urlkey, sha256, sum(md5_number_lower(concat_ws(' ', times, source, anchor))) AS anchors
    FROM anchors GROUP BY ALL
)
SELECT urlkey, sha256, document, size, latest, pagerank, persistence,
    (md5_number_lower(concat_ws(' ', $format, document, seen, anchors, pagerank, persistence))
        >> 1)::BIGINT AS stamp
FROM versions JOIN priors USING (urlkey) LEFT JOIN called USING (urlkey, sha256)
"""
_STALE = """
CREATE TEMP TABLE stale AS
WITH chosen AS MATERIALIZED (FROM wanted ANTI JOIN indexed USING (stamp)),
seen AS (
    SELECT urlkey, sha256, list([timestamp, url, crawl, series, digest]) AS sightings
    FROM sightings SEMI JOIN chosen USING (urlkey, sha256) GROUP BY ALL
), sources AS MATERIALIZED (
    SELECT urlkey, sha256, anchor, times, unnest(sources) AS source
    FROM anchors SEMI JOIN chosen USING (urlkey, sha256)
), contents AS (
    SELECT url_surtkey || ' ' || timestamp AS source,
        string_agg(DISTINCT content_sha256, ' ') AS contents
    FROM captures WHERE url_surtkey || ' ' || timestamp IN (SELECT source FROM sources) GROUP BY 1
), texts AS (
    SELECT urlkey, sha256, anchor, times, list(concat_ws(' ', source, contents)) AS sources
    FROM sources LEFT JOIN contents USING (source) GROUP BY ALL
), called AS (
    SELECT urlkey, sha256, list(struct_pack(anchor, times, sources)) AS anchors
    FROM texts GROUP BY ALL
), linked AS (
    SELECT stamp, string_agg(left(md5(target), 16), ' ') AS links
    FROM (
        SELECT DISTINCT stamp, target_surtkey AS target
        FROM links JOIN chosen ON timestamp || source_url = latest
        WHERE NOT embed AND target_surtkey <> source_surtkey
    ) GROUP BY ALL
)
SELECT chosen.* EXCLUDE (latest), sightings, anchors, links
FROM chosen JOIN seen USING (urlkey, sha256) LEFT JOIN called USING (urlkey, sha256)
    LEFT JOIN linked USING (stamp)
"""
_TEXTS = """
SELECT stale.*, content_mime_detected AS mime, language, title, headings, meta, text, menus,
    document IN (SELECT document FROM documents GROUP BY ALL HAVING count(*) > 1) AS repeated
FROM documents JOIN stale USING (document) WHERE error IS NULL
"""


def survey(db: Connection, settings: Settings, public: AccessFilter) -> None:
    """Work out every version's stamp. What `public` hides lends no words to other pages."""
    db.execute(_SIGHTINGS, {"types": list(media.SEARCHED)})
    db.execute(_VERSIONS)
    db.register("bars", _as_table(public))
    db.execute(_HIDDEN)
    db.execute(_ANCHORS)
    pages = graph.page_graph(db, by="surtkey")
    rank = graph.pagerank(pages)
    # As a multiple of the least, which is that of a page that nothing links to.
    ranks = {"urlkey": pa.array(pages.names, pa.string()), "rank": rank / rank.min(initial=1)}
    db.register("ranks", pa.table(ranks))
    db.execute(
        _WANTED,
        {
            "pagerank": settings.search.pagerank,
            "persistence": settings.search.persistence,
            "format": f"{fields.FORMAT} {stemming.VERSION} {stemming.national(settings)}",
        },
    )
    db.execute("CREATE TEMP TABLE indexed (stamp BIGINT)")


def _as_table(access_filter: AccessFilter) -> pa.Table:
    # Where all is kept to a reading room, the public finds nothing by any words.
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


def note_indexed(db: Connection, stamps: list[int]) -> None:
    db.register("some_indexed", pa.table({"stamp": pa.array(stamps, pa.int64())}))
    db.execute("INSERT INTO indexed FROM some_indexed")


def find_stale(db: Connection) -> int:
    """How many versions the index lacks, or holds with another stamp."""
    db.execute(_STALE)
    return int(db.execute("SELECT count(*) FROM stale").fetchall()[0][0])


def stale(db: Connection, settings: Settings) -> Iterator[Stale]:
    """Those versions: once each, even if `documents` holds a text twice."""
    national, repeated = stemming.national(settings), set()
    for batch in _batches(db, _TEXTS, 200):
        for row in batch.to_pylist():
            if row["stamp"] not in repeated:
                yield _version(row, national), _wording(row)
            if row["repeated"]:
                repeated.add(row["stamp"])


def unwanted(db: Connection) -> Iterator[list[int]]:
    """The stamps in the index that no version has now."""
    query = "SELECT stamp FROM indexed ANTI JOIN wanted USING (stamp)"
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
        sightings=tuple(sorted(map(VersionCapture._make, row["sightings"]))),
        anchors=tuple(Anchor(a["anchor"], tuple(a["sources"])) for a in row["anchors"] or ()),
        pagerank=row["pagerank"],
        persistence=row["persistence"],
    )


def _wording(row: dict[str, Any]) -> VersionText:
    texts = {name: row[name] or "" for name in ("text", "menus", "headings", "meta", "links")}
    anchors = [each["anchor"] for each in row["anchors"] or () for _ in range(each["times"])]
    return VersionText(**texts, anchors=anchors)
