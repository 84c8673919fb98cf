"""The queries behind the statistics. They scan the tables, and spill to disk if they must."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from archiver.access.view import CaptureView
from archiver.catalog import searches, statistics
from archiver.extract.sniffing import VAGUE
from archiver.model.capture import Selection
from archiver.model.dates import Period
from archiver.model.rules import UNRESTRICTED, AccessFilter, Restriction
from archiver.storage import collections
from archiver.storage.storage import Storage
from archiver.tables import Connection
from archiver.tables.query import hashed
from archiver.urls import surt_key
from reports.common.contents import under
from reports.common.model import ratio
from reports.common.queries import Bins, create_view, materialize, records, single_value, sql_list

#: A distribution has this many classes at most, since the web can make up any number.
MAX_CLASSES = 100
DOMAIN_SIZES = Bins.of_counts(1, 10, 100, 1000, 10_000, 100_000)

_FILES = pa.schema(
    {"key": pa.string(), "size": pa.int64(), "stored": pa.string()}
    | dict.fromkeys(("sound", "bad", "unreachable"), pa.int64())
)
_FORMAT = f"""CASE WHEN content_mime_detected NOT IN {sql_list(VAGUE)} THEN content_mime_detected
    WHEN content_mime_detected IS NULL AND content_mime_type NOT IN {sql_list(VAGUE)}
    THEN content_mime_type END"""
_DOMAIN = "coalesce(url_host_registered_domain, url_host_name)"
_IS_REPLICATED, _IS_CHECKED = "sound > 1", "sound + bad > 0"
_IS_LOST = "bad > 0 AND sound + unreachable = 0"
#: For each distribution: the class of a capture, and which captures it counts.
_CLASSES = {
    "statuses": ("fetch_status::VARCHAR", "true"),
    "tlds": ("url_host_tld", "true"),
    "format_types": ("split_part(format, '/', 1)", "fetch_status = 200"),
    "formats": ("format", "fetch_status = 200"),
    "languages": ("language", "fetch_status = 200 AND language NOT NULL"),
}

Rows = list[dict[str, Any]]


@dataclass(frozen=True, slots=True)
class ArchiveCounter:
    """Counts the captures and files of any period."""

    db: Connection
    storage: Storage
    #: What is hidden from a visitor outside any reading room.
    public: AccessFilter
    national_tlds: Sequence[str]

    def prepare(self) -> None:
        self._add_files()
        self._add_seeds()

    def figures(self, period: Period) -> dict[str, Any]:
        self._select(period)
        return self._captures() | self._files(period) | self._targets() | self._access(period)

    def distributions(self, period: Period) -> dict[str, Rows]:
        self._select(period)
        found = {name: self._by_class(*query) for name, query in _CLASSES.items()}
        sizes = f"""
            SELECT {DOMAIN_SIZES.number("urls")} AS name, count(*) AS domains, sum(urls) AS urls
            FROM (SELECT count(*) AS urls FROM chosen GROUP BY {_DOMAIN}) GROUP BY 1 ORDER BY 1
        """
        by_size = [r | {"name": DOMAIN_SIZES.labels[r["name"]]} for r in records(self.db, sizes)]
        return found | {"domain_sizes": by_size}

    def years(self, period: Period) -> Rows:
        self._select(period)
        return sorted(self._by_class("timestamp[:4]", "true"), key=lambda row: row["name"])

    def _select(self, period: Period) -> None:
        query = f"SELECT *, {_FORMAT} AS format FROM captures WHERE {_within('timestamp', period)}"
        create_view(self.db, "chosen", query)

    def _add_files(self) -> None:
        """A file belongs to the time of its first capture, or else to the time it was stored."""
        self.db.from_arrow(_FILES.empty_table()).create("stored_files")
        with self.storage.catalog.read() as connection:
            for rows in statistics.stored_files(connection).partitions(10_000):
                batch = pa.table(list(zip(*rows, strict=True)), schema=_FILES)
                self.db.from_arrow(batch).insert_into("stored_files")
        materialize(
            self.db,
            "files",
            """
            SELECT stored_files.*, coalesce(first, stored) AS time FROM stored_files LEFT JOIN (
                SELECT warc_filename AS key, min(timestamp) AS first FROM captures GROUP BY 1
            ) USING (key)
            """,
        )

    def _add_seeds(self) -> None:
        self.db.execute("CREATE TABLE seeds (series VARCHAR, url_surtkey VARCHAR)")
        for collection in collections.every(self.storage):
            keys = sorted({surt_key(seed.url) for seed in collection.seeds})
            query = "INSERT INTO seeds SELECT ?, unnest(?::VARCHAR[])"
            self.db.execute(query, [collection.series, keys])

    def _captures(self) -> dict[str, Any]:
        (found,) = records(
            self.db,
            f"""
            SELECT count(*) AS urls, count(*) FILTER (NOT revisit) AS urls_deduplicated,
                coalesce(sum(content_size), 0) AS bytes_uncompressed,
                coalesce(sum(content_size) FILTER (NOT revisit), 0) AS bytes_deduplicated,
                count(DISTINCT crawl_uid) AS crawls,
                min(timestamp) AS first_capture, max(timestamp) AS last_capture,
                avg((format NOT NULL)::INT) FILTER (fetch_status = 200) AS identified_formats,
                avg(({_IS_CHECKED})::INT) AS checked,
                avg(({_IS_REPLICATED})::INT) FILTER ({_IS_CHECKED}) AS replicated,
                avg(({_IS_LOST})::INT) FILTER ({_IS_CHECKED}) AS lost
            FROM chosen LEFT JOIN files ON key = warc_filename
            """,
        )
        national = under(self.national_tlds, "url_host_name")
        return found | {
            "distinct_urls": self._distinct(hashed("coalesce(url_normalized, url)")),
            "hosts": self._distinct("url_host_name"),
            "domains": self._distinct(_DOMAIN),
            "national_domains": self._distinct(_DOMAIN, national),
        }

    def _distinct(self, value: str, condition: str = "true") -> int:
        distinct = f"SELECT DISTINCT {value} FROM chosen WHERE {condition}"
        return int(single_value(self.db, f"SELECT count(*) FROM ({distinct})"))

    def _files(self, period: Period) -> dict[str, Any]:
        # Until a file is checked, nothing is known of its copies: that is not the same as 0.
        (found,) = records(
            self.db,
            f"""
            SELECT count(*) AS warc_files, coalesce(sum(size), 0) AS bytes_compressed,
                coalesce(sum(size) FILTER (NOT ({_IS_CHECKED})), 0) AS bytes_unchecked,
                sum(if({_IS_REPLICATED}, size, 0)) FILTER ({_IS_CHECKED}) AS bytes_replicated,
                sum(if({_IS_LOST}, size, 0)) FILTER ({_IS_CHECKED}) AS bytes_lost
            FROM files WHERE {_within("time", period)}
            """,
        )
        return found

    def _targets(self) -> dict[str, Any]:
        (found,) = records(
            self.db,
            """
            SELECT count(DISTINCT url_surtkey) AS targets, count(*) AS target_captures,
                count(DISTINCT series) AS collections
            FROM (
                SELECT DISTINCT series, url_surtkey, crawl_uid
                FROM chosen JOIN seeds USING (series, url_surtkey) WHERE fetch_status < 400
            )
            """,
        )
        return found

    def _access(self, period: Period) -> dict[str, Any]:
        """From the catalog, which has the files that are not indexed yet too."""
        selection = Selection(since=period.first, until=period.last)
        total = CaptureView(self.storage, UNRESTRICTED).count(selection)

        def visible(hidden: AccessFilter) -> float | None:
            count = (
                CaptureView(self.storage, hidden).count(selection) if hidden.conditions else total
            )
            return ratio(count, total)

        in_a_room = (Restriction.LISTED, Restriction.READING_ROOM)
        everywhere = (each for each in self.public.conditions if each.restriction not in in_a_room)
        with self.storage.catalog.read() as connection:
            indexed = statistics.searchable_captures(connection, period)
            daily = searches.daily(connection, period.first[:8])
        counted = [times for (day, _found), times in daily.items() if day <= period.last[:8]]
        return {
            "accessible": visible(AccessFilter(tuple(everywhere))),
            "accessible_online": visible(self.public),
            "full_text_indexed": ratio(indexed, total),
            "searches": sum(counted) if counted else None,
        }

    def _by_class(self, name: str, condition: str) -> Rows:
        materialize(
            self.db,
            "classes",
            f"""
            SELECT coalesce({name}, 'unknown') AS name, count(*) AS urls,
                coalesce(sum(content_size), 0)::BIGINT AS bytes
            FROM chosen WHERE {condition} GROUP BY 1
            """,
        )
        top = f"FROM classes ORDER BY urls DESC, name LIMIT {MAX_CLASSES}"
        rest = f"""
            SELECT 'all others' AS name, sum(urls) AS urls, sum(bytes) AS bytes
            FROM classes ANTI JOIN ({top}) USING (name) HAVING count(*) > 0
        """
        return records(self.db, top) + records(self.db, rest)


def _within(column: str, period: Period) -> str:
    return f"{column} BETWEEN '{period.first}' AND '{period.last}'"
