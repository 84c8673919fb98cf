"""One Scrapy component of each kind."""

import json
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem, IgnoreRequest
from scrapy.http import HtmlResponse, Response

from pipelines.items import FetchItem


class PolicyMiddleware:
    """Downloader middleware that adds a From header, and never requests a shopping cart."""

    def __init__(self, contact: str) -> None:
        self.contact = contact

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler.settings["LIBRARY_CONTACT"])

    def process_request(self, request: Request) -> None:
        if urlsplit(request.url).path.startswith("/cart"):
            raise IgnoreRequest("a shopping cart")
        request.headers["From"] = self.contact


class DataLinkMiddleware:
    """Spider middleware that also follows the URLs in `data-story` attributes."""

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[object]
    ) -> AsyncIterator[object]:
        async for output in result:
            yield output
        if isinstance(response, HtmlResponse):
            for link in response.css("::attr(data-story)").getall():
                try:
                    yield response.follow(link)
                except ValueError:
                    # An uncaught error would stop the crawl, and a page may hold any text here.
                    continue


class NoVideoPipeline:
    """Item pipeline that keeps video out of the archive."""

    def process_item(self, item: object) -> object:
        if isinstance(item, FetchItem) and (item.records[0].log.mime or "").startswith("video/"):
            raise DropItem("video")
        return item


class TitleLog:
    """Extension that appends a line of JSON to a file for each stored page."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        extension = cls(Path(crawler.settings["LIBRARY_TITLE_LOG"]))
        crawler.signals.connect(extension.item_scraped, signals.item_scraped)
        return extension

    def item_scraped(self, item: object, response: Response | None) -> None:
        if isinstance(item, FetchItem) and isinstance(response, HtmlResponse):
            capture, title = item.records[0].capture, response.css("title::text").get()
            if capture and title:
                line = {"url": item.url, "timestamp": capture.timestamp, "title": title}
                with self.path.open("a", encoding="utf-8") as file:
                    file.write(json.dumps(line) + "\n")
