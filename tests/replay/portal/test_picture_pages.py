"""Pictures in the portal and in Arquivo.pt's API."""

import csv

import pytest
from playwright.sync_api import expect

from archiver import Archive
from tests.support.browsing import PHONE, accessibility_faults, attributes, overflows, tab, texts
from tests.support.pictures import BRIDGE, PAGES, PICTURES
from tests.support.serving import Served
from tests.support.warcs import add_pages

pytestmark = pytest.mark.slow

URL = "http://jornal.pt/f/PonteVelha.jpg"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("pictures"), "pt", "t@example.org") as archive:
        add_pages(archive, "2020", [*PAGES, *PICTURES], index=True)
        with Served(archive) as served:
            yield served


def test_the_api_has_the_fields_of_arquivo_pt(served):
    body = served.get("/imagesearch", q="granito", size="lg", type="jpg", more="pageHost").json
    (item,) = body["responseItems"]
    assert body["totalItems"] == body["numberOfResponseItems"] == 1
    assert (item["imgSrc"], item["imgWidth"], item["pageHost"]) == (URL, 1200, "jornal.pt")
    assert item["imgAlt"] == ["Arcos de granito", "A minha terra"]
    assert served.get(item["imgLinkToArchive"]).body == BRIDGE
    assert served.get(item["imgLinkToThumbnail"]).headers["Content-Type"] == "image/jpeg"


def test_the_api_pages_through_every_picture_once(served):
    link, seen = "/imagesearch?maxItems=4&fields=imgDigest", []
    while link:
        body = served.get(link).json
        link, seen = body["nextPage"], seen + [item["imgDigest"] for item in body["responseItems"]]
    assert len(seen) == len(set(seen)) == body["totalItems"] == 6


def test_the_results_download_with_their_filters(served):
    (link,) = attributes(served.get("/images", q="granito", size="large"), "[href*='.csv']")
    (row,) = csv.DictReader(served.get(link).text.removeprefix("\ufeff").splitlines())
    assert (row["url"], row["width"]) == (URL, "1200")
    assert row["page_url"].startswith("http://jornal.pt/")


def test_bad_requests_get_clear_errors(served):
    assert served.get("/imagesearch", offset="10000").status == 400
    assert served.get("/images", to="ontem").status == 400
    assert served.get("/images", size="x", order="x", page="x", site="//").status == 200
    for path in ("/thumbnail", "/images/copies"):
        assert served.get(path).status == 400
        assert served.get(path, url="jornal.pt/obras").status == 404


def test_a_blocked_picture_has_no_thumbnail_even_for_a_browser_that_kept_it(served):
    kept = {"If-None-Match": served.get("/thumbnail", url=URL).headers["ETag"]}
    assert served.get("/thumbnail", kept, url=URL).status == 304
    rule = served.archive.rulebook.block(url=URL, reason="a complaint")
    statuses = [served.get(path, kept, url=URL).status for path in ("/thumbnail", "/images/copies")]
    served.archive.rulebook.lift(rule.id)
    assert statuses == [451, 451]


def test_archived_words_and_scripts_stay_inert(served):
    assert texts(served.get("/images", q="granito"), ".about") == ["Os operários <b> ao amanhecer"]
    headers = served.get("/thumbnail", url="museu.pt/m.svg").headers
    assert headers["Content-Security-Policy"].startswith("sandbox; default-src 'none'")


def test_a_visitor_on_a_phone_finds_a_picture_and_its_copies(served, browser):
    with tab(browser, served.portal, viewport=PHONE, locale="en") as page:
        page.goto(f"{served.portal}/images?q=concelhos")
        expect(page.locator(".frame img")).not_to_have_js_property("naturalWidth", 0)
        page.fill("#q", "vale")
        page.select_option("#size", "large")
        page.press("#q", "Enter")
        expect(page.locator(".frame img")).to_have_js_property("naturalWidth", 480)
        assert (accessibility_faults(page), overflows(page)) == ([], False)
        page.click(".picture-grid a")
        expect(page.locator("#pages li")).to_have_count(2)
        expect(page.locator("#copies li")).to_contain_text("loja.pt/postais")
        assert (accessibility_faults(page), overflows(page)) == ([], False)
