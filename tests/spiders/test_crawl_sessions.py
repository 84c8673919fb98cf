import secrets

import pytest

from tests.support.crawled import Crawled, links
from tests.support.web import Web, response


def by_cookie(request):
    if b"\r\nCookie: visita=1\r\n" in request.raw:
        return response(request.url + links("/a", "http://plain.pt/"))
    headers = {"Location": request.url, "Set-Cookie": "visita=1; Path=/; HttpOnly"}
    return response(status=302, headers=headers)


def by_url(request):
    path = f";jsessionid={secrets.token_hex(16)}"
    if ";jsessionid=" in request.url:
        return response(request.url + links(f"/a{path}"))
    return response(status=302, headers={"Location": request.url + path})


def never_content(request):
    headers = {"Location": request.url, "Set-Cookie": f"id={secrets.token_hex(4)}"}
    return response(status=302, headers=headers)


def by_detour(request):
    path = request.url.split("/", 3)[3]
    if path == "enter":
        return response(status=302, headers={"Location": "/", "Set-Cookie": "visita=1"})
    if b"\r\nCookie: visita=1\r\n" in request.raw and request.host == "detour.pt":
        return response(request.url + links("/a"))
    return response(status=302, headers={"Location": "/enter"})


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    sites = {"cookie.pt": by_cookie, "url.pt": by_url, "never.pt": never_content}
    sites |= {"detour.pt": by_detour, "circle.pt": by_detour}
    with Web() as web:
        for host, answer in sites.items():
            web.site(f"http://{host}", answer)
            web.page(f"http://{host}/robots.txt", status=404)
        web.page("http://plain.pt/", links("/a"), headers={"Set-Cookie": "track=1"})
        seeds = [f"http://{host}/" for host in sites]
        with Crawled(tmp_path_factory.mktemp("a"), web, *seeds) as crawled:
            yield crawled


@pytest.mark.parametrize("host", ["cookie.pt", "url.pt", "detour.pt"])
def test_a_site_that_insists_on_a_session_is_archived_under_its_plain_urls(crawl, host):
    assert [c.status for c in crawl.archive.captures(f"http://{host}/")] == [302, 200]
    assert crawl.captures[f"http://{host}/a"].status == 200


def test_a_cookie_serves_for_the_rest_of_its_site_and_for_no_other(crawl):
    assert crawl.asked("cookie.pt") == ["/robots.txt", "/", "/", "/a"]
    others = [request.raw for request in crawl.web.log if request.host == "plain.pt"]
    assert len(others) == 3 and not any(b"Cookie" in raw for raw in others)


def test_a_page_that_still_redirects_to_itself_is_left(crawl):
    assert crawl.asked("never.pt") == ["/robots.txt", "/", "/"]
    assert crawl.asked("circle.pt") == ["/robots.txt", "/", "/enter", "/"]
