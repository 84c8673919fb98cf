"""What each statistic is called and how it is counted, and those that the archive cannot know."""

from dataclasses import dataclass

from archiver.translation import N_
from reports.common.model import Unit


@dataclass(frozen=True, slots=True)
class IsoStatistic:
    """One figure of the report."""

    #: Its key in JSON.
    name: str
    label: str
    unit: Unit
    #: How it is counted; or, if the archive cannot know it, where to find it.
    method: str


def _count(name: str, label: str, method: str) -> IsoStatistic:
    return IsoStatistic(name, label, Unit.COUNT, method)


def _bytes(name: str, label: str, method: str) -> IsoStatistic:
    return IsoStatistic(name, label, Unit.BYTES, method)


def _share(name: str, label: str, method: str) -> IsoStatistic:
    return IsoStatistic(name, label, Unit.SHARE, method)


COLLECTION = (
    _count(
        "targets",
        N_("Targets"),
        N_("The collections' present seeds that their crawls captured with a status under 400."),
    ),
    _count(
        "target_captures",
        N_("Target captures"),
        N_("Each target, once for each crawl of its collection that captured it."),
    ),
    _count("collections", N_("Curated collections"), N_("Those with a target captured.")),
    _count("crawls", N_("Crawls"), N_("Those with a capture, imports included.")),
    _count("urls", N_("URLs"), N_("Captures of any status, duplicates included.")),
    _count(
        "urls_deduplicated",
        N_("URLs after deduplication"),
        N_("Captures that are not revisit records."),
    ),
    _count(
        "distinct_urls", N_("Distinct URLs"), N_("Each URL once, however often it was captured.")
    ),
    _count("hosts", N_("Hosts"), N_("Host names with a capture.")),
    _count("domains", N_("Domains"), N_("Registered domains, by the Public Suffix List.")),
    _count(
        "national_domains",
        N_("National domains"),
        N_("Those under the national top-level domains."),
    ),
    _bytes(
        "bytes_uncompressed",
        N_("Size, uncompressed"),
        N_("The decoded bodies of all captures, duplicates included."),
    ),
    _bytes(
        "bytes_deduplicated",
        N_("Size, uncompressed, after deduplication"),
        N_("The same, without revisit records."),
    ),
    _bytes("bytes_compressed", N_("Size, compressed"), N_("One copy of the files, as stored.")),
    _count(
        "warc_files",
        N_("WARC and ARC files"),
        N_("A file counts in the year of its first capture."),
    ),
)

USAGE = (
    _count(
        "searches",
        N_("Searches"),
        N_("On the portal, and only on the days that portal.search_log_days still keeps."),
    ),
)

PRESERVATION = (
    _bytes(
        "bytes_replicated", N_("Replicated"), N_("Files last found sound in two stores or more.")
    ),
    _bytes(
        "bytes_lost",
        N_("Lost or deteriorated"),
        N_("Files of which every copy was last found missing or damaged."),
    ),
    _bytes("bytes_unchecked", N_("Not checked"), N_("Files that no fixity check has read.")),
)

INDICATORS = (
    _share(
        "accessible",
        N_("Accessible to end users"),
        N_("URLs that can be read online or in a reading room."),
    ),
    _share("accessible_online", N_("Accessible online"), N_("URLs that anybody can read.")),
    _share(
        "full_text_indexed",
        N_("Full-text indexed"),
        N_("URLs whose text is in the search index, of all URLs."),
    ),
    _share(
        "identified_formats",
        N_("With an identified format"),
        N_(
            "URLs with status 200 whose bytes show a media type, or do not contradict the declared "
            "one."
        ),
    ),
    _share("checked", N_("Checked for fixity"), N_("URLs in files that a fixity check has read.")),
    _share("replicated", N_("With at least one replica"), N_("Of the URLs that were checked.")),
    _share("lost", N_("Lost or deteriorated"), N_("Of the URLs that were checked.")),
)

_ACCOUNTS = N_("The library's accounts.")
_WEB_LOG = N_(
    "The log of the web server in front of the portal. The archive keeps nothing about visitors."
)
_POLICY = N_("The library's preservation policy.")

NOT_KNOWN = (
    _count("costs", N_("Costs of hardware, computing, software, staff and outsourcing"), _ACCOUNTS),
    _count(
        "cost_per_url",
        N_("Cost for each URL collected"),
        N_("The year's costs, divided by its URLs above."),
    ),
    _share(
        "staff",
        N_("Share of the library's staff in web archiving"),
        N_("The library's personnel records."),
    ),
    _share(
        "mandated_scope",
        N_("Share of the mandated scope achieved"),
        N_("The national domains above, divided by the number that the registry reports."),
    ),
    _share(
        "disappeared",
        N_("Share of resources gone from the live web"),
        N_("The persistence report estimates it from a series of crawls."),
    ),
    _share(
        "permissions_granted",
        N_("Share of requests for permission that were granted"),
        N_("The library's correspondence. The archive records only those granted."),
    ),
    _share("catalogued", N_("Share of resources catalogued"), N_("The library's catalogue.")),
    _count("page_views", N_("Pages viewed"), _WEB_LOG),
    _count("visits", N_("Visits, unique visitors, and the length of a visit"), _WEB_LOG),
    _count("pages_per_visit", N_("Pages viewed in a visit"), _WEB_LOG),
    _share("accessed", N_("Share of resources accessed in the year"), _WEB_LOG),
    _share(
        "library_visits",
        N_("Share of library visits that include the web archive"),
        N_("The library's own count of visits."),
    ),
    _share(
        "preservation_strategy",
        N_("Share of resources whose format has a preservation strategy"),
        _POLICY,
    ),
    _share(
        "virus_checked",
        N_("Share of resources checked for viruses"),
        N_("The library's own scanner. The archive runs none."),
    ),
)
