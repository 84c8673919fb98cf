"""The map of a query's results, and places in the API."""

import json

import pytest

from archiver import Archive
from tests.support.browsing import PHONE, accessibility_faults, attributes, overflows, tab, texts
from tests.support.searching import page
from tests.support.serving import Served
from tests.support.warcs import add_pages

PAGES = [
    *(page(f"a.pt/{n}", f"A feira número {n} é em Lisboa.") for n in range(3)),
    page("b.pt/", "A feira vai de Braga para Faro, e depois para Madrid.", when="2010"),
    page("c.pt/", 'Uma feira <a href="geo:39.5,-11">no mar</a>.'),
    page("d.pt/", "Um concerto em Coimbra."),
    page("segredo.pt/", "Uma feira secreta em Évora."),
]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("map"), "pt", "tests@example.org") as archive:
        add_pages(archive, "all", PAGES, index=True)
        archive.rulebook.block("segredo.pt/", reason="court order")
        with Served(archive) as served:
            yield served


@pytest.mark.slow
def test_the_map_has_the_visible_places_of_the_results(served):
    answer = served.get("/map", q="feira")
    first, *others = texts(answer, "[aria-labelledby=places] li")
    assert first == "Lisboa 3"
    assert sorted(others) == ["39.500,-11.000 1", "Braga 1", "Faro 1", "Madrid 1"]
    for address, count in zip(attributes(answer, "svg.map a"), "31111", strict=True):
        assert texts(served.get(address), "#total")[0].startswith(count)
    assert len(texts(served.get("/map", q="feira", to="2012"), "svg.map circle")) == 3
    assert texts(served.get("/map", q="feira", country="ES"), "svg.map text") == ["Madrid"]


@pytest.mark.parametrize("path", ["/map", "/search", "/images"])
def test_an_unknown_place_is_named_as_text(served, path):
    assert "place:<b>x" in texts(served.get(path, q="place:<b>x"), ".note")[0]


def test_the_api_takes_places(served):
    answer = json.loads(served.get("/textsearch", q="near:40.2,-8.4,20").text)
    assert [item["originalURL"] for item in answer["response_items"]] == ["http://d.pt/"]


@pytest.mark.slow
def test_in_a_browser_at_a_phones_width(browser, served):
    with tab(browser, served.portal, locale="en-GB", viewport=PHONE) as visitor:
        visitor.goto(f"{served.portal}/search?q=feira")
        visitor.get_by_role("link", name="See them on a map").click()
        visitor.locator("svg.map").wait_for()
        assert accessibility_faults(visitor) == []
        assert not overflows(visitor)
        on_land = """[...document.querySelectorAll(".map circle")].filter(c => document
            .querySelector(".land").isPointInFill({x: c.cx.baseVal.value, y: c.cy.baseVal.value}))
            .map(c => c.textContent.split(":")[0])"""
        assert {"Braga", "Madrid"} <= set(names := visitor.evaluate(on_land))
        assert "39.500,-11.000" not in names
        visitor.locator(".map circle").first.click()
        assert visitor.locator("#total").inner_text().startswith("3 pages")
