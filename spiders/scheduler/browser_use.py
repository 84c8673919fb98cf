"""Which of a site's pages are loaded in the browser."""

from archiver.extract.parsing import ParsedBody
from archiver.settings.crawling import CrawlSettings
from spiders.frontier.queues import SiteQueue

#: A page with scripts and fewer characters than this probably gets its text from them.
SHORT_TEXT = 200
#: A site that seems to need no browser gets this many visits at most, among its first pages.
_MAX_TRIALS, _FIRST_PAGES = 3, 100


def may_visit(settings: CrawlSettings, site: SiteQueue) -> bool:
    """Whether the site's next page may be visited, as far as is known before it is fetched."""
    if settings.browser != "auto":
        return settings.browser == "always"
    if site.visits >= settings.max_browser_pages_per_site:
        return False
    is_on_trial = not site.visits or (site.visits < _MAX_TRIALS and site.pages <= _FIRST_PAGES)
    return site.needs_browser or is_on_trial


def is_worth_a_visit(settings: CrawlSettings, site: SiteQueue, page: ParsedBody) -> bool:
    """Call it if `may_visit`."""
    if settings.browser == "always":
        return page.is_html
    if not ((quality := page.quality) and quality.scripts):
        return False
    return site.needs_browser or not site.visits or len(page.text) < SHORT_TEXT
