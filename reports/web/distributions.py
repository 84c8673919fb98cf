"""Each distribution of the web report: its definition, its query, and the text of its finding.

A finding may name any measure, and `%(top)s` and `%(top_share)s` for the commonest class
(`%(top_language)s` for its name, if it is a language).
"""

from dataclasses import dataclass

from archiver.translation import N_
from reports.common.queries import Bins


@dataclass(frozen=True, slots=True, kw_only=True)
class Distribution:
    """The definition of one histogram or breakdown in the web report."""

    name: str
    title: str
    #: What is counted, and by what.
    noun: str
    by: str
    #: SQL with a row for each item counted, holding its category or its number.
    values: str
    #: None where the values are names.
    bins: Bins | None = None
    finding: str
    definition: str


_LINKS = Bins.of_counts(0, 0, 1, 2, 5, 10, 100, 1000)

SITES = (
    Distribution(
        name="contents_per_site",
        title=N_("Contents a site"),
        noun=N_("sites"),
        by=N_("Contents"),
        values="SELECT contents FROM sites",
        bins=Bins.of_counts(1, 1, 10, 100, 1000, 10_000),
        finding=N_(
            "The mean number of contents is %(contents_per_site)s; %(single_content_sites)s of "
            "sites have just one, and %(small_sites)s at most 100."
        ),
        definition=N_("Sites, by their number of contents."),
    ),
    Distribution(
        name="tlds",
        title=N_("Top-level domains"),
        noun=N_("sites"),
        by=N_("Domain"),
        values="SELECT tld FROM sites",
        finding=N_(
            "The commonest top-level domain is .%(top)s, with %(top_share)s of sites, and "
            "%(www_sites)s of all names start with www."
        ),
        definition=N_("Sites, by the last label of their names. An IP address counts as unknown."),
    ),
    Distribution(
        name="servers",
        title=N_("Server software"),
        noun=N_("sites"),
        by=N_("Server"),
        values="SELECT server FROM sites",
        finding=N_("The commonest server is %(top)s, on %(top_share)s of sites."),
        definition=N_(
            "Sites, by the product that the Server header of most of their contents names."
        ),
    ),
    Distribution(
        name="https",
        title=N_("Use of https"),
        noun=N_("sites"),
        by=N_("Scheme"),
        values="SELECT if(https, if(http, 'both', 'https only'), 'http only') FROM sites",
        finding=N_("%(https_sites)s of sites use https, and it carries %(https)s of contents."),
        definition=N_("Sites, by the schemes of their contents."),
    ),
)

CONTENTS = (
    Distribution(
        name="url_length",
        title=N_("Length of URLs"),
        noun=N_("contents"),
        by=N_("Characters"),
        values="SELECT url_length FROM contents",
        bins=Bins.of_counts(1, 20, 40, 60, 80, 100, 150, 200),
        finding=N_("A URL has %(url_length)s characters on average, and %(dynamic)s have a query."),
        definition=N_(
            "Contents, by the characters in their URLs. One with a query is called dynamic."
        ),
    ),
    Distribution(
        name="last_modified",
        title=N_("Age, by Last-Modified"),
        noun=N_("contents"),
        by=N_("Age"),
        # Servers' clocks drift, so only a date over a day ahead is treated as invalid.
        values="SELECT if(age >= -1, age, NULL) FROM contents",
        bins=Bins(
            (1, 7, 30, 365, 1826, 10**6),
            ("≤1 day", "≤1 week", "≤1 month", "≤1 year", "≤5 years", "older", "no date"),
        ),
        finding=N_("%(last_modified)s of contents say when they were last modified."),
        definition=N_(
            "Contents, by the time from their Last-Modified header to their capture. A "
            "date that cannot be read, or lies over a day ahead, counts as no date."
        ),
    ),
    Distribution(
        name="size",
        title=N_("Size of contents"),
        noun=N_("contents"),
        by=N_("Kilobytes"),
        values="SELECT size / 1000 FROM contents WHERE size IS NOT NULL",
        bins=Bins(
            (1, 4, 16, 64, 256, 1000, 10_000),
            ("≤1", "1–4", "4–16", "16–64", "64–256", "256–1,000", "1,000–10,000", ">10,000"),
        ),
        finding=N_("A content has %(size)s on average, and the commonest class is %(top)s kB."),
        definition=N_("Contents, by their decoded size."),
    ),
    Distribution(
        name="languages",
        title=N_("Languages"),
        noun=N_("texts"),
        by=N_("Language"),
        values="SELECT language FROM contents WHERE holds_text AND in_country",
        finding=N_(
            "The commonest language is %(top_language)s, with %(top_share)s of the texts under the "
            "national domain."
        ),
        definition=N_(
            "Text contents under the national top-level domain, by the ISO code of the "
            "language that their text is in."
        ),
    ),
    Distribution(
        name="duplicates",
        title=N_("Duplicates"),
        noun=N_("digests"),
        by=N_("Duplicates"),
        values="SELECT copies - 1 FROM digests",
        bins=Bins.of_counts(0, 0, 1, 2, 3, 4, 5, 10, 100, 1000),
        finding=N_(
            "%(duplicates)s of contents repeat another: %(duplicates_within_sites)s within their "
            "own site, and %(duplicates_across_sites)s across sites."
        ),
        definition=N_(
            "Distinct digests of the decoded body, by how many further contents have them. "
            "The share of duplicates is 1 − distinct digests ÷ contents."
        ),
    ),
)

