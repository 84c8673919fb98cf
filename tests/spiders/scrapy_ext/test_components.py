"""Whatever a user's Scrapy component does, each URL is stored, logged or still queued."""

import asyncio
import gzip
import random
from collections import Counter

import pytest
import typer
from scrapy import Request, signals
from scrapy.exceptions import CloseSpider, DontCloseSpider, DropItem, IgnoreRequest, NotSupported
from scrapy.http import HtmlResponse

from archiver.errors import UsageError
from spiders.commands.console_output import run_and_report
from spiders.commands.crawl import plan_for
from spiders.fetch.result import HttpExchange
from spiders.scrapy_ext.handler import HttpDownloadHandler
from spiders.scrapy_ext.messages import DownloadFailed, FetchResponse
from spiders.scrapy_ext.project import project_settings
from tests.support.crawled import links
from tests.support.crawling import crawl, kept, log, records, refused

HOME, PAGE, LEAF, NEW = (f"http://a.pt/{path}" for path in ("", "page", "leaf", "new"))
PAGE_BODY = links("/leaf").encode()
SETTING_OF = {
    "process_request": "DOWNLOADER_MIDDLEWARES",
    "process_response": "DOWNLOADER_MIDDLEWARES",
    "process_spider_input": "SPIDER_MIDDLEWARES",
    "process_spider_output": "SPIDER_MIDDLEWARES",
    "process_item": "ITEM_PIPELINES",
}


@pytest.fixture(autouse=True)
def site(web):
    web.page(HOME, links("/page"))
    web.page(PAGE, gzip.compress(PAGE_BODY), headers={"Content-Encoding": "gzip"})
    web.page(LEAF, "leaf")
    web.page(NEW, "new")


def crawl_with(archive, seconds=None, **settings):
    scrapy_settings = project_settings(archive.root)
    scrapy_settings.setdict(settings, priority="project")
    plan = plan_for(archive, [HOME], after=None, extent=None, name="c")
    run_and_report(archive, plan, seconds=seconds, index=False, scrapy_settings=scrapy_settings)


def hook(method, action, url=PAGE, priority=300):
    """Settings for a component whose `method` returns `action(its argument)` for one URL."""

    def act(argument, otherwise):
        return action(argument) if argument.url == url else otherwise

    async def process_spider_output(self, response, result):
        async for item in result:
            for output in act(item, [item]):
                yield output

    methods = {
        "process_request": lambda self, request: act(request, None),
        "process_response": lambda self, request, response: act(response, response),
        "process_spider_input": lambda self, response: act(response, None),
        "process_spider_output": process_spider_output,
        "process_item": lambda self, item: act(item, item),
    }
    return {SETTING_OF[method]: {type("Hook", (), {method: methods[method]}): priority}}


def raises(error):
    def action(_argument):
        raise error

    return action


def extension(receivers):
    class Extension:
        @classmethod
        def from_crawler(cls, crawler):
            for signal, receiver in receivers(crawler).items():
                crawler.signals.connect(receiver, signal, weak=False)
            return cls()

    return {"EXTENSIONS": {Extension: 0}}


def test_a_response_has_the_status_headers_and_decoded_body(archive):
    seen = []

    def look(response):
        body, href = response.body, response.css("a::attr(href)").get()
        sent = b"".join(response.exchanges[0].pieces())
        seen.extend([response.status, response.headers["content-encoding"], body, href])
        seen.extend([gzip.decompress(sent), isinstance(response, HtmlResponse)])
        return response

    crawl_with(archive, **hook("process_response", look))
    assert seen == [200, b"gzip", PAGE_BODY, "/leaf", PAGE_BODY, True]


def test_no_body_is_read_until_a_component_asks(archive, web, monkeypatch):
    web.page(LEAF, b"\0" * 2_000_000, type="video/mp4")
    read, content = [], HttpExchange.content
    monkeypatch.setattr(HttpExchange, "content", lambda x, n: read.append(x.url) or content(x, n))
    passive = hook("process_response", lambda r: r) | hook("process_spider_input", lambda r: None)
    crawl_with(archive, **passive)
    assert LEAF in kept(archive)
    assert LEAF not in read


