"""Computes one crawl's statistics, and makes the views that their queries read."""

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
from reports.common.queries import (
    count_values,
    create_view,
    materialize,
    records,
    shares,
    single_value,
)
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
    """The figures, distributions and rankings of one crawl."""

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
    """Read the large tables once, for all statistics of the crawl in the view `all_contents`."""
    site_graph.materialize_cross_site_links(db, "all_cross_site_links", crawl, "all_contents")
    _materialize_texts(db)
    create_view(db, "pages", "FROM texts WHERE is_page")
    _materialize_broken_links(db, crawl)


def compute_statistics(
    db: Connection, national_tlds: Sequence[str], *, texts_only: bool
) -> WebStatistics:
    condition = "holds_text" if texts_only else "true"
    create_view(
        db,
        "contents",
        f"SELECT *, {under(national_tlds, 'site')} AS in_country "
        f"FROM all_contents WHERE {condition}",
    )
    create_view(db, "linked", f"FROM all_linked WHERE {condition}")
    create_view(db, "cross_site_links", f"FROM all_cross_site_links WHERE {condition}")
    _materialize_sites(db)
    _materialize_digests(db)
    _materialize_links(db)
    return WebStatistics(
        {name: single_value(db, measure.query) for name, measure in MEASURES.items()},
        {each.name: count_values(db, each.values, each.bins) for each in DISTRIBUTIONS},
        _media_types(db),
        {score: _top_sites(db, score) for score in ("pagerank", "hub", "authority")},
    )


def _materialize_texts(db: Connection) -> None:
    # A document has several rows if several workers extracted it at once.
    materialize(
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


def _materialize_broken_links(db: Connection, crawl: Crawl) -> None:
    """A link that met a challenge or a rate limit is left out, but a 503 counts as broken."""
    materialize(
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
    materialize(
        db,
        "all_linked",
        f"""
        SELECT fault, holds_text FROM answers JOIN (
            SELECT links.address, bool_or(holds_text) AS holds_text
            FROM {links} AS links JOIN all_contents USING (capture) GROUP BY 1
        ) USING (address)
        """,
    )
    materialize(
        db,
        "page_faults",
        f"""
        SELECT capture IN (
            SELECT capture FROM {links}
            SEMI JOIN (FROM answers WHERE fault NOT NULL) USING (address)
        ) AS has_fault FROM all_contents WHERE is_page
        """,
    )


def _materialize_sites(db: Connection) -> None:
    materialize(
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


def _materialize_digests(db: Connection) -> None:
    materialize(
        db,
        "digests",
        f"""
        SELECT sum(copies)::BIGINT AS copies, count(*) AS sites
        FROM (SELECT digest, {hashed("site")}, count(*) AS copies FROM contents GROUP BY ALL)
        GROUP BY digest
        """,
    )


def _materialize_links(db: Connection) -> None:
    site_graph.rank_sites(db)
    create_view(
        db,
        "outward",
        "SELECT *, target IN (SELECT site FROM sites) AS is_national FROM cross_site_links",
    )
    create_view(db, "national", "FROM outward WHERE is_national")
    for name, key, of in (("outlinks", "capture", "is_page"), ("inlinks", "address", "true")):
        materialize(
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
