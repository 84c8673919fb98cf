"""Sites built from real front-end libraries are crawled whole, replayed and found."""

import re
from collections import Counter

import pytest

from tests.support.browsing import tab
from tests.support.cli import run
from tests.support.crawling import log, records
from tests.support.modern.serving import serve
from tests.support.modern.sites import SITES
from tests.support.serving import Served

pytestmark = pytest.mark.slow
each_site = pytest.mark.parametrize("site", SITES, ids=lambda site: site.name)

#: A clock's time and a JSONP callback differ in every visit. Replay matches them loosely.
_VOLATILE = re.compile(r"\b(t|callback)=\w+")
#: Of a stream, only the best rendition is kept, and replay offers a player no other.
_LESSER_RENDITION = re.compile(r"/media/(r1|\w+-stream1)\b")
_BROKEN_PICTURES = (
    "[...document.images].filter(i => i.src && i.complete && !i.naturalWidth).map(i => i.src)"
)


@pytest.fixture(scope="module")
def served(modern_archive):
    with Served(modern_archive) as served:
        yield served


@each_site
def test_what_a_visitor_requests_is_archived(
    site, modern_sites, modern_archive, web, browser, record_property
):
    serve(web, modern_sites)
    with browser.new_context(proxy={"server": web.proxy}, ignore_https_errors=True) as context:
        page, statuses = context.new_page(), {}
        page.on("response", lambda answer: statuses.update({answer.url: answer.status}))
        page.goto(site.home)
        site.browse(page.main_frame)
        if site.route:
            site.follow_route(page.main_frame)
        page.wait_for_timeout(300)
    assert set(statuses.values()) == {200}, statuses
    archived = {
        _VOLATILE.sub("", entry.url) for entry in log(modern_archive) if entry.status == 200
    }
    requested = {_VOLATILE.sub("", url) for url in statuses if url.startswith("http")}
    record_property("archived", f"{len(requested & archived)} of {len(requested)}")
    assert [url for url in requested - archived if not _LESSER_RENDITION.search(url)] == []


@each_site
def test_a_site_replays_with_its_words_pictures_and_routes(site, served, browser):
    with tab(browser, served.portal, served.replay) as page:
        page.set_default_timeout(60_000)
        shown = set()
        page.on("response", lambda answer: answer.ok and shown.add(answer.url.rpartition("/")[2]))
        page.goto(f"{served.replay}/web/2100/{site.home}")
        frame = page.locator("iframe").first.element_handle().content_frame()
        site.browse(frame)
        assert frame.evaluate(_BROKEN_PICTURES) == []
        if site.route:
            # An ordinary link loads a new banner, and with it a new frame.
            site.follow_route(page.frame_locator("iframe"))
        page.wait_for_timeout(300)
        assert page.frame_locator("iframe").locator("html").evaluate(_BROKEN_PICTURES) == []
    # The other two are for a wider screen, and behind a button that this visitor does not press.
    expected = set(site.pictures) - {"painel-2-grande", "doces-segredo"}
    assert {f"{name}.png" for name in expected} <= shown


@each_site
def test_search_finds_a_site_by_the_words_that_it_shows(site, modern_archive):
    for word in (site.word, *(site.route or ())[1:]):
        urls = [hit.url for hit in modern_archive.search(word)]
        assert urls and all(url.startswith(site.home) for url in urls), word


def test_each_request_is_captured_once_and_the_files_are_valid(modern_archive):
    entries = [e for e in log(modern_archive) if e.status and "post" not in (e.notes or "")]
    assert [url for url, count in Counter(e.url for e in entries).items() if count > 1] == []
    uris = {header.get("WARC-Target-URI") for header in records(modern_archive)}
    assert {f"urn:{kind}:{site.home}" for site in SITES for kind in ("text", "view")} <= uris
    assert "https://consent.pt/subscribe" not in uris
    run(modern_archive, "verify")


def test_the_best_rendition_of_each_stream_is_whole(modern_archive, modern_sites):
    for name, pattern in ("hls", "r0*"), ("dash", "*-stream0*"):
        files = list((modern_sites / name / "media").glob(pattern))
        assert len(files) > 5
        for file in files:
            assert modern_archive.get(f"https://{name}.pt/media/{file.name}") == file.read_bytes()
