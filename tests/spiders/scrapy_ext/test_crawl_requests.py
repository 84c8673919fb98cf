"""What a request says, to servers that answer by it."""

import pytest

from tests.support.crawled import links
from tests.support.crawling import contents, crawl
from tests.support.web import response


def test_a_server_that_negotiates_gives_the_national_page_and_its_pictures(web, make_archive):
    def answer(request):
        said = request.headers
        if request.url.endswith(".png"):
            is_own = said.get("referer") == "http://a.pt/"
            return response("foto", type="image/png") if is_own else response(status=403)
        if "text/html" not in said["accept"]:
            return response(status=406)
        is_national = said.get("accept-language", "").startswith("pt")
        return response("Olá<img src=/a.png>" if is_national else "Hello")

    web.site("http://a.pt", answer)
    archive = make_archive()
    crawl(archive, "http://a.pt/")
    bodies = {url: body for url, _, _, body in contents(archive)}
    assert bodies["http://a.pt/"].decode().startswith("Olá")
    assert bodies["http://a.pt/a.png"] == b"foto"


def test_no_referer_goes_from_https_to_http(web, make_archive):
    web.page("https://a.pt/x?y", links("http://b.pt/", "https://c.pt/"))
    web.page("http://b.pt/")
    web.page("https://c.pt/")
    crawl(make_archive(), "https://a.pt/x?y")
    sent = {r.url: r.headers["referer"] for r in web.log if "referer" in r.headers}
    assert sent == {"https://c.pt/": "https://a.pt/x?y"}


@pytest.mark.parametrize(
    ("name", "token"),
    [
        (None, "pt-webarchive"),
        ("BNP2-bot/3.1", "bnp2-bot"),
        ("Mozilla/5.0 (compatible; Arquivo_bot/2)", "Arquivo_bot"),
    ],
)
def test_robots_txt_is_read_for_the_archives_own_name(web, make_archive, name, token):
    rules = f"User-agent: archiver\nDisallow: /\n\nUser-agent: {token}\nDisallow: /b"
    web.page("http://a.pt/robots.txt", rules, type="text/plain")
    web.page("http://a.pt/", links("/a", "/b"))
    crawl(make_archive({"crawl.user_agent": name} if name else {}), "http://a.pt/")
    assert web.asked == ["http://a.pt/robots.txt", "http://a.pt/", "http://a.pt/a"]
    assert web.log[0].headers["user-agent"] == f"{name or token} (+tests@example.org)"
