"""What a visitor has chosen is kept from page to page, and marks hold when dates are narrowed."""

from urllib.parse import parse_qsl, urlsplit

import pytest

from replay.portal import advanced_form
from tests.replay.portal.conftest import NEWS
from tests.support.browsing import attributes, texts

ENGLISH = {"Accept-Language": "en"}


def follow(portal, answer, selector):
    (address,) = attributes(answer, selector)
    return portal.get(address, ENGLISH, follow=True)


def test_a_first_version_is_not_compared_with_itself(ask, portal):
    for timestamp, is_offered in (("20100720090000", False), ("20101102090000", True)):
        links = texts(ask("/capture", url=NEWS, timestamp=timestamp), ".heading a")
        assert ("Changes" in links) is is_offered
    first = ask("/compare", url=NEWS, b="20100305")
    assert "first version" in texts(first, ".note")[0]
    assert texts(follow(portal, first, "main a[href*=compare]"), "del") == ["Removed: fechar"]


@pytest.mark.parametrize(
    ("since", "changed"), [("2010-03", ["5", "2"]), ("2010-07", ["2"]), ("2010-11", ["2"])]
)
def test_narrowing_a_history_marks_no_unchanged_capture_as_new(ask, since, changed):
    history = ask("/history", url=NEWS, to="2010", **{"from": since})
    assert texts(history, ".calendar a.changed") == changed


def test_the_advanced_form_comes_back_as_it_was_filled(portal):
    words = {"words": "câmara", "phrase": "ponte velha", "any": 'fechar "vai reabrir"'}
    words |= {
        "without": "cod e-mail",
        "title": "jornal vila",
        "inurl": "pt",
        "link": f"{NEWS}ponte",
    }
    others = {"site": "jornal.pt", "from": "2010", "to": "2011", "crawl": "all"}
    chosen = {"type": "html", "language": "gl", "order": "oldest"}
    results = portal.get("/advanced", follow=True, go=1, **words, **others, **chosen)
    form = follow(portal, results, ".finder a")
    fields = zip(*(attributes(form, "main input", name) for name in ("name", "value")), strict=True)
    assert dict(fields) == words | {"without": 'cod "e-mail"'} | others
    assert attributes(form, "option[selected]", "value") == list(chosen.values())


@pytest.mark.parametrize(
    "query", ['a OR "b c"', "NOT -a", "(a OR b) c", '"a', "title:a OR -b", "x"]
)
def test_any_typed_query_means_the_same_after_the_form(query):
    assert advanced_form.to_query(advanced_form.to_fields(query)) == query


def test_a_trend_keeps_the_site_and_dates_of_its_results(ask, portal):
    results = ask("/search", q="bacalhau", site="cod.example.com", to="2011", **{"from": "2010"})
    trend = follow(portal, results, "a[href*='/trends?']")
    assert texts(trend, "tbody tr") == ["2010 1 100% 1"]
    assert attributes(trend, "form [name=site]", "value") == ["cod.example.com"]
    back = dict(parse_qsl(urlsplit(attributes(trend, "tbody a")[0]).query))
    assert back == {"q": "bacalhau", "site": "cod.example.com", "from": "2010", "to": "2010"}


@pytest.mark.parametrize("typed", ["naoexiste.pt", "http://jornal.pt/nada"])
def test_not_archived_keeps_the_address_and_dates_in_the_box(portal, typed):
    answer = portal.get("/search", follow=True, q=typed, to="2011")
    address, since, until = attributes(answer, ".finder input", "value")
    assert answer.status == 404
    assert (typed.removeprefix("http://") in address, since or "", until) == (True, "", "2011")


@pytest.mark.parametrize("mode", ["if_", "fr_"])
def test_a_frame_that_is_not_archived_has_a_short_notice(portal, mode):
    answer = portal.get(f"/web/2010{mode}/http://ads.example/<b>x", ENGLISH)
    assert answer.status == 404
    assert texts(answer, "body") == ["This part of the page is not in the archive."]
    assert "<b>" not in answer.text
