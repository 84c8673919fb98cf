"""A web page as the browser showed it."""

import hashlib
from functools import cached_property

from archiver.extract import links
from archiver.extract.headers import RobotsDirectives
from archiver.extract.links import Link, LinkKind
from archiver.extract.parsing import ParsedBody, WebPage
from archiver.extract.text import TextFields
from spiders.browser.visit import PageVisit


class VisitedPage(ParsedBody):
    """A page with the links of both its source and its visit, and with its rendered text."""

    is_html = has_words = True

    def __init__(self, source: ParsedBody, visit: PageVisit) -> None:
        super().__init__(visit.page.html.encode() if visit.page else source.body)
        self._source, self._visit = source, visit

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.body).hexdigest()

    @property
    def declared_language(self) -> str | None:
        return self._source.declared_language

    def robots_for(self, token: str) -> RobotsDirectives:
        return self._source.robots_for(token)

    def resolved(self, url: str, limit: int | None = None) -> list[Link]:
        """Each URL that the page asked for is an embed, so that the frontier logs it if it was
        refused, and fetches it if it failed."""
        visit = self._visit
        found = self._source.resolved(url, limit)
        if visit.page:
            shown = [
                Link(each.url, LinkKind.LINK, each.text, each.nofollow) for each in visit.links
            ]
            in_dom = WebPage(self.body, "utf-8").links
            found += links.resolve(shown + in_dom, url, visit.page.base_url, self._source.charset)
        # Routers fetch the pages that are linked to, and those must stay pages.
        pages = {url, *(link.url for link in found if link.kind is LinkKind.LINK)}
        found += [Link(each, LinkKind.EMBED) for each in visit.requested if each not in pages]
        distinct: dict[tuple[str, LinkKind], Link] = {}
        for link in found:
            distinct.setdefault((link.url, link.kind), link)
        return list(distinct.values())[:limit]

    def _read_text_fields(self) -> TextFields:
        if page := self._visit.page:
            return TextFields(title=page.title, body=self._visit.text)
        return self._source.text_fields
