"""The contents of a crawl: what the web report counts, and the persistence report follows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from archiver import urls
from archiver.errors import UsageError
from archiver.extract import sniffing
from archiver.model import inconclusive
from archiver.model.capture import ScopeReason
from archiver.model.crawl import Crawl, CrawlKind
from archiver.model.dates import Period, to_timestamp
from archiver.tables import Connection
from archiver.tables.query import hashed, literal
from archiver.translation import N_, _, use_language
from archiver.translation.language import ENGLISH
from reports.common.queries import materialize, median, single_row, sql_list

DEFINITION = N_(
    "A content is a URL whose best capture in the crawl has status 200, revisits included, "
    "unless it was kept only as an embed or as support. A site is a host name with a content."
)

#: The types in the study's table 2, and their successors. Not style sheets or scripts.
_TEXT_TYPES = (
    r"text/(html|plain|xml|rtf|richtext|csv|tab-separated-values|markdown|x-tex)"
    r"|application/((xhtml|rss|atom)\+xml|xml|pdf|rtf|msword|x-tex|postscript|x-shockwave-flash"
    r"|.*(excel|powerpoint|officedocument|opendocument).*)"
)
#: Each matches the several names of one format.
_SYNONYMS = (
    *("xml|rss", "jpe?g", "png", "ico", "woff", "rtf", "zip", "pdf", "mpeg|mp3"),
    *("mp4|m4[abv]|3gp|quicktime", "wav", "ogg|opus", "flac", "aac", "aif", "mid", "flv"),
    *("webm|matroska", "asf|wm[av]", "avi$|msvideo", "real", "tar", "xz", "postscript|eps"),
    *("plain|tex$|subrip|srt|ssa|vtt",),
)
# Imported and older crawls hold challenges as captures. The tables lack the header that marks
# one, but have the server's name.
IS_CDN_REFUSAL = """
    fetch_status IN (403, 405)
    AND regexp_matches(http_server, '^(cloudflare|cloudfront|awselb|vercel|datadome)', 'i')
"""


@dataclass(frozen=True, slots=True)
class ContentFilter:
    """Which of a crawl's contents a report counts."""

    texts_only: bool = False
    tlds: tuple[str, ...] = ()

    @classmethod
    def typed(cls, texts_only: bool, tlds: Iterable[str]) -> "ContentFilter":
        words = (word for text in tlds for word in text.replace(",", " ").split())
        return cls(texts_only, tuple(sorted(set(map(_tld, words)))))

    @property
    def words(self) -> list[str]:
        """The filter in words, for a report's heading."""
        tlds = ", ".join(f".{tld}" for tld in self.tlds)
        under = [_("under %(tlds)s", tlds=tlds)] if tlds else []
        return [_("texts only")] * self.texts_only + under

    @property
    def suffix(self) -> str:
        """The filter as a suffix for the name of a published report."""
        with use_language(ENGLISH):
            return re.sub(r"[^a-z0-9]+", "-", "".join(f" {word}" for word in self.words))[:60]


def _tld(word: str) -> str:
    host = urls.site(urls.normalize(f"http://a.{word.strip('*.')}/") or "")
    if not re.fullmatch(r"a(\.[a-z0-9-]+)+", host):
        raise UsageError(f"{word!r} is not a top-level domain. Write it like pt.")
    return host.removeprefix("a.")


def under(tlds: Iterable[str], host: str) -> str:
    """SQL for whether `host` is under one of these domains."""
    endings = [f"ends_with({host}, {literal('.' + tld)})" for tld in tlds]
    return f"({' OR '.join(endings) or 'false'})"


def address(url: str) -> str:
    """SQL for a hash of a normalized URL without its scheme."""
    return hashed(f"substr({url}, strpos({url}, ':'))")


def rows_of(table: str, crawl: Crawl) -> str:
    return f"(FROM {table} WHERE crawl_uid = {literal(crawl.uid)})"


