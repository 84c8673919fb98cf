import secrets

import pytest

from tests.support import crawling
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


def has(request, cookie):
    return cookie in request.headers.get("cookie", "")


def to(location, cookie=None):
    return response(status=302, headers={"Location": location, "Set-Cookie": cookie})


def entrance(request):
    """`/` sets a cookie and leads to `/home`. Without it, every page leads back."""
    if request.url.endswith(".pt/"):
        return to("/home", "visita=1; Path=/")
    return response(request.url + links("/a", "/b")) if has(request, "visita=1") else to("/")


def front_page(request):
    if request.url.endswith(".pt/"):
        return response(links("/a", "/b"), headers={"Set-Cookie": "visita=1"})
    return response(request.url) if has(request, "visita=1") else to("/")


def long_way(request):
    path = request.url.split("/", 3)[3]
    if path in ("set", "check"):
        return to("/check", "visita=1") if path == "set" else to("/")
    return response(request.url + links("/a", "/b")) if has(request, "visita=1") else to("/set")


def cookieless(request):
    """ASP.NET, which tries a cookie first. This one is behind a cache that drops cookies."""
    path = request.url.split("/", 3)[3] or "home.aspx"
    if path.startswith("(X(1)S("):
        return response(path.partition("/")[2].partition("?")[0] + links("a.aspx", "b.aspx"))
    if "AspxAuto" not in path:
        return to(f"/{path}?AspxAutoDetectCookieSupport=1", "AspxAutoDetectCookieSupport=1")
    return to(f"/(X(1)S({secrets.token_hex(12)}))/{path}")


def languages(request):
    if request.url.endswith("/english"):
        return to("/", "language=en")
    words = "Hello" if has(request, "language=en") else "Olá"
    return response(words + request.url + links("/english", "/a", "/b"))


WALLS = {"entrance.pt": entrance, "front.pt": front_page, "long.pt": long_way}


@pytest.fixture(scope="module")
def walled(tmp_path_factory):
    sites = WALLS | {"asp.pt": cookieless, "languages.pt": languages}
    with Web() as web:
        for host, answer in sites.items():
            web.site(f"http://{host}", answer)
            web.page(f"http://{host}/robots.txt", status=404)
        seeds = [f"http://{host}/" for host in sites]
        with Crawled(tmp_path_factory.mktemp("a"), web, *seeds) as crawled:
            yield crawled


@pytest.mark.parametrize("host", WALLS)
def test_every_page_behind_a_cookie_wall_is_captured(walled, host):
    for url in (f"http://{host}/a", f"http://{host}/b"):
        assert walled.archive.get(url).startswith(url.encode())


def test_the_page_after_the_entrance_is_never_captured_as_a_redirect_back(walled):
    assert walled.asked("entrance.pt") == ["/robots.txt", "/", "/home", "/a", "/b"]


@pytest.mark.parametrize("page", ["home.aspx", "a.aspx", "b.aspx"])
def test_a_cookieless_page_is_found_under_its_plain_url(walled, page):
    assert walled.archive.get(f"asp.pt/{page}", at="2000").startswith(page.encode())
    assert not [url for url in walled.captures if "(" in url]


def test_a_link_that_switches_the_language_changes_no_other_page(walled):
    assert walled.asked("languages.pt") == ["/robots.txt", "/", "/english", "/a", "/b"]
    assert walled.archive.get("languages.pt/b").decode().startswith("Olá")


def test_a_session_outlasts_a_stop(web, make_archive):
    web.site("http://a.pt", entrance)
    web.page("http://a.pt/robots.txt", status=404)
    archive = make_archive()
    crawling.crawl(archive, "http://a.pt/", name="c", max_pages=1)
    assert "http://a.pt/b" not in web.asked
    crawling.crawl(archive, name="c", max_pages=10)
    assert [capture.status for capture in archive.captures("http://a.pt/b")] == [200]


def test_a_seed_that_is_sent_to_the_entrance_is_asked_for_again(web, make_archive):
    web.site("http://a.pt", entrance)
    web.page("http://a.pt/robots.txt", status=404)
    archive = make_archive()
    crawling.crawl(archive, "http://a.pt/a")
    assert [capture.status for capture in archive.captures("http://a.pt/a")] == [302, 200]
    for date in ("2000", "2100"):
        assert archive.get("http://a.pt/a", at=date).startswith(b"http://a.pt/a")
