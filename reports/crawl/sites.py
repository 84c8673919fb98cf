"""The crawl report's lists of sites, each with its definition and its query."""

from dataclasses import dataclass
from typing import Any

from archiver.extract.sniffing import HTML, XHTML
from archiver.model.capture import ScopeReason
from archiver.model.crawl_log import SITE_LIMITS, TRAPS, FetchFailure, FetchOutcome, Refusal
from archiver.tables import Connection
from archiver.translation import N_, _
from archiver.urls import registered_domain
from reports.common import words
from reports.common.model import Exhibit, ReportTable, Unit
from reports.common.queries import materialize, records, single_value, sql_list
from reports.crawl.log import IS_TEMPORARY_ERROR

#: `archiver sql` can list the rest.
MAX_ROWS = 100_000
_PAGE_ROWS, _SUMMARY_ROWS = 25, 10
_AUXILIARY = sql_list((ScopeReason.EMBED, ScopeReason.SUPPORT))
_IS_KEPT = f"is_capture AND status = 200 AND reason NOT IN {_AUXILIARY}"
_UNREACHABLE = sql_list((Refusal.ROBOTS_UNREACHABLE, Refusal.SITE_DOWN))
_IN_OTHER_LISTS = sql_list((FetchFailure.CHALLENGE, Refusal.LONG_WAIT))
_RANKED_REASONS = f"[{', '.join(repr(str(reason)) for reason in ScopeReason)}]"


@dataclass(frozen=True, slots=True, kw_only=True)
class SiteList:
    """The definition of one list of sites in the crawl report."""

    name: str
    title: str
    #: A sentence about `%(sites)s`, which is "3 sites" or "No site".
    finding: str
    definition: str
    #: The columns after the site's name.
    columns: tuple[tuple[str, Unit], ...]
    query: str
    order: str


def _flagged(reasons: frozenset[str]) -> str:
    """The sites whose URLs were refused, or were fetched and noted, for one of these."""
    return f"""
        SELECT site, sign AS reason, count(*) AS urls, min(url) AS example FROM (
            SELECT if(reason = '{Refusal.TOO_MANY_SITES}', registered_domain(site), site) AS site,
                url, reason AS sign FROM results WHERE outcome = '{FetchOutcome.REFUSED}'
            UNION ALL
            SELECT site, url, unnest(string_split(notes, ',')) FROM results WHERE notes NOT NULL
        ) WHERE sign IN {sql_list(reasons)} GROUP BY site, sign
    """


def _missed_for(reason: str) -> str:
    """The sites with URLs that were not captured for this reason, and how many others were."""
    return f"""
        SELECT site, count(*) FILTER (reason = '{reason}') AS urls,
            count(*) FILTER ({_IS_KEPT}) AS kept, min(url) FILTER (reason = '{reason}') AS example
        FROM results SEMI JOIN (FROM results WHERE reason = '{reason}') USING (site) GROUP BY site
    """


_MISSED_COLUMNS = (
    (N_("URLs missed"), Unit.COUNT),
    (N_("URLs kept"), Unit.COUNT),
    (N_("For example"), Unit.ADDRESS),
)
_FLAG_COLUMNS = (
    (N_("Reason"), Unit.TEXT),
    (N_("URLs"), Unit.COUNT),
    (N_("For example"), Unit.ADDRESS),
)

