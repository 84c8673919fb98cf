"""Each distribution of the web report: its definition, its query, and the text of its finding.

A finding may name any measure, and `{top}` and `{top_share}` for the commonest class
(`{top_language}` for its name, if it is a language).
"""

from dataclasses import dataclass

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
        title="Contents a site",
        noun="sites",
        by="Contents",
        values="SELECT contents FROM sites",
        bins=Bins.of_counts(1, 1, 10, 100, 1000, 10_000),
        finding="The mean number of contents is {contents_per_site}; {single_content_sites} of "
        "sites have just one, and {small_sites} at most 100.",
        definition="Sites, by their number of contents.",
    ),
    Distribution(
        name="tlds",
        title="Top-level domains",
        noun="sites",
        by="Domain",
        values="SELECT tld FROM sites",
        finding="The commonest top-level domain is .{top}, with {top_share} of sites, and "
        "{www_sites} of all names start with www.",
        definition="Sites, by the last label of their names. An IP address counts as unknown.",
    ),
    Distribution(
        name="servers",
        title="Server software",
        noun="sites",
        by="Server",
        values="SELECT server FROM sites",
        finding="The commonest server is {top}, on {top_share} of sites.",
        definition="Sites, by the product that the Server header of most of their contents names.",
    ),
    Distribution(
        name="https",
        title="Use of https",
        noun="sites",
        by="Scheme",
        values="SELECT if(https, if(http, 'both', 'https only'), 'http only') FROM sites",
        finding="{https_sites} of sites use https, and it carries {https} of contents.",
        definition="Sites, by the schemes of their contents.",
    ),
)

CONTENTS = (
    Distribution(
        name="url_length",
        title="Length of URLs",
        noun="contents",
        by="Characters",
        values="SELECT url_length FROM contents",
        bins=Bins.of_counts(1, 20, 40, 60, 80, 100, 150, 200),
        finding="A URL has {url_length} characters on average, and {dynamic} have a query.",
        definition="Contents, by the characters in their URLs. One with a query is called dynamic.",
    ),
    Distribution(
        name="last_modified",
        title="Age, by Last-Modified",
        noun="contents",
        by="Age",
        # Servers' clocks drift, so only a date over a day ahead is treated as invalid.
        values="SELECT if(age >= -1, age, NULL) FROM contents",
        bins=Bins(
            (1, 7, 30, 365, 1826, 10**6),
            ("≤1 day", "≤1 week", "≤1 month", "≤1 year", "≤5 years", "older", "no date"),
        ),
        finding="{last_modified} of contents say when they were last modified.",
        definition="Contents, by the time from their Last-Modified header to their capture. A "
        "date that cannot be read, or lies over a day ahead, counts as no date.",
    ),
    Distribution(
        name="size",
        title="Size of contents",
        noun="contents",
        by="Kilobytes",
        values="SELECT size / 1000 FROM contents WHERE size IS NOT NULL",
        bins=Bins(
            (1, 4, 16, 64, 256, 1000, 10_000),
            ("≤1", "1–4", "4–16", "16–64", "64–256", "256–1,000", "1,000–10,000", ">10,000"),
        ),
        finding="A content has {size} on average, and the commonest class is {top} kB.",
        definition="Contents, by their decoded size.",
    ),
    Distribution(
        name="languages",
        title="Languages",
        noun="texts",
        by="Language",
        values="SELECT language FROM contents WHERE holds_text AND in_country",
        finding="The commonest language is {top_language}, with {top_share} of the texts under the "
        "national domain.",
        definition="Text contents under the national top-level domain, by the ISO code of the "
        "language that their text is in.",
    ),
    Distribution(
        name="duplicates",
        title="Duplicates",
        noun="digests",
        by="Duplicates",
        values="SELECT copies - 1 FROM digests",
        bins=Bins.of_counts(0, 0, 1, 2, 3, 4, 5, 10, 100, 1000),
        finding="{duplicates} of contents repeat another: {duplicates_within_sites} within their "
        "own site, and {duplicates_across_sites} across sites.",
        definition="Distinct digests of the decoded body, by how many further contents have them. "
        "The share of duplicates is 1 − distinct digests ÷ contents.",
    ),
)

LINKS = (
    Distribution(
        name="outlinks_per_page",
        title="Links to other sites",
        noun="pages",
        by="Links to other sites",
        values="SELECT links FROM outlinks",
        bins=_LINKS,
        finding="On average a page links to {outlinks_per_page} URLs on other sites of the crawl, "
        "and {pages_without_outlinks} of pages link to none.",
        definition="HTML contents, by their distinct link targets on another site of the crawl. "
        "Embeds, such as pictures and scripts, are not links.",
    ),
    Distribution(
        name="national_links",
        title="Where links between sites lead",
        noun="links",
        by="Target",
        values="SELECT CASE WHEN NOT is_national THEN 'outside the crawl' "
        "WHEN to_home THEN 'a home page' ELSE 'a deeper page' END FROM outward",
        finding="{national_links} of the links that leave a site end on another site of the crawl.",
        definition="Distinct links from a content to another host. A home page is a site's root, "
        "or the index or default file there.",
    ),
    Distribution(
        name="contents_with_inlinks",
        title="Links to a content",
        noun="contents",
        by="Links from other sites",
        values="SELECT links FROM inlinks",
        bins=_LINKS,
        finding="{contents_with_inlinks} of contents are linked to from another site.",
        definition="Contents, by the links to them from the crawl's other sites, by any scheme.",
    ),
    Distribution(
        name="sites_with_inlinks",
        title="Links to a site",
        noun="sites",
        by="Sites that link to it",
        values="SELECT inlinks FROM ranks",
        bins=_LINKS,
        finding="{sites_with_inlinks} of sites are linked to from another; no link between the "
        "crawl's sites leads to the rest.",
        definition="Sites, by how many other sites of the crawl link to them.",
    ),
)

QUALITY = (
    Distribution(
        name="broken_links",
        title="Broken links",
        noun="linked URLs",
        by="Answer",
        values="SELECT coalesce(fault, 'works') FROM linked",
        finding="{broken_links} of linked URLs are broken, and {pages_with_broken_links} of pages "
        "link to one.",
        definition="The distinct URLs that contents link to and that the crawl asked for, by its "
        "last answer. A redirect counts as working.",
    ),
    Distribution(
        name="doctypes",
        title="Doctypes",
        noun="pages",
        by="Doctype",
        values="SELECT doctype FROM pages",
        finding="The commonest doctype is {top}, on {top_share} of pages.",
        definition="HTML contents, by the kind of document type that they declare.",
    ),
)

DISTRIBUTIONS = (*SITES, *CONTENTS, *LINKS, *QUALITY)
