"""Surveying one crawl: the views that the measures read, and all that they give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from archiver.model.crawl import Crawl
from archiver.tables import Connection
from archiver.tables.graph import IS_LINK
from archiver.tables.query import hashed
from reports.common import site_graph
from reports.common.attempts import best_attempts
from reports.common.contents import address, rows_of, under
from reports.common.queries import alias, keep, one, records, shares, tally
from reports.web.distributions import DISTRIBUTIONS
from reports.web.measures import MEASURES

TOP = 10

#: Unlike a string, an enum in a group's state can spill to disk.
_DOCTYPES = "ENUM ('none', 'other', 'HTML 2 or 3', 'HTML 4', 'XHTML', 'HTML 5')"
_DOCTYPE = """
    CASE WHEN doctype IS NULL THEN 'none'
        WHEN doctype ILIKE '%xhtml%' THEN 'XHTML'
        WHEN doctype ILIKE '%html 4%' THEN 'HTML 4'
        WHEN regexp_matches(doctype, 'html [23]', 'i') THEN 'HTML 2 or 3'
        WHEN regexp_matches(doctype, '^ *html *$|legacy-compat', 'i') THEN 'HTML 5'
        ELSE 'other' END
"""


@dataclass(frozen=True, slots=True)
class WebStatistics:
    figures: dict[str, float | None]
    distributions: dict[str, dict[str, int]]
    media_types: list[dict[str, Any]]
    #: By `pagerank`, `hub` and `authority`.
    top_sites: dict[str, list[dict[str, Any]]]

    @property
    def values(self) -> dict[str, Any]:
        """As JSON."""
        named = ("tlds", "servers", "languages", "doctypes")
        return {
            **self.figures,
            **{name: shares(self.distributions[name]) for name in named},
            "media_types": self.media_types,
            "top_sites": self.top_sites["pagerank"],
            "hubs": self.top_sites["hub"],
            "authorities": self.top_sites["authority"],
            "distributions": self.distributions,
        }


def prepare(db: Connection, crawl: Crawl) -> None:
    """Read the large tables once, for all the surveys of the crawl in the view `all_contents`."""
    site_graph.keep_crossings(db, "all_crossings", crawl, "all_contents")
    _keep_texts(db)
    alias(db, "pages", "FROM texts WHERE is_page")
    _keep_faults(db, crawl)


def survey(db: Connection, national_tlds: Sequence[str], *, texts_only: bool) -> WebStatistics:
    chosen = "holds_text" if texts_only else "true"
    alias(
        db,
        "contents",
        f"SELECT *, {under(national_tlds, 'site')} AS in_country FROM all_contents WHERE {chosen}",
    )
    alias(db, "linked", f"FROM all_linked WHERE {chosen}")
    alias(db, "crossings", f"FROM all_crossings WHERE {chosen}")
    _keep_sites(db)
    _keep_digests(db)
    _keep_links(db)
    return WebStatistics(
        {name: one(db, measure.query) for name, measure in MEASURES.items()},
        {each.name: tally(db, each.values, each.classes) for each in DISTRIBUTIONS},
        _media_types(db),
        {score: _top_sites(db, score) for score in ("pagerank", "hub", "authority")},
    )


def _keep_texts(db: Connection) -> None:
    # A document has several rows if several workers met it at once.
    keep(
        db,
        "texts",
        f"""
        WITH wanted AS NOT MATERIALIZED (FROM all_contents WHERE holds_text)
        SELECT type, is_page, size, facts.* EXCLUDE (document) FROM wanted JOIN (
            SELECT hash(document) AS document, max(text_size) AS text_size,
                max(images) AS images, max(images_without_alt) AS bare_images,
                bool_or(trim(coalesce(title, '')) <> '') AS has_title,
                bool_or(trim(coalesce(language_declared, '')) <> '') AS has_language,
                bool_or(lower(charset_declared) = lower(content_charset)) AS right_charset,
                max(({_DOCTYPE})::{_DOCTYPES})::VARCHAR AS doctype
            FROM documents WHERE hash(document) IN (SELECT document FROM wanted) GROUP BY 1
        ) AS facts USING (document)
        """,
    )


def _keep_faults(db: Connection, crawl: Crawl) -> None:
    """A link that only the crawler was kept from is neither broken nor whole. A 503 is broken."""
    keep(
        db,
        "answers",
        f"""
        SELECT address, CASE WHEN status IS NULL THEN 'no answer'
            WHEN status IN (404, 410) THEN 'not found'
            WHEN status >= 500 THEN 'server error'
            WHEN status >= 400 THEN 'other client error' END AS fault
        FROM ({best_attempts(crawl)}) WHERE NOT is_inconclusive OR status = 503
        """,
    )
    links = f"""(
        SELECT {site_graph.SOURCE} AS capture, {address("target_url")} AS address
        FROM {rows_of("links", crawl)} WHERE {IS_LINK}
    )"""
    keep(
        db,
        "all_linked",
        f"""
        SELECT fault, holds_text FROM answers JOIN (
            SELECT links.address, bool_or(holds_text) AS holds_text
            FROM {links} AS links JOIN all_contents USING (capture) GROUP BY 1
        ) USING (address)
        """,
    )
    keep(
        db,
        "page_faults",
        f"""
        SELECT capture IN (
            SELECT capture FROM {links}
            SEMI JOIN (FROM answers WHERE fault NOT NULL) USING (address)
        ) AS has_fault FROM all_contents WHERE is_page
        """,
    )


def _keep_sites(db: Connection) -> None:
    keep(
        db,
        "sites",
        r"""
        SELECT site, min(tld) AS tld, sum(contents)::BIGINT AS contents,
            bool_or(https) AS https, bool_or(http) AS http,
            arg_min(server, (-contents, server)) AS server
        FROM (
            SELECT site, tld, nullif(regexp_extract(trim(server), '^[^/\s(,]*'), '') AS server,
                sum(contents) AS contents, bool_or(https) AS https, bool_or(NOT https) AS http
            FROM (SELECT site, tld, server, https, count(*) AS contents FROM contents GROUP BY ALL)
            GROUP BY 1, 2, 3
        ) GROUP BY site
        """,
    )


def _keep_digests(db: Connection) -> None:
    keep(
        db,
        "digests",
        f"""
        SELECT sum(copies)::BIGINT AS copies, count(*) AS sites
        FROM (SELECT digest, {hashed("site")}, count(*) AS copies FROM contents GROUP BY ALL)
        GROUP BY digest
        """,
    )


def _keep_links(db: Connection) -> None:
    site_graph.rank_sites(db)
    alias(
        db, "outward", "SELECT *, target IN (SELECT site FROM sites) AS is_national FROM crossings"
    )
    alias(db, "national", "FROM outward WHERE is_national")
    for name, key, of in (("outlinks", "capture", "is_page"), ("inlinks", "address", "true")):
        keep(
            db,
            name,
            f"""
            SELECT coalesce(links, 0) AS links FROM contents LEFT JOIN (
                SELECT {key}, count(*) AS links FROM national GROUP BY {key}
            ) USING ({key}) WHERE {of}
            """,
        )


def _media_types(db: Connection) -> list[dict[str, Any]]:
    return records(
        db,
        """
        SELECT type, contents, contents / sum(contents) OVER () AS share,
            size, text_size, text_ratio
        FROM (SELECT type, count(*) AS contents, avg(size) AS size FROM contents GROUP BY type)
        LEFT JOIN (
            SELECT type, avg(text_size) AS text_size,
                sum(text_size) / nullif(sum(size), 0) AS text_ratio
            FROM texts WHERE text_size IS NOT NULL GROUP BY type
        ) USING (type) ORDER BY contents DESC, type
        """,
    )


def _top_sites(db: Connection, score: str) -> list[dict[str, Any]]:
    return records(db, f"FROM ranks WHERE {score} > 0 ORDER BY {score} DESC, site LIMIT {TOP}")
