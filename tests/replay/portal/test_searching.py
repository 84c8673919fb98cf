import csv
import io
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.browsing import attributes, texts


def follow(ask, answer, selector):
    """Ask for the one link of the selector, which may be relative."""
    (link,) = attributes(answer, selector)
    return ask(answer.url.partition("?")[0] + link if link.startswith("?") else link)


def test_a_hit_shows_its_words_and_opens_the_version_that_has_them(ask, portal):
    page = ask("/search", q="eleicao")
    assert texts(page, ".hit h2") == ["Jornal da Vila"]
    assert texts(page, ".hit mark") == ["eleições"]
    assert attributes(page, ".hit h2 a") == [
        f"{portal.replay}/web/20120601090000/http://jornal.pt/"
    ]
    assert "3 versions, 2010–2012" in texts(page, ".hit a")


@pytest.mark.parametrize(
    ("dates", "hits"),
    [({"to": "2010"}, 1), ({"from": "2011"}, 0), ({"to": "02/11/2010"}, 1), ({"to": "10/2010"}, 0)],
)
def test_dates_narrow_a_search_however_they_are_written(ask, dates, hits):
    assert len(texts(ask("/search", q="comboio", **dates), ".hit")) == hits


def test_a_wrong_date_is_explained_in_the_visitors_language_beside_what_they_typed(portal):
    page = portal.get("/search", q="ponte", to="ontem")
    assert page.status == 400
    assert texts(page, "[role=alert]")[0].startswith("«ontem» não é uma data")
    assert attributes(page, "#q, [name=to]", "value") == ["ponte", "ontem"]


@pytest.mark.parametrize("typed", ["jornal.pt", "https://www.jornal.pt/", " jornal.pt/ "])
def test_an_address_in_the_box_leads_to_its_history(ask, typed):
    page = ask("/search", q=typed, follow=True)
    assert urlsplit(page.url).path == "/history"
    assert texts(page, "h1") == ["Jornal da Vila"]


def test_a_site_has_two_hits_and_the_rest_are_paged_with_none_repeated(ask):
    page = ask("/search", q="bacalhau")
    assert sum("receitas.pt" in address for address in texts(page, ".address")) == 2
    page, seen = follow(ask, page, ".hit a[href*='site=receitas']"), []
    while True:
        seen += texts(page, ".address")
        if not attributes(page, "a[rel=next]"):
            break
        page = follow(ask, page, "a[rel=next]")
    assert sorted(seen) == [f"http://receitas.pt/{n:02}" for n in range(30)]


def test_facets_and_the_histogram_count_and_narrow(ask):
    page = ask("/search", q="bacalhau")
    assert texts(page, ".years li") == ["2010: 1", "2011", "2012: 30"]
    assert {"receitas.pt 30", "Web page 31", "English 1"} <= set(texts(page, ".facets ul a"))
    for facet in (".years a[href*='from=2010']", ".facets a[href*='language=en']"):
        narrowed = follow(ask, page, facet)
        assert texts(narrowed, ".hit h2") == ["Cod"]
        assert len(texts(follow(ask, narrowed, "a.chip"), ".hit")) == 3


def test_a_misspelling_gets_a_correction_and_a_prefix_suggestions(ask):
    assert texts(ask("/search", q="bacalhao"), ".correction a") == ["bacalhau"]
    assert "bacalhau" in ask("/suggest", q="baca").json[1]


def test_the_advanced_form_writes_the_query_that_could_be_typed(ask):
    form = {"words": "ponte", "phrase": 'ponte "velha', "any": "fechar, OR", "without": "comboio"}
    page = ask("/advanced", go=1, site="jornal.pt", title="vila", follow=True, **form)
    assert parse_qs(urlsplit(page.url).query) == {
        "q": ['ponte "ponte velha" (fechar OR "OR") -comboio title:vila'],
        "site": ["jornal.pt"],
    }
    assert texts(page, ".hit time") == ["20 July 2010"]


@pytest.mark.parametrize("query", ['"', "((", "site:", "a\0b", "-", "x " * 1500, "%s %(x)s {0}"])
def test_nothing_typed_is_an_error(ask, query):
    for path in ("/search", "/trends", "/suggest"):
        assert ask(path, q=query, page="x", order="?", by="week").status == 200


def test_a_trend_gives_the_same_shares_in_its_table_and_its_csv(ask):
    page = ask("/trends", q="bacalhau, =comboio")
    # 2010 has the front page, its story and the English page. 2012 has 30 recipes and 3 others.
    assert texts(page, "tbody tr") == ["2010 1 33.3% 1 33.3% 3", "2012 30 90.9% 0 0% 33"]
    assert len(attributes(page, "polyline", "points")) == 2
    table = follow(ask, page, "a[href*='trends.csv']")
    rows = list(csv.reader(io.StringIO(table.body.decode("utf-8-sig"))))
    assert rows[0] == ["period", "term", "pages", "total", "share"]
    assert rows[1:3] == [
        ["2010", "bacalhau", "1", "3", "0.333333333"],
        ["2010", "'=comboio", "1", "3", "0.333333333"],
    ]


def test_a_trend_by_month_or_day_names_its_periods(ask):
    by_month = ask("/trends", q="comboio", by="month", to="2010")
    assert texts(by_month, "tbody th") == ["March 2010", "July 2010", "November 2010"]
    assert "2010-03" in texts(by_month, ".chart text")
    assert "2010-03-05" in texts(ask("/trends", q="comboio", by="day"), ".chart text")


def test_a_trend_refuses_too_many_terms_and_an_unknown_series(ask):
    assert "1 to 5 terms" in texts(ask("/trends", q="a,b,c,d,e,f"), "[role=alert]")[0]
    assert ask("/trends.csv", q="a", series="none").status == 400


def test_categories_lead_down_to_sites_and_a_site_lists_every_page(ask):
    home = ask("/")
    assert texts(home, ".tile .name") == ["Cozinha", "Media"]
    media = follow(ask, home, ".tile[href$=Media]")
    assert texts(media, ".tile .name") == ["Jornais"]
    assert texts(media, ".directory a") == ["jornal.pt"]
    first = follow(ask, ask("/sites", name="https://www.REC"), ".directory a")
    rest = follow(ask, first, "a[rel=next]")
    assert texts(first, ".stack a") + texts(rest, ".stack a") == [f"Receita {n}" for n in range(30)]
    assert ask("/sites", page=10**30).status == 200
    assert ask("/sites", category="Nada").status == ask("/site", host="nada.pt").status == 404