LINKS = (
    Distribution(
        name="outlinks_per_page",
        title=N_("Links to other sites"),
        noun=N_("pages"),
        by=N_("Links to other sites"),
        values="SELECT links FROM outlinks",
        bins=_LINKS,
        finding=N_(
            "On average a page links to %(outlinks_per_page)s URLs on other sites of the crawl, "
            "and %(pages_without_outlinks)s of pages link to none."
        ),
        definition=N_(
            "HTML contents, by their distinct link targets on another site of the crawl. "
            "Embeds, such as pictures and scripts, are not links."
        ),
    ),
    Distribution(
        name="national_links",
        title=N_("Where links between sites lead"),
        noun=N_("links"),
        by=N_("Target"),
        values="SELECT CASE WHEN NOT is_national THEN 'outside the crawl' "
        "WHEN to_home THEN 'a home page' ELSE 'a deeper page' END FROM outward",
        finding=N_(
            "%(national_links)s of the links that leave a site end on another site of the crawl."
        ),
        definition=N_(
            "Distinct links from a content to another host. A home page is a site's root, "
            "or the index or default file there."
        ),
    ),
    Distribution(
        name="contents_with_inlinks",
        title=N_("Links to a content"),
        noun=N_("contents"),
        by=N_("Links from other sites"),
        values="SELECT links FROM inlinks",
        bins=_LINKS,
        finding=N_("%(contents_with_inlinks)s of contents are linked to from another site."),
        definition=N_(
            "Contents, by the links to them from the crawl's other sites, by any scheme."
        ),
    ),
    Distribution(
        name="sites_with_inlinks",
        title=N_("Links to a site"),
        noun=N_("sites"),
        by=N_("Sites that link to it"),
        values="SELECT inlinks FROM ranks",
        bins=_LINKS,
        finding=N_(
            "%(sites_with_inlinks)s of sites are linked to from another; no link between the "
            "crawl's sites leads to the rest."
        ),
        definition=N_("Sites, by how many other sites of the crawl link to them."),
    ),
)

QUALITY = (
    Distribution(
        name="broken_links",
        title=N_("Broken links"),
        noun=N_("linked URLs"),
        by=N_("Answer"),
        values="SELECT coalesce(fault, 'works') FROM linked",
        finding=N_(
            "%(broken_links)s of linked URLs are broken, and %(pages_with_broken_links)s of pages "
            "link to one."
        ),
        definition=N_(
            "The distinct URLs that contents link to and that the crawl asked for, by its "
            "last answer. A redirect counts as working."
        ),
    ),
    Distribution(
        name="doctypes",
        title=N_("Doctypes"),
        noun=N_("pages"),
        by=N_("Doctype"),
        values="SELECT doctype FROM pages",
        finding=N_("The commonest doctype is %(top)s, on %(top_share)s of pages."),
        definition=N_("HTML contents, by the kind of document type that they declare."),
    ),
)

DISTRIBUTIONS = (*SITES, *CONTENTS, *LINKS, *QUALITY)
