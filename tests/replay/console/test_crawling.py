"""Starting, watching and controlling real crawls from the console."""

import os
import signal
import subprocess
import threading

import pytest
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from archiver.catalog import activity, files, runs
from tests.support import cli
from tests.support.browsing import PHONE, accessibility_faults, attributes, overflows, tab, texts
from tests.support.console import Console, signed
from tests.support.serving import Served, get
from tests.support.tools import wait_until
from tests.support.warcs import Page, add_pages
from tests.support.web import response

pytestmark = pytest.mark.slow


def hold(web, url, body):
    """A page that is not sent until the event that this gives is set."""
    release = threading.Event()
    web.answer(url, lambda _request: release.wait(300) and response(body))
    return release


def links(*paths):
    return "".join(f'<a href="{path}">{path}</a>' for path in paths)


def wait_for(console, name, state):
    """The crawl's page, once it is in that state and, unless it runs, its command has ended."""

    def look():
        page = console.get("/crawl", name=name)
        has_ended = texts(page, "#output .badge") != ["running"]
        return texts(page, "#state") == [state] and (has_ended or state == "running") and page

    return wait_until(look, f"the crawl to be {state}")


def figures(console):
    families = text_string_to_metric_families(console.get("/metrics").text)
    return {sample.name: sample.value for family in families for sample in family.samples}


def test_an_operator_crawls_a_site_blocks_a_page_and_it_is_gone(browser, archive, web):
    web.page("http://vila.pt/", "<title>A vila</title>" + links("/segredo"))
    release = hold(web, "http://vila.pt/segredo", "<title>O segredo</title><p>Uma alcachofra.")
    with (
        Console(archive) as console,
        Served(archive) as served,
        tab(browser, console.url) as page,
        tab(browser, served.portal, served.replay) as visitor,
    ):
        console.sign_in(page)
        page.get_by_role("link", name="New crawl").click()
        page.get_by_label("Seeds", exact=True).fill("http://vila.pt/")
        page.get_by_label("Scope").select_option("site")
        page.get_by_label("Name").fill("primeira")
        page.get_by_role("button", name="Start the crawl").click()
        expect(page.locator("#state")).to_have_text("running")
        expect(page.get_by_role("img", name="Fetches over time")).to_be_visible()
        faults = accessibility_faults(page)
        release.set()
        expect(page.locator("#state")).to_have_text("complete")
        expect(page.locator("#output .badge")).to_have_text("done")

        visitor.goto(f"{served.portal}/search?q=alcachofra")
        address = visitor.get_by_role("link", name="O segredo").get_attribute("href")
        page.get_by_role("link", name="Access rules").click()
        page.get_by_label("Address").fill("vila.pt/segredo")
        page.get_by_label("Reason").fill("A request from its subject")
        page.get_by_role("button", name="Block").click()
        expect(page.locator("#standing")).to_contain_text("http://vila.pt/segredo")
        visitor.reload()
        expect(visitor.get_by_text("No pages were found")).to_be_visible()
        assert visitor.goto(address).status == 451

        page.set_viewport_size(PHONE)
        others = ("/traps", "/why?url=vila.pt/segredo", "/categories", "/fixity", "/searches")
        for path in ("/", "/new", "/rules", "/commands", *others):
            page.goto(console.url + path)
            faults += accessibility_faults(page)
            assert not overflows(page), path
        assert faults == []


def test_a_crawl_outlives_the_console_and_is_changed_stopped_and_resumed(archive, web):
    web.page("http://a.pt/", links("/slow"))
    release = hold(web, "http://a.pt/slow", links("/private/1", "/public"))
    web.page("http://a.pt/public", "Public")
    web.page("http://b.pt/", "A late seed")
    with Console(archive) as console:
        console.post("/new", crawl="-long one", seeds="http://a.pt/", scope="site")
        wait_until(lambda: "http://a.pt/slow" in web.asked, "the held page")
        os.killpg(console.process.pid, signal.SIGKILL)
    with Console(archive) as console:
        form = {"name": "-long one"}
        wait_for(console, "-long one", "running")
        assert figures(console)["archiver_crawl_workers"] == 1
        assert console.post("/crawl/resume", form).status == 400
        page = console.post("/crawl/exclude", form, url="a.pt/private/", match="prefix")
        assert "a.pt/private/" in texts(page, "[aria-label=Exclusions] tbody th")[0]
        console.post("/crawl/stop", form)
        wait_for(console, "-long one", "interrupted")
        release.set()
        console.post("/crawl/seeds", form, seeds="http://b.pt/")
        console.post("/crawl/resume", form)
        page = wait_for(console, "-long one", "complete")
        assert texts(page, "[aria-label='What was left out'] tbody tr > *") == [
            "excluded",
            "refused",
            "1",
        ]
        assert figures(console)["archiver_crawl_captures_total"] == len(list(archive.captures()))
    kept = {capture.url for capture in archive.captures() if capture.status == 200}
    assert kept == {"http://a.pt/", "http://a.pt/slow", "http://a.pt/public", "http://b.pt/"}
    assert "http://a.pt/private/1" not in web.asked