def test_headers_are_sent_and_archived_except_for_passwords(archive, web):
    def add(request):
        return request.replace(headers={"User-Agent": "mine", "Authorization": "Bearer secret"})

    def add_once(request):
        return None if request.headers else add(request)

    crawl_with(archive, **hook("process_request", add_once))
    (sent,) = [request for request in web.log if request.url == PAGE]
    assert (sent.headers["user-agent"], sent.headers["authorization"]) == ("mine", "Bearer secret")
    (path,) = (archive.root / "store/warcs").rglob("*.warc.gz")
    stored = gzip.decompress(path.read_bytes())
    assert b"User-Agent: mine\r\n" in stored
    assert b"secret" not in stored


@pytest.mark.parametrize(
    ("method", "action", "is_fetched", "others"),
    [
        ("process_request", raises(IgnoreRequest()), False, set()),
        ("process_request", lambda request: HtmlResponse(PAGE, body=b"made up"), False, set()),
        ("process_request", lambda request: request.replace(url=NEW), False, {NEW}),
        ("process_response", raises(IgnoreRequest()), True, set()),
        ("process_spider_input", raises(IgnoreRequest()), True, set()),
        ("process_spider_output", lambda item: [], True, {LEAF}),
        ("process_item", raises(DropItem("no")), True, {LEAF}),
    ],
)
def test_a_dropped_url_is_logged(archive, web, method, action, is_fetched, others):
    crawl_with(archive, **hook(method, action))
    assert archive.storage.crawl("c").state == "complete"
    assert refused(archive) == {PAGE: "dropped"}
    assert kept(archive).keys() == {HOME, *others}
    assert web.asked.count(PAGE) == is_fetched


@pytest.mark.parametrize(
    ("method", "action", "priority", "others"),
    [
        ("process_response", lambda response: response.replace(body=b"changed"), 1, set()),
        ("process_response", lambda response: response.replace(cls=HtmlResponse), 1, set()),
        ("process_response", lambda response: response.request.copy(), 1, set()),
        ("process_response", lambda response: Request(NEW), 1, {NEW}),
        ("process_spider_output", lambda item: [item, item, {"own": "item"}], 1, set()),
        ("process_spider_output", lambda item: [item, Request(NEW)], 1, {NEW}),
        ("process_item", raises(DropItem("no")), 2000, set()),
    ],
)
def test_what_was_served_is_stored_once(archive, web, method, action, priority, others):
    crawl_with(archive, **hook(method, action, priority=priority))
    assert archive.get(PAGE) == PAGE_BODY
    assert web.asked.count(PAGE) == len(list(archive.captures(PAGE))) == 1
    assert kept(archive).keys() == {HOME, PAGE, LEAF, *others}


@pytest.mark.parametrize(
    ("method", "action", "error"),
    [
        *[(method, raises(KeyError("bug")), KeyError) for method in SETTING_OF],
        ("process_request", raises(CloseSpider()), typer.Exit),
        ("process_item", raises(CloseSpider()), typer.Exit),
        ("process_item", lambda item: None, NotSupported),
        ("process_request", lambda request: request.copy(), NotSupported),
        ("process_request", lambda request: request.headers.update({"Host": "b.pt"}), NotSupported),
        ("process_request", lambda request: setattr(request, "method", "POST"), NotSupported),
    ],
)
def test_an_error_stops_the_crawl_which_then_resumes(archive, method, action, error):
    with pytest.raises(error):
        crawl_with(archive, **hook(method, action))
    assert archive.storage.crawl("c").state == "interrupted"
    crawl(archive, name="c")
    assert Counter(capture.url for capture in archive.captures())[PAGE] == 1
    assert kept(archive).keys() == {HOME, PAGE, LEAF}


def test_dropping_a_robots_txt_does_not_lift_its_rules(archive, web):
    web.page("http://a.pt/robots.txt", "User-agent: *\nDisallow: /leaf", type="text/plain")
    crawl_with(archive, **hook("process_item", raises(DropItem("no")), "http://a.pt/robots.txt"))
    assert refused(archive) == {"http://a.pt/robots.txt": "dropped", LEAF: "robots"}


def test_a_site_whose_robots_txt_is_never_requested_is_not_crawled(archive, web):
    crawl_with(archive, **hook("process_request", raises(IgnoreRequest), "http://a.pt/robots.txt"))
    assert refused(archive) == {"http://a.pt/robots.txt": "dropped", HOME: "robots-unreachable"}
    assert web.asked == []


