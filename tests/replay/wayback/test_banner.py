"""The banner in Chromium: an archived page cannot change it, and Back always works."""

import pytest
from playwright.sync_api import expect

from archiver import Archive
from tests.support.browsing import tab
from tests.support.serving import Served
from tests.support.warcs import Page, add_pages, import_files, write_warc

pytestmark = pytest.mark.slow

WHEN = "20200101000000"
HOME = """<h1>Home</h1><a id="lacking" href="/nowhere">l</a> <a id="blocked" href="/secret">b</a>
<a id="flaky" href="/flaky">f</a> <a id="picture" href="/a.gif">p</a> <a id="hash" href="#end">h</a>
<button id="script" onclick="location.href = '/nowhere'">s</button>
<button id="route" onclick="history.pushState(null, '', '/route')">r</button>
<form method="post" action="/nowhere"><button id="post">p</button></form>
<form method="post" action="/reply"><button id="reply">r</button></form><p id="end">End</p>"""
# It gets past the rewriting, to the browser's own `top`, `parent` and `postMessage`.
FORGER = """<h1>Forger</h1><button>Go</button><script type="module">
const {top, parent, location, document} = globalThis;
const forged = "<header id=banner>1999</header>";
const old = location.href.replace("20200101000000", "19990101000000");
const ways = {
  document: () => top.document.querySelector(".when").textContent = "1999",
  parent: () => parent.document.body.innerHTML = forged,
  history: () => top.history.replaceState(null, "", "/web/1999/http://a.pt/"),
  script: () => top.location = `javascript:'${forged}'`,
  blob: () => top.location = URL.createObjectURL(new Blob([forged], {type: "text/html"})),
  bare: () => top.location = old,
  open: () => document.open(old, "_blank", "").document.write(forged),
  link: () => Object.assign(document.createElement("a"), {href: old, target: "_top"}).click(),
  rename: () => parent["postMessage"](
    {wb_type: "replace-url", url: "blob:http://mau.pt/../../../1999/http://a.pt/"}, "*"),
  announce: () => parent["postMessage"]({wb_type: "load", url: "http://a.pt/", ts: "1999"}, "*"),
};
const results = document.createElement("output");
document.querySelector("button").onclick = () => {
  const refused = Object.keys(ways).filter((way) => { try { ways[way]() } catch { return true } });
  results.textContent = refused.join(" ");
  document.body.append(results);
};
</script>"""
GIF = bytes.fromhex("47494638396101000100800000000000ffffff2c00000000010001000002024401003b")
PAGES = [
    Page("http://a.pt/", HOME),
    Page("http://a.pt/secret", "<h1>Secret</h1>"),
    Page("http://a.pt/flaky", "<h1>Busy</h1>", status=503),
    Page("http://a.pt/flaky", "<h1>Retried</h1>", "20200101000009"),
    Page("http://a.pt/a.gif", GIF, "20180101000000", mime="image/gif"),
    Page("http://a.pt/twice", "<h1>One</h1>"),
    Page("http://a.pt/twice", '<h1>Two</h1><a href="flaky">on</a>'),
    Page("http://a.pt/reply", "<h1>The form</h1>"),
    Page("http://b.pt/", "<h1>Genuine</h1>", "19990101000000"),
    Page("http://mau.pt/", FORGER),
    Page("http://www.c.pt/", '<meta http-equiv="refresh" content="0;url=http://www2.c.pt/">'),
    Page("http://www2.c.pt/", "<h1>Second server</h1>", "20200101000001"),
]


def posted(path):
    """A WARC file with the reply to a POST."""
    write_warc(path, [Page("http://a.pt/reply", "<h1>Thanks</h1>", "20200101000005")], gzip=False)
    response = path.read_bytes()
    record_id = response.split(b"WARC-Record-ID: ")[1].split(b"\r\n")[0]
    block = b"POST /reply HTTP/1.1\r\nHost: a.pt\r\n\r\n"
    request = (
        b"WARC/1.1\r\nWARC-Type: request\r\nWARC-Record-ID: <urn:test:1>\r\n"
        b"WARC-Date: 2020-01-01T00:00:05Z\r\nWARC-Target-URI: http://a.pt/reply\r\n"
        b"WARC-Concurrent-To: %s\r\nContent-Type: application/http; msgtype=request\r\n"
        b"Content-Length: %d\r\n\r\n%s\r\n\r\n" % (record_id, len(block), block)
    )
    path.write_bytes(response + request)
    return path


@pytest.fixture(scope="module")
def shared_archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("banner")
    with Archive.create(folder / "a", "pt", "t@example.org") as archive:
        add_pages(archive, "pages", PAGES)
        import_files(archive, posted(folder / "post.warc"), crawl="pages")
        archive.rulebook.block("a.pt/secret", reason="privacy")
        yield archive


