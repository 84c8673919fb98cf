"""The baseline crawler: stock Scrapy as in its tutorial, with warcio and langdetect.

Run by the peers' Python: `stock_scrapy.py PROXY OUTPUT SEED...`.
"""

import io
import os
import sys
from urllib.parse import urlsplit

from langdetect import LangDetectException, detect
from scrapy.crawler import CrawlerProcess
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter


class WarcPipeline:
    """Item pipeline that writes each response with warcio."""

    def open_spider(self):
        self.file = open(sys.argv[2], "wb")  # noqa: PTH123, SIM115
        self.writer = WARCWriter(self.file, gzip=True)

    def close_spider(self):
        self.file.close()

    def process_item(self, item):
        response, url = item["response"], item["response"].url
        request_head = list(response.request.headers.to_unicode_dict().items())
        request_head = StatusAndHeaders(
            f"GET {urlsplit(url).path} HTTP/1.1", request_head, is_http_request=True
        )
        head = StatusAndHeaders(
            "200 OK", list(response.headers.to_unicode_dict().items()), "HTTP/1.1"
        )
        self.writer.write_request_response_pair(
            self.writer.create_warc_record(url, "request", http_headers=request_head),
            self.writer.create_warc_record(
                url, "response", payload=io.BytesIO(response.body), http_headers=head
            ),
        )
        return item


class Mirror(CrawlSpider):
    """Spider that follows every link on the seeds' hosts."""

    name = "mirror"
    rules = (Rule(LinkExtractor(), callback="parse_start_url", follow=True),)

    def parse_start_url(self, response):
        try:
            language = detect(" ".join(response.css("body ::text").getall()))
        except LangDetectException:
            language = None
        yield {"response": response, "language": language}


if __name__ == "__main__":
    os.environ.update(http_proxy=sys.argv[1], https_proxy=sys.argv[1], no_proxy="", NO_PROXY="")
    settings = {
        "ITEM_PIPELINES": {WarcPipeline: 1},
        "ROBOTSTXT_OBEY": True,
        "LOG_LEVEL": "ERROR",
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    }
    process, seeds = CrawlerProcess(settings), sys.argv[3:]
    process.crawl(Mirror, start_urls=seeds, allowed_domains=[urlsplit(s).hostname for s in seeds])
    process.start()
