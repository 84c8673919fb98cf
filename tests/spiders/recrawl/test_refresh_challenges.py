"""A challenge, a rate limit or a truncated body tells a refresh nothing about a page."""

import pytest

from spiders.recrawl.plan import plan_refresh
from tests.support.crawled import invoke
from tests.support.unfriendly_servers import CHALLENGES, error
from tests.support.warcs import Page, add_pages
from tests.support.web import response

TEXT = "<p>Nada mudou nesta página desde o ano passado."


@pytest.mark.slow
def test_challenges_rate_limits_and_cut_bodies_are_no_changes_and_no_misses(make_archive, web):
    settings = {"crawl.retries": 0, "crawl.max_delay": 0, "crawl.unreachable_seconds": 0.1}
    archive = make_archive(settings | {"crawl.simulated_date": "2020-01-02"})
    answers = {
        "steady": response(TEXT),
        "cloudflare": CHALLENGES[0],
        "aws": CHALLENGES[1],
        "limited": error(429),
        "later": error(503, {"Retry-After": "86400"}),
        "cut": lambda request: iter([response(TEXT)[:-20]]),
        "gone": error(404),
    }
    urls = {name: f"http://{name}.pt/" for name in (*answers, "walled", "throttled")}
    add_pages(archive, "old", [Page(url, TEXT) for url in urls.values()])
    for name, answer in answers.items():
        web.answer(urls[name], answer)
    web.site(urls["walled"], CHALLENGES[0])
    web.site(urls["throttled"], error(429))

    invoke(archive, "refresh", "--no-index")

    visits = {
        visit.known.url: visit
        for visit in plan_refresh(archive.storage, archive.settings, None, print).visits
    }
    assert {request.host for request in web.log} >= {f"{name}.pt" for name in urls}
    assert [url for url, visit in visits.items() if visit.known.misses] == [urls["gone"]]
    # A page that is never seen to change stays at or under the prior rate, one change a month.
    assert max(visit.changes_a_day for visit in visits.values()) <= 1 / 30 + 1e-9