LISTS = (
    SiteList(
        name="admitted",
        title=N_("Sites admitted"),
        finding=N_("%(sites)s had pages or files kept."),
        definition=N_(
            "Sites with a capture of status 200 that is not an embed or support, with "
            "their best scope reason and commonest language. Those outside the core come first."
        ),
        columns=(
            (N_("Reason"), Unit.TEXT),
            (N_("Language"), Unit.TEXT),
            (N_("Captures"), Unit.COUNT),
        ),
        query=f"""
            SELECT site, reason, language, captures FROM (
                SELECT site, count(*) AS captures,
                    arg_min(reason, coalesce(list_position({_RANKED_REASONS}, reason), 9)) AS reason
                FROM results WHERE {_IS_KEPT} GROUP BY site
            ) LEFT JOIN site_languages USING (site)
        """,
        order=f"reason = '{ScopeReason.CORE}', captures DESC",
    ),
    SiteList(
        name="refused",
        title=N_("Sites refused"),
        finding=N_("%(sites)s had URLs refused and nothing kept."),
        definition=N_(
            "Sites of which nothing but embeds and support was kept, with the rule that "
            "refused them most. Those that were fetched and judged by their language come first."
        ),
        columns=((N_("Reason"), Unit.TEXT), (N_("Language"), Unit.TEXT), (N_("URLs"), Unit.COUNT)),
        query=f"""
            SELECT site, reason, language, urls FROM (
                SELECT site, sum(urls) AS urls,
                    arg_min(reason, (reason <> '{Refusal.LANGUAGE}', -urls, reason)) AS reason
                FROM (
                    SELECT site, reason, count(*) AS urls FROM results
                    WHERE outcome = '{FetchOutcome.REFUSED}' GROUP BY ALL
                ) ANTI JOIN (FROM results WHERE {_IS_KEPT}) USING (site) GROUP BY site
            ) LEFT JOIN site_languages USING (site)
        """,
        order=f"reason <> '{Refusal.LANGUAGE}', urls DESC",
    ),
    SiteList(
        name="challenged",
        title=N_("Sites that challenged the crawler"),
        finding=N_("%(sites)s kept the crawler out with a challenge."),
        definition=N_(
            "Sites whose firewall or CDN responded with a bot challenge, on every "
            "attempt. Ask their owners to allow the crawler's user agent and addresses."
        ),
        columns=_MISSED_COLUMNS,
        query=_missed_for(FetchFailure.CHALLENGE),
        order="urls DESC",
    ),
    SiteList(
        name="deferred",
        title=N_("Sites deferred"),
        finding=N_("%(sites)s asked for a longer wait than the crawl allows."),
        definition=N_(
            "Sites whose Retry-After or Crawl-delay was too long to wait for "
            "(crawl.max_wait). Crawl them again later, or ask their owners for a higher rate."
        ),
        columns=_MISSED_COLUMNS,
        query=_missed_for(Refusal.LONG_WAIT),
        order="urls DESC",
    ),
    SiteList(
        name="failing",
        title=N_("Sites that failed"),
        finding=N_("%(sites)s failed to deliver some URLs."),
        definition=N_(
            "Sites with URLs whose best attempt got no response, a server error, a rate "
            "limit or only a part of the body."
        ),
        columns=_FLAG_COLUMNS,
        query=f"""
            SELECT site, cause AS reason, count(*) AS urls, min(url) AS example FROM (
                SELECT site, url, CASE WHEN reason IN {_IN_OTHER_LISTS} THEN NULL
                    WHEN {IS_TEMPORARY_ERROR} THEN 'http-' || status
                    WHEN outcome = '{FetchOutcome.FAILED}' OR reason IN {_UNREACHABLE} THEN reason
                    WHEN is_capture AND is_truncated THEN 'truncated' END AS cause
                FROM results
            ) WHERE cause NOT NULL GROUP BY site, cause
        """,
        order="urls DESC, reason",
    ),
    SiteList(
        name="limited",
        title=N_("Sites that hit a limit"),
        finding=N_("%(sites)s hit a limit."),
        definition=N_("Sites with URLs refused, or bodies truncated, by a limit of the settings."),
        columns=_FLAG_COLUMNS,
        query=_flagged(SITE_LIMITS | {"size-limit"}),
        order="urls DESC, reason",
    ),
    SiteList(
        name="traps",
        title=N_("Sites that look like traps"),
        finding=N_("%(sites)s showed a sign of being a trap."),
        definition=N_(
            "Sites that seem to generate endless URLs, answer 200 for any path (a soft "
            "404), or send a body meant to stall a crawler. A domain with too many subdomains is "
            "listed once."
        ),
        columns=_FLAG_COLUMNS,
        query=_flagged(TRAPS | {"soft-404", "slow-drip", "compression-bomb"}),
        order="urls DESC, reason",
    ),
    SiteList(
        name="scripted",
        title=N_("Sites that seem empty without their scripts"),
        finding=N_("%(sites)s seemed to need a browser."),
        definition=N_(
            "Sites where at least half of the pages have a script, under 200 bytes of "
            "text, fewer than 3 links and no frame or refresh. The crawler runs no scripts."
        ),
        columns=(
            (N_("Empty pages"), Unit.COUNT),
            (N_("Pages"), Unit.COUNT),
            (N_("For example"), Unit.ADDRESS),
        ),
        query=f"""
            WITH pages AS NOT MATERIALIZED (
                SELECT DISTINCT url_host_name AS site, url, hash(document) IN (
                    SELECT hash(document) FROM documents WHERE scripts > 0 AND text_size < 200
                ) AS is_bare FROM captures
                WHERE fetch_status = 200 AND content_mime_detected IN {sql_list((HTML, XHTML))}
                    AND coalesce(scope, '') NOT IN {_AUXILIARY} AND content_truncated IS NULL
            )
            SELECT site, count(*) FILTER (is_empty) AS empty_pages, count(*) AS pages,
                min(url) FILTER (is_empty) AS example
            FROM (
                SELECT site, url, is_bare AND url NOT IN (
                    SELECT source_url FROM links
                    SEMI JOIN (FROM pages WHERE is_bare) ON url = source_url GROUP BY 1
                    HAVING count_if(kind = 'link') >= 3 OR bool_or(kind IN ('frame', 'refresh'))
                ) AS is_empty FROM pages
            ) GROUP BY site HAVING 2 * empty_pages >= pages
        """,
        order="empty_pages DESC",
    ),
)


