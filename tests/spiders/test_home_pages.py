import pytest

from tests.support.crawled import links
from tests.support.crawling import crawl, kept
from tests.support.web import response


@pytest.mark.slow
def test_a_site_that_challenged_one_crawl_is_still_a_seed_of_the_next(archive, web):
    for origin in ("http://seed.pt", "http://linked.pt"):
        web.site(origin, lambda _: response(status=403, headers={"cf-mitigated": "challenge"}))
    web.page("http://a.pt/", links("http://linked.pt/deep"))
    crawl(archive, "http://a.pt/", "http://seed.pt/", name="first")
    assert set(kept(archive, "first")) == {"http://a.pt/"}
    web.page("http://a.pt/", "No links now")
    for origin in ("http://seed.pt", "http://linked.pt"):
        web.site(origin, lambda request: response(request.url))
    crawl(archive, after="first", name="second")
    assert set(kept(archive, "second")) == {"http://a.pt/", "http://seed.pt/", "http://linked.pt/"}
