"""Rules and exclusions that could mislead, made in a browser."""

import pytest
from playwright.sync_api import expect

from archiver.model.capture import Selection
from archiver.model.rules import Visitor
from tests.support.browsing import accessibility_faults, tab
from tests.support.cli import run
from tests.support.console import Console
from tests.support.warcs import Page, add_pages

pytestmark = pytest.mark.slow


def test_a_rule_with_no_address_asks_and_a_replay_address_hides_its_page(browser, archive):
    def public():
        return archive.view(Visitor()).count(Selection())

    add_pages(archive, "old", [Page(f"http://a.pt/{n}", f"Page {n}") for n in range(3)])
    with Console(archive) as console, tab(browser, console.url) as page:
        console.sign_in(page)
        page.goto(f"{console.url}/rules")
        page.get_by_label("Reason").fill("Legal deposit")
        page.get_by_text("Dates, embargo and reading room").click()
        page.get_by_label("Reading room").fill("192.0.2.0/24")
        page.get_by_role("button", name="Block").click()
        expect(page.locator("form [role=alert]")).to_contain_text("hide 3 of 3 captures")
        assert public() == 3 and accessibility_faults(page) == []

        page.get_by_label("Address").fill("http://127.0.0.1:8081/web/2020mp_/http://a.pt/1")
        page.get_by_role("button", name="Block").click()
        expect(page.get_by_role("status")).to_contain_text("hides http://a.pt/1")
        assert public() == 2

        page.get_by_label("Reason").fill("Legal deposit")
        page.get_by_text("Dates, embargo and reading room").click()
        page.get_by_label("Reading room").fill("192.0.2.0/24")
        page.get_by_role("button", name="Block").click()
        page.get_by_role("button", name="Apply it to the whole archive").click()
        expect(page.get_by_role("status")).to_contain_text("except in 192.0.2.0/24")
        assert public() == 0


def test_the_exclusion_form_takes_wildcards_and_explains_a_refusal(browser, archive, web):
    web.page("http://a.pt/", '<a href="/more">More</a>')
    run(archive, "crawl", "http://ana:secret@a.pt/", "--crawl=c", "--max-pages=1", "--no-index")
    with Console(archive) as console, tab(browser, console.url) as page:
        console.sign_in(page)
        page.goto(f"{console.url}/crawl?name=c")
        for text, answer in (
            ("*.guia.pt", "the domain guia.pt with its subdomains"),
            ("/images/", "that match"),
            ("*.pdf", "names no site"),
        ):
            page.get_by_label("Address").fill(text)
            page.get_by_role("button", name="Exclude it").click()
            expect(page.locator("main > .note pre")).to_contain_text(answer)
        expect(page.locator("[aria-label=Exclusions] tbody tr")).to_have_count(2)
        page.get_by_role("button", name="Remove").last.click()
        expect(page.locator("[aria-label=Exclusions] tbody tr")).to_have_count(1)
