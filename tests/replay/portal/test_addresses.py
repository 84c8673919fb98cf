"""Addresses typed into the search box."""

import pytest
from playwright.sync_api import expect

from tests.support.browsing import accessibility_faults, tab, texts

ENGLISH = {"Accept-Language": "en"}


@pytest.mark.parametrize(
    "typed", ["naoexiste.pt", "www.naoexiste.pt", "naoexiste.com.pt/a?b=1", "jornal.pt/nada"]
)
def test_an_address_that_is_not_archived_is_not_archived(portal, typed):
    answer = portal.get("/search", ENGLISH, q=typed, follow=True)
    assert (answer.status, texts(answer, "h1")) == (404, ["This page is not in the archive"])
    assert "https://outro.example/w/" in answer.text


def test_a_word_with_a_dot_is_searched_for(ask):
    assert ask("/search", q="node.js").status == 200


@pytest.mark.parametrize("path", ["/search?q=", "/history?url=", "/capture?url="])
@pytest.mark.parametrize(
    "typed",
    ["jornal.pt/ponte%3Ffbclid=IwAR1", "https://jornal.pt/ponte%3Futm_source=a%26msclkid=1"],
)
def test_tracking_parameters_do_not_hide_a_page(portal, path, typed):
    assert texts(portal.get(path + typed, follow=True), "h1") == ["A ponte"]


def test_other_parameters_name_another_page(portal):
    assert portal.get("/search", q="jornal.pt/ponte?id=2&fbclid=1", follow=True).status == 404


@pytest.mark.slow
def test_a_visitor_is_led_on_from_either_address(browser, portal):
    with tab(browser, portal.portal, locale="pt") as page:
        page.goto(portal.portal)
        page.get_by_role("combobox").fill("naoexiste.pt")
        page.keyboard.press("Enter")
        way_on = page.get_by_role("link", name="Pesquisar páginas que mencionam «naoexiste.pt»")
        way_on.wait_for()
        assert accessibility_faults(page) == []
        way_on.click()
        expect(page.get_by_role("combobox")).to_have_value('"naoexiste.pt"')
        page.get_by_role("combobox").fill("jornal.pt/ponte?fbclid=IwAR1")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("A ponte")