def materialize_contents(
    db: Connection, name: str, crawl: Crawl, content_filter: ContentFilter
) -> None:
    """Make `name` a view with a row for each content."""
    conditions = ["fetch_status = 200", "counts", *(["holds_text"] * content_filter.texts_only)]
    if content_filter.tlds:
        conditions.append(under(content_filter.tlds, "url_host_name"))
    materialize(
        db,
        name,
        f"""
        SELECT {hashed("url", "timestamp")} AS capture, {address("url_normalized")} AS address,
            hash(coalesce(content_sha256, content_digest)) AS digest, hash(document) AS document,
            url_host_name AS site, url_host_tld AS tld, url_protocol = 'https' AS https,
            length(url)::INT AS url_length, coalesce(url_query, '') <> '' AS dynamic,
            epoch(fetch_time)::BIGINT AS seconds, http_last_modified IS NOT NULL AS dated,
            epoch(fetch_time - last_modified) / 86400 AS age,
            content_size AS size, content_mime_type AS declared_type, type, language,
            {_mislabelled("type", "content_mime_detected")} AS mislabelled, http_server AS server,
            type IN {sql_list((sniffing.HTML, sniffing.XHTML))} AS is_page,
            regexp_full_match(type, {literal(_TEXT_TYPES)}) AS holds_text
        FROM (
            SELECT *, CASE WHEN content_mime_type NOT IN {sql_list(sniffing.VAGUE)}
                THEN content_mime_type ELSE coalesce(content_mime_detected, 'unknown') END AS type
            FROM ({_best_captures(crawl)})
        ) WHERE {" AND ".join(conditions)}
        """,
    )


def _mislabelled(declared: str, detected: str) -> str:
    # The first bytes do not show which office format a container holds.
    is_unknown = (
        f"{detected} IS NULL OR {detected} IN ({declared}, '{sniffing.ZIP}', '{sniffing.OLE}')"
    )
    is_synonym = " OR ".join(
        f"regexp_matches({declared}, '{name}') AND regexp_matches({detected}, '{name}')"
        for name in _SYNONYMS
    )
    return f"CASE WHEN {is_unknown} THEN false ELSE NOT ({is_synonym}) END"


def _best_captures(crawl: Crawl) -> str:
    """The best capture of each URL, and whether any of its captures counts.

    That is the last one, but a complete body is preferred to a partial one, and both
    to a temporary error.
    """
    rank = f"""CASE WHEN fetch_status >= 500 OR fetch_status = 408 OR {IS_CDN_REFUSAL}
            OR fetch_status IN {tuple(sorted(inconclusive.STATUSES))} THEN 0
        WHEN fetch_status = 206 THEN 1 WHEN content_truncated NOT NULL THEN 2 ELSE 3 END"""
    counts = "url_path <> '/robots.txt'"
    if crawl.kind is not CrawlKind.IMPORT:
        counts = (
            f"coalesce(scope NOT IN {sql_list((ScopeReason.EMBED, ScopeReason.SUPPORT))}, {counts})"
        )
    captures = rows_of("captures", crawl)
    # Most URLs are captured once, and only the others need sorting. A collision costs a sort.
    return f"""
        WITH repeated AS MATERIALIZED (
            SELECT hash(url) AS key FROM {captures} GROUP BY key HAVING count(*) > 1
        )
        SELECT *, {counts} AS counts FROM {captures} ANTI JOIN repeated ON key = hash(url)
        UNION ALL
        SELECT *, bool_or({counts}) OVER (PARTITION BY url)
        FROM {captures} SEMI JOIN repeated ON key = hash(url)
        QUALIFY 1 = row_number() OVER (
            PARTITION BY url
            ORDER BY {rank} DESC, timestamp DESC, warc_filename DESC, warc_record_offset DESC
        )
        """


@dataclass(frozen=True, slots=True)
class CrawlDates:
    """When a crawl's contents were captured."""

    #: The crawl's date, in seconds since 1970.
    median: float
    period: Period

    @property
    def timestamp(self) -> str:
        return timestamp(self.median)


def crawl_dates(db: Connection, contents: str) -> CrawlDates | None:
    """The capture times of the view `contents`. None if it is empty."""
    middle = median(db, f"SELECT seconds FROM {contents}")
    if middle is None:
        return None
    first, last = single_row(db, f"SELECT min(seconds), max(seconds) FROM {contents}")
    return CrawlDates(middle, Period(timestamp(first), timestamp(last)))


def timestamp(seconds: float) -> str:
    return to_timestamp(datetime.fromtimestamp(seconds, UTC))