def test_a_middleware_sees_a_failed_download(make_archive, web):
    web.answer(PAGE, lambda request: iter(()))
    seen = []

    class Watcher:
        def process_exception(self, request, exception):
            assert isinstance(exception, DownloadFailed)
            seen.append((request.url, exception.fetch.failure))

    archive = make_archive({"crawl.retries": 0, "crawl.max_delay": 0})
    crawl_with(archive, DOWNLOADER_MIDDLEWARES={Watcher: 1})
    assert set(seen) == {(PAGE, refused(archive)[PAGE])}


def test_a_limit_ends_a_crawl_whose_middleware_never_returns(archive):
    crawl_with(archive, seconds=0.5, **hook("process_request", lambda request: asyncio.Future()))
    assert archive.storage.crawl("c").state == "bounded"
    crawl(archive, name="c")
    assert kept(archive).keys() == {HOME, PAGE, LEAF}


def test_an_extension_receives_signals_and_cannot_keep_the_crawl_open(archive):
    per_fetch = ("request_reached_downloader", "response_downloaded", "response_received")
    expected = dict.fromkeys(per_fetch, 4) | {"item_scraped": 3, "item_dropped": 1}
    expected |= {"spider_opened": 1, "spider_closed": 1, "engine_stopped": 1}
    seen = Counter()

    def receivers(_crawler):
        def counter(name):
            return lambda: seen.update([name])

        def keep_open():
            raise DontCloseSpider

        return {getattr(signals, n): counter(n) for n in expected} | {
            signals.spider_idle: keep_open
        }

    crawl_with(archive, **extension(receivers), **hook("process_item", raises(DropItem("no"))))
    assert seen == expected


def test_scrapys_closespider_extension_interrupts_the_crawl(archive):
    closer = {"scrapy.extensions.closespider.CloseSpider": 0}
    with pytest.raises(typer.Exit):
        crawl_with(archive, EXTENSIONS=closer, CLOSESPIDER_ITEMCOUNT=2)
    assert HOME in kept(archive)
    assert LEAF not in kept(archive)
    crawl(archive, name="c")
    assert kept(archive).keys() == {HOME, PAGE, LEAF}


@pytest.mark.parametrize(
    "settings",
    [
        hook("process_item", lambda item: item, priority=1200),
        {"ITEM_PIPELINES": {"pipelines.warc.WarcPipeline": None}},
        {"SCHEDULER": "scrapy.core.scheduler.Scheduler"},
        {"DOWNLOAD_HANDLERS": {"http": None}},
        {"EXTENSIONS": {"no.such.Extension": 1}},
    ],
)
def test_unusable_settings_are_refused_before_the_crawl_starts(archive, settings):
    with pytest.raises(UsageError):
        crawl_with(archive, **settings)
    assert archive.storage.crawls() == []


def test_all_exchanges_of_a_response_are_deduplicated_and_stored(archive, web):
    long = random.Random(1).randbytes(1_500_000)
    bodies = {"a": long, "b": long, "c": b"short", "d": b"short", "e": links("/page").encode()}
    bodies = {f"http://a.pt/{name}.bin": body for name, body in bodies.items()}
    for url, body in bodies.items():
        web.page(url, body)

    class VisitHandler(HttpDownloadHandler):
        async def download_request(self, request):
            exchanges = list((await super().download_request(request)).exchanges)
            if request.url == PAGE:
                exchanges += [await self.client.fetch(url) for url in bodies]
            return FetchResponse.of(request, exchanges)

    crawl_with(archive, DOWNLOAD_HANDLERS=dict.fromkeys(("http", "https"), VisitHandler))
    assert {url: archive.get(url) for url in bodies} == bodies
    embeds = [entry for entry in log(archive) if entry.url in bodies]
    assert {(entry.reason, entry.via) for entry in embeds} == {("core", PAGE)}
    duplicates = sorted(entry.url[-5] for entry in embeds if entry.outcome == "duplicate")
    assert duplicates == ["b", "d", "e"]
    assert Counter(header["WARC-Type"] for header in records(archive))["revisit"] == 3
