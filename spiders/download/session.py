"""Sites that show nothing until their session is accepted.

They redirect a page to itself, at once or by way of another URL, with a cookie or with an id in the
URL. The frontier takes the page for done, so unless it is asked for again the whole site is lost.
"""

from typing import NamedTuple

from archiver.urls import normalize, site
from spiders.download.fetch import Answer

#: Servers commonly refuse a longer header line.
_MAX_COOKIES = 8000


class SiteSession(NamedTuple):
    """It lasts while its site is in memory, and goes to no other site."""

    #: The URL that insisted on it, in its normal form and as the server spelled it.
    page: str
    spelled: str
    cookies: str

    def spelling(self, url: str) -> str:
        return self.spelled if url == self.page else url

    @property
    def headers(self) -> tuple[tuple[str, str], ...]:
        return (("Cookie", self.cookies),) if self.cookies else ()


def offered(answer: Answer, page: str) -> SiteSession | None:
    """The session that an answer offers, if it redirects to this page of its own site."""
    location = answer.head.redirect(answer.url)
    if not location or normalize(location) != page or site(page) != site(answer.url):
        return None
    pairs = (line.partition(";")[0].strip() for line in answer.head.get_all("set-cookie"))
    cookies = "; ".join(filter(None, pairs))[:_MAX_COOKIES]
    return SiteSession(page, location, cookies) if cookies or location != page else None
