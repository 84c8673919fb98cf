"""The portal as a visitor meets it. `tab` fails a test if any request leaves the archive."""

import re

import pytest
from playwright.sync_api import expect

from tests.replay.portal.conftest import NEWS
from tests.support.browsing import PHONE, accessibility_faults, overflows, tab
from tests.support.serving import Served
from tests.support.tools import public_data
from tests.support.warcs import import_files

pytestmark = pytest.mark.slow

PAGES = (
    "/",
    "/search?q=bacalhau&from=2010&type=html",
    "/search?q=bacalhao",
    "/search?q=ponte&to=ontem",
    "/advanced",
    "/trends?q=ponte,bacalhau&by=month",
    "/sites",
    "/site?host=receitas.pt",
    f"/history?url={NEWS}&year=2010&day=20100720",
    f"/compare?url={NEWS}&a=2010&b=201011",
    f"/capture?url={NEWS}",
    "/reports",
    "/help",
    f"/web/2010/{NEWS}",
    f"/web/2010/{NEWS}nada",
)


def search(page, served, words, button="Pesquisar"):
    page.goto(served.portal)
    page.get_by_role("combobox").fill(words)
    page.get_by_role("button", name=button).click()


def shown_picture_widths(frame):
    frame.locator("img").first.wait_for()
    loaded = "images => Promise.all(images.map(i => i.decode().then(() => i.naturalWidth)))"
    return frame.locator("img").evaluate_all(loaded)


@pytest.mark.parametrize(("locale", "size"), [("pt-PT", None), ("en-GB", PHONE)])
def test_every_page_passes_axe_and_fits_its_screen(browser, portal, locale, size):
    faults, complaints = [], []
    with tab(browser, portal.portal, portal.replay, locale=locale, viewport=size) as page:
        page.on("pageerror", complaints.append)
        for path in PAGES:
            page.goto(portal.portal + path)
            faults += accessibility_faults(page)
            assert not overflows(page), path
    assert faults == []
    assert complaints == []


def test_a_keyboard_alone_searches_and_compares_with_no_javascript(browser, portal):
    def press_on(target, key="Enter"):
        target.wait_for()
        for _ in range(60):
            page.keyboard.press("Tab")
            if target.and_(page.locator(":focus")).count():
                return page.keyboard.press(key)
        raise AssertionError(f"The keyboard never reaches {target}")

    with tab(browser, portal.portal, portal.replay, java_script_enabled=False) as page:
        page.goto(portal.portal)
        press_on(page.get_by_role("link", name="Skip to the content"))
        page.keyboard.press("Tab")
        page.keyboard.type("comboio\n")
        press_on(page.get_by_role("link", name="3 versions"))
        press_on(page.get_by_role("button", name="Compare the two"))
        expect(page.locator("ins")).to_contain_text(["As eleições decidem-se"])
        press_on(page.get_by_role("link", name="Open the page of 2 November 2010"))
        expect(page.frame_locator("#replay").get_by_text("Chegou o comboio.")).to_be_visible()


def test_the_box_suggests_while_one_types(browser, portal):
    with tab(browser, portal.portal) as page:
        page.goto(portal.portal)
        page.get_by_role("combobox").press_sequentially("baca")
        expect(page.locator("datalist option[value=bacalhau]")).to_be_attached()


def test_a_visit_to_the_demo(browser, demo):
    with Served(demo) as served, tab(browser, served.portal, served.replay, locale="pt") as page:
        frame, banner = page.frame_locator("#replay"), page.locator("#banner")
        search(page, served, "ponte velha obras")
        page.get_by_role("link", name="Ponte velha fecha para obras").first.click()
        expect(banner).to_contain_text("11 de março de 2013")
        expect(frame.get_by_text("a travessia faz-se de barca")).to_be_visible()
        assert all(shown_picture_widths(frame))
        frame.locator("a[href$='diariodasgarcas.pt/']").first.click()
        expect(banner.locator(".where")).to_have_text("http://www.diariodasgarcas.pt/")
        for step, year in (("seguinte", 2015), ("seguinte", 2018), ("anterior", 2015)):
            banner.get_by_role("link", name=f"Versão {step}").click()
            expect(banner.locator("time")).to_contain_text(str(year))
            expect(frame.get_by_text(f"principais notícias de {year}")).to_be_visible()
        banner.get_by_role("link", name="Histórico").click()
        page.get_by_label("Comparar desde 5 de março de 2012").check()
        page.get_by_role("button", name="Comparar as duas").click()
        expect(page.locator("del", has_text="Seca obriga a poupar água")).to_be_visible()
        expect(page.locator("ins", has_text="O comboio regressa")).to_be_visible()
        page.get_by_role("link", name="Relatórios").click()
        assert accessibility_faults(page) == []
        page.get_by_role("link", name="A que ritmo desaparece a web").click()
        expect(page.locator("svg").first).to_be_visible()


def test_a_visit_to_real_captures(browser, archive):
    from pipelines import indexing

    names = ("pywb-iana.warc.gz", "pywb-dupes.warc.gz", "warcio-example-iana.org-chunked.warc")
    import_files(archive, *(public_data(f"archives/{name}") for name in names), crawl="iana")
    indexing.index(archive.storage, archive.settings)
    with Served(archive) as served, tab(browser, served.portal, served.replay) as page:
        frame, banner = page.frame_locator("#replay"), page.locator("#banner")
        search(page, served, '"global coordination of the DNS root" to:2014', "Search")
        page.get_by_role("link", name="Internet Assigned Numbers Authority").first.click()
        expect(banner).to_contain_text("January 2014")
        frame.get_by_role("link", name="Domain Names").first.click()
        expect(banner).to_contain_text("iana.org/domains")
        assert all(shown_picture_widths(frame))
        page.go_back()
        expect(banner).not_to_contain_text("/domains")
        banner.get_by_role("link", name="Next version").click()
        expect(banner).to_contain_text("2017")
        banner.get_by_role("link", name="Changes").click()
        expect(page.locator("ins").first).to_be_visible()
        expect(page.locator(".summary")).to_contain_text(re.compile(r"\d+ words added"))