def test_a_site_that_hit_its_limit_is_listed_explained_and_excluded(make_archive, web, catalog_url):
    archive = make_archive({"crawl.max_pages_per_site": 3, "catalog.url": catalog_url})
    web.site(
        "http://big.pt", lambda request: response(request.url + links(*(f"/{c}" for c in "abcdef")))
    )
    web.page("http://small.pt/", "Small")
    cli.run(archive, "crawl", "http://big.pt/", "http://small.pt/", "--crawl=c", "--no-index")
    with archive.storage.catalog.read() as connection:
        slices = [
            s for f in files.find(connection) for s in activity.of_file(connection, f.id).slices
        ]
    assert sum(each.fetches for each in slices) == len(web.log)
    with Console(archive) as console:
        page = console.get("/traps")
        # Of its seven pages, three were fetched.
        assert texts(page, "tbody :is(th, .time)") == ["big.pt", "site-budget: 4"]
        (example,) = texts(page, "td.url")
        why = texts(console.get("/why", url=example), "tbody :is(.badge, code, li)")
        assert why == ["refused", "site-budget", "http://big.pt/", example]
        page = console.post("/crawl/exclude", name="c", url="big.pt", match="host", listed=1)
        assert texts(page, "tbody .count") == ["Excluded"]
        assert console.post("/new", crawl="c", seeds="a.pt").status == 400


def test_seeds_are_only_seeds_and_a_wrong_list_starts_nothing(archive):
    with Console(archive) as console:
        assert console.post("/new", seeds=" ").status == 400
        page = console.post("/new", seeds="--help\n/etc/hostname\nhttp://[broken")
        assert page.status == 400
        assert "line 3" in texts(page, "[role=alert] pre")[0]
        assert "http://[broken" in texts(page, "textarea")[0]
    assert archive.storage.crawls() == []


def upload(console, path, content, **fields):
    """Send a form with a file, as a browser does."""
    named = {f'"{name}"': v.encode() for name, v in {"token": console.token, **fields}.items()}
    named['"file"; filename="sementes.csv"'] = content
    head = "--edge\r\nContent-Disposition: form-data; name={}\r\n\r\n"
    body = b"".join(head.format(name).encode() + value + b"\r\n" for name, value in named.items())
    kind = {"Content-Type": "multipart/form-data; boundary=edge"}
    return get(console.url + path, signed() | kind, "POST", body + b"--edge--\r\n")


def test_uploaded_seeds_are_crawled_and_a_domain_of_endless_names_is_excluded(make_archive, web):
    archive = make_archive({"crawl.max_sites_per_domain": 2})
    names = [f"http://n{number}.wild.pt/" for number in range(6)]
    for url in names:
        web.page(url, f"Made up: {url}")
    web.page("http://typed.pt/", links(*names))
    web.page("http://listed.pt/", "Listed")
    seeds = "http://listed.pt/\r\n".encode("utf-16")
    with Console(archive) as console:
        assert attributes(console.get("/new"), "main form", "enctype") == ["multipart/form-data"]
        assert upload(console, "/new", seeds, crawl="c", seeds="http://typed.pt/").status == 303
        wait_for(console, "c", "complete")
        assert {"http://listed.pt/", "http://typed.pt/"} <= {c.url for c in archive.captures()}

        page = console.get("/traps")
        assert texts(page, "tbody :is(th, .time)") == ["wild.pt", "too-many-subdomains: 4"]
        form = zip(*(attributes(page, "tbody input", a) for a in ("name", "value")), strict=True)
        assert texts(console.post("/crawl/exclude", form), "tbody .count") == ["Excluded"]
    with archive.storage.catalog.read() as connection:
        (exclusion,) = runs.find(connection, archive.storage.crawl("c").uid).config.exclusions
    assert "wild.pt" in exclusion.text and exclusion.match == "domain"


def test_a_stopped_refresh_is_resumed(archive, web):
    urls = [f"http://a.pt/{number}" for number in range(4)]
    add_pages(archive, "old", [Page(url, "Old", headers={"ETag": '"1"'}) for url in urls])
    releases = [hold(web, url, f"New at {url}") for url in urls]
    command = archive.command("refresh", "--crawl=r", "--policy=uniform", "--no-index")
    with Console(archive) as console:
        with subprocess.Popen(command, stderr=subprocess.DEVNULL):
            wait_until(lambda: set(urls) & set(web.asked), "a held page")
            console.post("/crawl/stop", name="r")
        assert "Resume" in texts(wait_for(console, "r", "interrupted"), "button")
        for release in releases:
            release.set()
        assert console.post("/crawl/resume", name="r").status == 200
        wait_for(console, "r", "complete")
    fresh = [c.url for c in archive.captures() if c.crawl == "r" and c.status == 200]
    assert fresh == urls