@pytest.fixture(scope="module")
def served(shared_archive):
    with Served(shared_archive) as served:
        yield served


@pytest.fixture(scope="module")
def two_hosts(shared_archive):
    served = Served(shared_archive)
    served.portal = f"http://localhost:{served.port}/archive"
    served.replay += "/old"
    served.settings |= {"serve.portal_url": served.portal, "serve.replay_url": served.replay}
    with served:
        yield served


@pytest.fixture(params=["served", "two_hosts"])
def either(request):
    return request.getfixturevalue(request.param)


def opened(page, served, url="http://a.pt/", at=WHEN):
    page.goto(f"{served.replay}/web/{at}/{url}")
    return page.frame_locator("#replay")


def test_a_page_cannot_change_the_banner_or_take_its_window(browser, either):
    with tab(browser, either.portal, either.replay, locale="en") as page:
        frame = opened(page, either, "http://mau.pt/")
        banner = page.inner_html("#banner")
        frame.locator("button").click()
        refused = frame.locator("output").inner_text().split()
        assert {"document", "parent", "history", "script", "blob", "bare", "open"} <= set(refused)
        page.wait_for_timeout(300)  # Nothing is expected to happen.
        assert page.inner_html("#banner") == banner and "2020" in banner
        assert page.url == f"{either.portal}/web/{WHEN}/http://mau.pt/"
        assert page.context.pages == [page]


def test_a_page_that_claims_to_be_another_is_replaced_by_that_other(browser, either):
    with tab(browser, either.portal, either.replay, locale="en") as page:
        frame = opened(page, either, "http://mau.pt/")
        claim = {"archiver": "arrived", "address": f"{either.replay}/web/1999mp_/http://b.pt/"}
        page.frames[1].evaluate("claim => parent.postMessage(claim, '*')", claim)
        expect(page.locator("#banner time")).to_contain_text("1999")
        expect(frame.locator("h1")).to_have_text("Genuine")


@pytest.mark.parametrize("navigation_api", [True, False])
def test_back_returns_from_a_page_that_is_not_shown(browser, served, navigation_api):
    endings = dict.fromkeys(("#lacking", "#script", "#post"), "not in the archive")
    with tab(browser, served.portal, served.replay, locale="en") as page:
        if not navigation_api:
            page.add_init_script("window.navigation = undefined")
        frame = opened(page, served)
        for link, heading in (endings | {"#blocked": "restricted"}).items():
            frame.locator(link).click()
            expect(page.locator(".heading h1")).to_contain_text(heading)
            page.evaluate("setTimeout(() => history.back())")
            expect(frame.locator("h1")).to_have_text("Home")
            expect(page.locator("#banner .where")).to_have_text("http://a.pt/")
            assert page.url == f"{served.portal}/web/{WHEN}/http://a.pt/"


def test_the_banner_is_that_of_whatever_a_link_or_a_form_leads_to(browser, either):
    with tab(browser, either.portal, either.replay, locale="en") as page:
        opened(page, either).locator("#picture").click()
        expect(page.locator("#banner time")).to_contain_text("2018")
        for link, heading, clock in (("#flaky", "Retried", ":09"), ("#reply", "Thanks", ":05")):
            frame = opened(page, either)
            frame.locator(link).click()
            expect(page.locator("#banner .when")).to_contain_text(clock)
            expect(frame.locator("h1")).to_have_text(heading)


def test_the_address_follows_a_move_within_the_page(browser, served):
    with tab(browser, served.portal, served.replay) as page:
        frame = opened(page, served)
        frame.locator("#hash").click()
        expect(page).to_have_url(f"{served.portal}/web/{WHEN}/http://a.pt/#end")
        frame.locator("#route").click()
        expect(page).to_have_url(f"{served.portal}/web/{WHEN}/http://a.pt/route")
        expect(frame.locator("h1")).to_have_text("Home")
        opened(page, served, "http://a.pt/#end")
        assert page.frames[1].url.endswith("#end")


def test_the_second_capture_of_a_second_replays_with_its_links(browser, served):
    second = list(served.archive.captures("a.pt/twice"))[1]
    with tab(browser, served.portal, served.replay) as page:
        frame = opened(page, served, second.url, second.at)
        expect(frame.locator("h1")).to_have_text("Two")
        assert page.frames[1].evaluate("WB_wombat_location.href") == second.url
        frame.locator("a").click()
        expect(frame.locator("h1")).to_have_text("Retried")


def test_a_refresh_from_www_to_www2_ends_at_its_target(browser, served):
    with tab(browser, served.portal, served.replay) as page:
        page.goto(f"{served.replay}/web/{WHEN}/http://www.c.pt/", wait_until="commit")
        expect(page.locator("#banner .where")).to_have_text("http://www2.c.pt/")
        expect(page.frame_locator("#replay").locator("h1")).to_have_text("Second server")
