"""Erasing and compacting in a browser: a preview first, then a confirmation."""

import pytest
from playwright.sync_api import expect

from archiver.storage import erasures
from tests.support.browsing import accessibility_faults, tab
from tests.support.console import Console
from tests.support.rewriting import noise
from tests.support.warcs import Page, add_pages

pytestmark = pytest.mark.slow

#: Milliseconds that a command may take on a busy machine.
COMMAND = 300_000


def test_an_admin_sees_what_would_change_and_then_confirms(browser, archive, tmp_path):
    copies = [Page(f"http://b.pt/{number}", noise(1)) for number in (1, 2)]
    add_pages(
        archive, "old", [Page("http://a.pt/caso/1", "Um"), Page("http://a.pt/", "Um"), *copies]
    )
    with Console(archive) as console, tab(browser, console.url) as page:
        console.sign_in(page)
        page.goto(f"{console.url}/erasures")
        page.get_by_label("Address").fill("a.pt/caso/")
        page.get_by_label("Which stands for").select_option("prefix")
        page.get_by_label("Reason").fill("Order <b>41</b>")
        page.get_by_role("button", name="Show what would go").click()
        expect(page.locator("form [role=alert]")).to_contain_text("http://a.pt/caso/1")
        assert not erasures.every(archive.storage) and accessibility_faults(page) == []
        page.screenshot(path=tmp_path / "preview.png", full_page=True)

        # What is confirmed is what was shown, whatever has been typed since.
        page.get_by_label("Address").fill("b.pt")
        page.get_by_role("button", name="Sign off and erase").click()
        expect(page.locator("main")).to_contain_text("Erased 1 capture", timeout=COMMAND)
        assert len(list(archive.captures())) == 3

        page.goto(f"{console.url}/erasures")
        expect(page.locator("#erasures")).to_contain_text("Order <b>41</b>")
        page.screenshot(path=tmp_path / "record.png", full_page=True)
        page.get_by_placeholder("Why it may come back").fill("Overturned")
        page.get_by_role("button", name="Allow again").click(timeout=COMMAND)
        expect(page.locator("#erasures")).to_contain_text("Overturned")

        page.goto(f"{console.url}/compact")
        expect(page.get_by_role("button", name="Compact the files")).to_have_count(0)
        page.get_by_role("button", name="Work out the saving").click()
        expect(page.get_by_role("button", name="Compact the files")).to_be_visible(timeout=COMMAND)
        page.screenshot(path=tmp_path / "compaction.png", full_page=True)
        assert not any(capture.revisit for capture in archive.captures())
        page.get_by_role("button", name="Compact the files").click()
        expect(page.get_by_role("button", name="Work out")).to_be_visible(timeout=COMMAND)
        expect(page.locator("main")).to_contain_text("1 duplicate in 1 file became revisits")
