"""The national spider."""

from collections.abc import AsyncIterator
from typing import Any

from scrapy import Request, Spider
from scrapy.http import Response
from twisted.python.failure import Failure

from spiders.parse.parser import FetchParser
from spiders.parse.result import ParsedItem
from spiders.parse.visit_parser import VisitParser
from spiders.scrapy_ext.messages import DownloadFailed, FetchResponse, crawl_request_of


class NationalSpider(Spider):
    """Parses each response or failed download into one item."""

    name = "national"

    def __init__(self, parser: FetchParser, visit_parser: VisitParser) -> None:
        super().__init__()
        self._parser, self._visit_parser = parser, visit_parser

    async def start(self) -> AsyncIterator[Request]:
        """Seeds come from the frontier, like all other URLs."""
        return
        yield

    def parse(self, response: Response, **_arguments: Any) -> list[ParsedItem]:
        """The links are part of the item, so that one commit holds both them and their page."""
        assert isinstance(response, FetchResponse) and response.request
        request, exchanges = crawl_request_of(response.request), response.exchanges
        if response.visit or len(exchanges) > 1:
            return [self._visit_parser.parse(request, exchanges, response.visit)]
        return [self._parser.parse(request, exchanges[0])]

    def parse_failure(self, failure: Failure) -> list[ParsedItem]:
        """The errback. A download that got no response is logged through the same pipelines."""
        error = failure.value
        assert isinstance(error, DownloadFailed)
        return [self._parser.parse_failure(error.crawl_request, error.fetch)]
