"""The second step: one partition's pages, the links to them, and their anchor texts."""

from archiver.settings.tables import TableSettings
from archiver.storage.storage import Storage
from archiver.tables.database import open_database
from pipelines.indexing.link_analysis.results import ANCHOR_DAYS, AnalysisLayout

MAX_ANCHORS = 50
#: A look-up reads one whole group of a result.
RESULT_GROUP_ROWS = 2048
_FORMAT = "'%Y%m%d%H%M%S'"

_NODES = """
CREATE TEMP TABLE nodes AS
SELECT urlkey, node, (row_number() OVER (ORDER BY urlkey) - 1)::INT AS number
FROM (SELECT DISTINCT urlkey, node FROM shuffled_versions WHERE is_node)
"""
_VERSIONS = f"""
CREATE TEMP TABLE versions AS
SELECT urlkey, content, min(first) AS first, max(last) AS last,
    strptime(min(first), {_FORMAT}) AS first_time, strptime(max(last), {_FORMAT}) AS last_time
FROM shuffled_versions WHERE content NOT NULL GROUP BY ALL
"""
_INLINKS = """
SELECT DISTINCT source_partition AS partition, source, e.partition AS target_partition,
    number AS target
FROM shuffled_edges e JOIN nodes ON node = e.target ORDER BY 1
"""
_ANCHORS = f"""
WITH monthly AS (
    SELECT urlkey, anchor, source_host, month, min(since) AS since, max(until) AS until,
        min(low) AS low, max(high) AS high
    FROM shuffled_anchors SEMI JOIN versions USING (urlkey) GROUP BY ALL
), texts AS (
    SELECT urlkey, content, anchor, count(DISTINCT source_host) AS sites,
        -- Up to three of the source captures, so that a rule on one does not hide the text.
        list_sort(list_distinct([min(low), max(high), arg_max(low, until || low)])) AS sources
    FROM monthly JOIN versions USING (urlkey)
    WHERE strptime(since, {_FORMAT}) <= last_time + INTERVAL {ANCHOR_DAYS} DAY
        AND strptime(until, {_FORMAT}) >= first_time - INTERVAL {ANCHOR_DAYS} DAY
    GROUP BY ALL
), best AS (
    FROM texts
    QUALIFY row_number() OVER (PARTITION BY urlkey, content ORDER BY sites DESC, anchor)
        <= {MAX_ANCHORS}
), lists AS MATERIALIZED (
    SELECT urlkey, content,
        list_sort(list(struct_pack(anchor, times := 1 + floor(log2(sites))::INT, sources)))
            AS anchors
    FROM best GROUP BY ALL
)
-- A version with no text has a row too, so that it is not taken for one that came later.
SELECT urlkey, content, first, last, anchors
FROM versions LEFT JOIN lists USING (urlkey, content)
WHERE urlkey IN (SELECT urlkey FROM lists) ORDER BY urlkey, content
"""
_MAXIMA = """
SELECT coalesce(max(versions), 0), coalesce(max(days), 0) FROM (
    SELECT count(*) AS versions, datediff('day', min(first_time), max(last_time)) AS days
    FROM versions GROUP BY urlkey
)
"""


def gather(
    storage: Storage,
    partition: int,
    *,
    layout: AnalysisLayout,
    groups: int,
    settings: TableSettings,
) -> tuple[int, int]:
    """Gives the most versions that one of its URLs has, and the longest life of one in days."""
    with open_database(storage.stores.primary, settings) as db:
        sql = db.connection
        for name in ("versions", "edges", "anchors"):
            files = db.parquet([layout.work(name, group) for group in range(groups)])
            own = f"FROM {files} WHERE partition = {partition}"
            sql.execute(f"CREATE VIEW shuffled_{name} AS {own}")
        sql.execute(_NODES)
        sql.execute(_VERSIONS)
        db.write(layout.work("nodes", partition), "SELECT urlkey, node FROM nodes ORDER BY number")
        db.write(layout.work("inlinks", partition), _INLINKS)
        db.write(layout.result("anchors", partition), _ANCHORS, RESULT_GROUP_ROWS)
        ((versions, days),) = sql.execute(_MAXIMA).fetchall()
    return versions, days
