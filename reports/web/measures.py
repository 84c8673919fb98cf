"""Each figure of the web report: its definition, and the query that computes it.

The views are made in `statistics.py`.
"""

from dataclasses import dataclass

from archiver.translation import N_
from reports.common.model import Unit


@dataclass(frozen=True, slots=True)
class Measure:
    """One figure of the web report, and its query."""

    #: Its key in JSON.
    name: str
    label: str
    unit: Unit
    query: str


def _share(name: str, label: str, of: str, condition: str) -> Measure:
    return Measure(name, label, Unit.SHARE, f"SELECT avg(({condition})::INT) FROM {of}")


def _mean(name: str, label: str, unit: Unit, of: str, value: str) -> Measure:
    return Measure(name, label, unit, f"SELECT avg({value}) FROM {of}")


def _ratio(name: str, label: str, of: str, part: str, whole: str) -> Measure:
    query = f"SELECT sum({part}) / nullif(sum({whole}), 0) FROM {of}"
    return Measure(name, label, Unit.SHARE, query)


#: The measures that the study also reports.
OF_THE_STUDY = (
    Measure("contents", N_("Contents"), Unit.COUNT, "SELECT count(*) FROM contents"),
    Measure("sites", N_("Sites"), Unit.COUNT, "SELECT count(*) FROM sites"),
    _mean("contents_per_site", N_("Contents a site"), Unit.NUMBER, "sites", "contents"),
    _share("single_content_sites", N_("Sites with one content"), "sites", "contents = 1"),
    _share("small_sites", N_("Sites with at most 100"), "sites", "contents <= 100"),
    _share("www_sites", N_("Sites named www"), "sites", "starts_with(site, 'www')"),
    _mean("url_length", N_("Characters in a URL"), Unit.NUMBER, "contents", "url_length"),
    _share("dynamic", N_("Contents with a query"), "contents", "dynamic"),
    _share("last_modified", N_("Contents with Last-Modified"), "contents", "dated"),
    _mean("size", N_("Size of a content"), Unit.BYTES, "contents", "size"),
    _mean("text_size", N_("Size of its text"), Unit.BYTES, "texts", "text_size"),
    _ratio("duplicates", N_("Duplicates"), "digests", "copies - 1", "copies"),
    _mean(
        "outlinks_per_page", N_("Links to other sites, a page"), Unit.NUMBER, "outlinks", "links"
    ),
    _share("pages_without_outlinks", N_("Pages with no such link"), "outlinks", "links = 0"),
    _share("national_links", N_("Outward links that stay in the crawl"), "outward", "is_national"),
    _share("links_to_home", N_("Of those, links to a home page"), "national", "to_home"),
    _share(
        "contents_with_inlinks", N_("Contents linked from another site"), "inlinks", "links > 0"
    ),
    _share("sites_with_inlinks", N_("Sites linked from another site"), "ranks", "inlinks > 0"),
)

DETAILS = (
    _ratio("duplicates_within_sites", N_("Within a site"), "digests", "copies - sites", "copies"),
    _ratio("duplicates_across_sites", N_("Across sites"), "digests", "sites - 1", "copies"),
    _share("https", N_("Contents served by https"), "contents", "https"),
    _share("https_sites", N_("Sites that use https"), "sites", "https"),
    _share("broken_links", N_("Linked URLs that are broken"), "linked", "fault IS NOT NULL"),
    _share("pages_with_broken_links", N_("Pages with a broken link"), "page_faults", "has_fault"),
)

ACCESSIBILITY = (
    _ratio("images_without_alt", N_("Images without alt text"), "pages", "bare_images", "images"),
    _share("pages_without_language", N_("Pages without a language"), "pages", "NOT has_language"),
    _share("pages_without_title", N_("Pages without a title"), "pages", "NOT has_title"),
)

FORMATS = (
    _share("pages_without_doctype", N_("Pages without a doctype"), "pages", "doctype = 'none'"),
    _share(
        "pages_without_charset", N_("Pages without a charset"), "pages", "right_charset IS NULL"
    ),
    _share("wrong_charset", N_("Pages with a wrong charset"), "pages", "right_charset IS FALSE"),
    _share("wrong_media_type", N_("Contents with a wrong type"), "contents", "mislabelled"),
)

MEASURES = {m.name: m for m in (*OF_THE_STUDY, *DETAILS, *ACCESSIBILITY, *FORMATS)}
