"""Each part of the ranking decides between pages that are otherwise alike."""

import math

import pytest

from tests.support.searching import found, page

FILLER = "texto qualquer sobre coisas"


def link(url, text="aqui"):
    return f'<a href="http://{url}">{text}</a> '


CRAWLS = {
    "domain-2010": [
        page("x.pt/lasting", "castelo primeiro", when="2010"),
        page("x.pt/old-link", link("x.pt/target", "arcaico"), when="2010"),
    ],
    "domain-2020": [
        page("x.pt/title", FILLER, title="azeite"),
        page("x.pt/heading", f"<h2>azeite</h2> {FILLER}", title="outro"),
        page("x.pt/body", f"azeite {FILLER}", title="outro"),
        page("x.pt/menu", f"<nav>azeite</nav> {FILLER}"),
        page("x.pt/meta", FILLER, head='<meta name="description" content="Sobre a cortiça">'),
        page("cortica.pt/", FILLER),
        page("x.pt/cortica", FILLER),
        page("x.pt/target", FILLER),
        page("x.pt/mention", f"vindima {FILLER}"),
        page("y.pt/", link("x.pt/target", "vindima") + FILLER),
        page("y.pt/spam", '<a rel="nofollow" href="http://x.pt/target">casino</a>'),
        page("x.pt/far", f"ponte {FILLER} {FILLER} romana"),
        page("x.pt/close", f"{FILLER} ponte romana {FILLER}"),
        page("x.pt/lonely", "moliceiro aqui"),
        page("x.pt/popular", "moliceiro aqui"),
        *(page(f"fan{n}.pt/", link("x.pt/popular", "")) for n in range(8)),
        page("x.pt/brief", "castelo segundo"),
        page("x.pt/lasting", "castelo terceiro"),
        page("x.pt/closed", f"<div style='display:none'>sardinha</div> {FILLER}"),
        page("x.pt/noscript", f"<noscript><p>sardinha</p></noscript> {FILLER}"),
        page("x.pt/open", f"sardinha {FILLER} {FILLER} {FILLER}"),
        page("x.pt/both", f"pais país {FILLER}"),
        page("x.pt/accented", "país país país"),
        page("x.pt/named", FILLER, title="A serra"),
        page("x.pt/about", "serra serra serra", title="A serra e a outra serra"),
    ],
}


def test_title_beats_heading_beats_body_beats_menu(searcher):
    assert found(searcher, "azeite") == ["x.pt/title", "x.pt/heading", "x.pt/body", "x.pt/menu"]


def test_text_in_a_closed_panel_or_noscript_is_found_below_visible_text(searcher):
    first, *others = found(searcher, "sardinha")
    assert (first, sorted(others)) == ("x.pt/open", ["x.pt/closed", "x.pt/noscript"])


def test_a_plain_spelling_is_exact_beside_an_accented_one(searcher):
    hits = searcher.search("pais", explain=True).hits
    exact = {hit.url: "exact" in hit.explanation for hit in hits}
    assert exact == {"http://x.pt/both": True, "http://x.pt/accented": False}


def test_meta_tags_host_and_path_are_searched(searcher):
    assert sorted(found(searcher, "cortiça")) == ["cortica.pt/", "x.pt/cortica", "x.pt/meta"]
    assert searcher.search("cortiça inurl:meta").hits[0].snippet == "Sobre a cortiça"


def test_a_page_is_found_by_the_anchor_text_of_its_time(searcher):
    assert "x.pt/target" in found(searcher, "vindima")
    assert found(searcher, "casino") == ["y.pt/spam"]
    assert found(searcher, "arcaico") == ["x.pt/old-link"]


@pytest.mark.parametrize(
    ("query", "part", "better", "worse"),
    [
        ("ponte romana", "proximity", "x.pt/close", "x.pt/far"),
        ("moliceiro", "pagerank", "x.pt/popular", "x.pt/lonely"),
        ("castelo", "persistence", "x.pt/lasting", "x.pt/brief"),
        ("a serra", "whole_title", "x.pt/named", "x.pt/about"),
    ],
)
def test_a_bonus_or_prior_lifts_a_page_and_is_explained(searcher, query, part, better, worse):
    first, second = searcher.search(query, explain=True).hits
    assert (first.url, second.url) == (f"http://{better}", f"http://{worse}")
    assert part in first.explanation.keys() - second.explanation.keys()
    for hit in (first, second):
        assert sum(hit.explanation.values()) == pytest.approx(hit.score, rel=1e-4)


def test_filters_alone_put_the_best_linked_page_first(searcher):
    assert found(searcher, "site:x.pt")[0] == "x.pt/popular"


def test_weights_come_from_the_settings_at_once(with_settings):
    assert found(with_settings({"search.weights": {"menus": 9}}), "azeite")[0] == "x.pt/menu"


def test_rarity_is_that_of_bm25(with_settings):
    pages = sum(map(len, CRAWLS.values()))
    (hit,) = with_settings({"search.weights": {"exact": 1}}).search("casino", explain=True).hits
    assert hit.explanation["exact"] == pytest.approx(math.log(1 + (pages - 0.5) / 1.5), rel=1e-4)
