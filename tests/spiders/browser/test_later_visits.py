"""A tab that goes on from page to page, and a refresh that comes back to a page."""

import io
import time

import pytest
from PIL import Image

from spiders.browser.explorer import REQUEST_SECONDS
from tests.support.crawled import Crawled, invoke, links
from tests.support.crawling import log
from tests.support.tools import program
from tests.support.web import Web, response

pytestmark = pytest.mark.slow

SETTINGS = {"crawl.browser": "auto", "crawl.browser_sandbox": False, "crawl.browser_tabs": 1}
POLL = "setInterval(() => fetch(`${origin}/poll/NAME/${Math.random()}`), 150);"
HOLD = "<script>fetch(`${origin}/hold/NAME`)</script>"
REPORT = """<body><script>
const found = [innerWidth, innerHeight, outerWidth, outerHeight, localStorage.length];
document.body.append(`${found} [${document.cookie}]`);
setInterval(() => { localStorage.seen = document.cookie = "seen=1"; }, 5);
</script>"""
FADING = """<style>@keyframes fade {from {opacity: 0}}</style>
<div style="position: fixed; right: 0; bottom: 0; width: 99px; height: 99px; background: #000;
animation: fade 600s"></div>"""


def content(archive, record):
    with archive.unrestricted.open(record) as answer:
        return b"".join(answer.body())


def shown(archive, page):
    return content(archive, archive.unrestricted.rendered_text(page)).decode()


def test_a_page_leaves_nothing_running_or_stored_for_the_next(tmp_path):
    program("chromium")
    pages = {
        "timer": f"<script>{POLL}</script>",
        "frame": f'<iframe srcdoc="<script>{POLL.replace("${origin}", "")}</script>"></iframe>',
        "worker": f"<script>new Worker(URL.createObjectURL(new Blob([{POLL!r}])))</script>",
        "router": "<script>history.pushState(1, '', '/last')</script>",
        "last": FADING,
    }
    polling = "timer", "frame", "worker"

    def hold(request):
        """Keeps a page open until it has polled, and for long enough that an earlier one would."""
        name, deadline = request.url.rpartition("/")[2], time.monotonic() + 9
        time.sleep(0.3)
        while name in polling and f"/poll/{name}/" not in str(web.asked):
            if time.monotonic() > deadline:
                break
            time.sleep(0.02)
        return response("fine", type="text/plain")

    with Web() as web:
        web.site("http://a.pt", response("fine", type="text/plain"))
        for name, following in zip(pages, [*list(pages)[1:], "last"], strict=True):
            html = REPORT + (pages[name] + HOLD).replace("NAME", name) + links(f"/{following}")
            web.page(f"http://a.pt/{name}", html)
            web.answer(f"http://a.pt/hold/{name}", hold)
        settings = SETTINGS | {"crawl.browser": "always"}
        with Crawled(tmp_path, web, "http://a.pt/timer", settings=settings) as crawled:
            archive = crawled.archive
            polls = {(e.url.split("/")[4], e.via) for e in log(archive) if "/poll/" in e.url}
            assert polls == {(name, f"http://a.pt/{name}") for name in polling}
            for name in pages:
                page = crawled.captures[f"http://a.pt/{name}"]
                assert "1280,800,1280,800,0 []" in shown(archive, page), name
            picture = content(archive, archive.unrestricted.screenshot(page))
    # The far corner is drawn, and its animation has ended.
    assert Image.open(io.BytesIO(picture)).convert("L").getpixel((1250, 770)) < 20


def test_a_refresh_sees_new_text_in_a_page_whose_html_is_unchanged(tmp_path):
    program("chromium")
    html = "<body><script>fetch('/ne' + 'ws').then(async r => document.write(await r.text()))"

    def unchanged(request):
        if request.headers.get("if-none-match") == '"1"':
            return b"HTTP/1.1 304 Not Modified\r\n\r\n"
        return response(f"{html}</script>", headers={"ETag": '"1"'})

    with Web() as web:
        web.answer("http://a.pt/", unchanged)
        web.page("http://a.pt/news", "Hoje há chuva. " * 9, type="text/plain")
        settings = SETTINGS | {"crawl.simulated_date": "2020-01-02"}
        with Crawled(tmp_path, web, "http://a.pt/", settings=settings) as crawled:
            archive = crawled.archive
            web.page("http://a.pt/news", "Hoje há granizo. " * 9, type="text/plain")
            invoke(archive, "--set=crawl.simulated_date=2020-02-02", "refresh")
            first, second = archive.captures("http://a.pt/")
            assert "chuva" in shown(archive, first) and "granizo" in shown(archive, second)
            assert "http://a.pt/" in [hit.url for hit in archive.search("granizo")]


def test_an_answer_that_the_page_does_not_read_is_not_waited_for_or_reused(tmp_path):
    program("chromium")
    html = """<body><script>
    fetch(`${origin}/unread`); fetch(`${origin}/missing`); fetch(origin, {method: 'POST'});
    document.cookie = 'page=' + location.pathname;
    fetch(`${origin}/cookie`).then(async r => document.body.append(await r.text()));
    </script>"""
    headers = {"ETag": '"1"', "Expires": "Fri, 01 Jan 2100 00:00:00 GMT"}
    with Web() as web:
        web.page("http://a.pt/first", html + links("/second"))
        web.page("http://a.pt/second", html)
        web.page("http://a.pt/unread", "{}", type="application/json")
        web.answer(
            "http://a.pt/cookie",
            lambda request: response(request.headers["cookie"], type="text/plain", headers=headers),
        )
        settings = SETTINGS | {"crawl.browser": "always", "crawl.browser_timeout": REQUEST_SECONDS}
        with Crawled(tmp_path, web, "http://a.pt/first", settings=settings) as crawled:
            for name in ("first", "second"):
                url = f"http://a.pt/{name}"
                assert "timeout" not in crawled.log[url][0].notes
                assert f"page=/{name}" in shown(crawled.archive, crawled.captures[url])