@dataclass(frozen=True, slots=True)
class SiteRows:
    """The number of sites in a list, and its rows."""

    sites: int
    #: The first `MAX_ROWS`.
    rows: list[dict[str, Any]]


def find(db: Connection) -> dict[str, SiteRows]:
    db.create_function("registered_domain", registered_domain)
    materialize(
        db,
        "site_languages",
        """
        SELECT site, arg_min(language, (-count, language)) AS language FROM (
            SELECT site, language, count(*) AS count FROM (
                SELECT site, language FROM log
                UNION ALL
                SELECT url_host_name, language FROM captures
                WHERE fetch_status = 200 AND url_path <> '/robots.txt'
            ) WHERE language NOT NULL GROUP BY ALL
        ) GROUP BY site
        """,
    )
    found = {}
    for site_list in LISTS:
        db.execute(f"CREATE OR REPLACE TEMP TABLE listed AS {site_list.query}")
        rows = records(db, f"FROM listed ORDER BY {site_list.order}, site LIMIT {MAX_ROWS}")
        found[site_list.name] = SiteRows(
            single_value(db, "SELECT count(DISTINCT site) FROM listed"), rows
        )
    return found


def exhibit(site_list: SiteList, found: SiteRows) -> Exhibit:
    subject = words.sites(found.sites) if found.sites else _("No site")
    definition = _(site_list.definition)
    if len(found.rows) == MAX_ROWS:
        definition += " " + _("The list ends at %(count)s rows.", count=Unit.COUNT.show(MAX_ROWS))
    return Exhibit(
        name=site_list.name,
        title=_(site_list.title),
        finding=_(site_list.finding, sites=subject),
        definition=definition,
        table=ReportTable(
            [(_("Site"), Unit.ADDRESS), *words.headings(site_list.columns)],
            [list(row.values()) for row in found.rows],
        ),
        page_rows=_PAGE_ROWS,
        in_summary=True,
        summary_rows=_SUMMARY_ROWS,
    )
