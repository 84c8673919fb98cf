"""Settings for one site hold for it and the hosts under it, and for no other."""

import gzip
import itertools

import pytest

from archiver.errors import UsageError
from archiver.ops.sites.cookie_files import read_cookies
from archiver.ops.sites.editing import SiteEditor
from archiver.settings import loading
from spiders.scope.logout import is_logout
from tests.support.cli import run
from tests.support.crawled import links
from tests.support.crawling import crawl, kept, refused
from tests.support.newspaper import TOKEN, cookies_txt
from tests.support.web import response

HOSTS = ("a.pt", "www.a.pt", "loja.a.pt", "ba.pt")
SEEDS = [f"http://{host}/0" for host in HOSTS]


@pytest.fixture
def chains(web):
    """Sites whose pages lead from /0 to /5, and whose robots.txt forbids /5."""

    def answer(request):
        if request.url.endswith("robots.txt"):
            return response("User-agent: *\nDisallow: /5", type="text/plain")
        number = int(request.url.rpartition("/")[2] or 0)
        return response(request.url + links(f"/{min(number + 1, 5)}"))

    for host in HOSTS:
        web.site(f"http://{host}", answer)


def pages(archive):
    return [sum(url.startswith(f"http://{host}/") for url in kept(archive)) for host in HOSTS]


def editor(archive, site="a.pt"):
    return SiteEditor(archive.storage, archive.settings, site, "ana", "Asked for", "The webmaster")


@pytest.mark.parametrize(
    ("values", "usual", "expected"),
    [
        ({"robots": "ignore"}, {}, [6, 6, 6, 5]),
        ({"max_pages_per_site": 2}, {}, [2, 2, 2, 5]),
        ({"max_depth": 0}, {}, [1, 1, 1, 5]),
        ({"max_depth": 3}, {"crawl.max_depth": 1}, [4, 4, 4, 2]),
        ({"exclude": "/3$"}, {}, [3, 3, 3, 5]),
    ],
)
def test_a_table_in_archive_toml(make_archive, chains, values, usual, expected):
    archive = make_archive({"sites": {"a.pt": values}, **usual})
    crawl(archive, *SEEDS, scope="site")
    assert pages(archive) == expected


def test_the_nearest_site_decides_and_takes_the_rest_from_above(make_archive, web, chains):
    headers = {"Accept-Language": "mwl"}
    archive = make_archive({"sites": {"a.pt": {"robots": "ignore", "headers": headers}}})
    editor(archive).set({"max_pages_per_site": 2, "user_agent": "agreed-bot"})
    editor(archive, "loja.a.pt").set({"max_pages_per_site": 9, "min_delay": 0.05})
    crawl(archive, *SEEDS, scope="site")
    assert pages(archive) == [2, 2, 6, 5]
    assert {(r.headers["accept-language"], r.headers["user-agent"]) for r in web.log} == {
        ("mwl", "agreed-bot (+tests@example.org)"),
        ("pt,*;q=0.1", "pt-webarchive (+tests@example.org)"),
    }
    shop = [request for request in web.log if request.host == "loja.a.pt"]
    assert all(b.started - a.finished >= 0.045 for a, b in itertools.pairwise(shop))
    stored = gzip.decompress(next(archive.root.rglob("*.warc.gz")).read_bytes())
    assert b"robots-by-site: a.pt ignore" in stored and b"Accept-Language: mwl" in stored
    assert not archive.rulebook.rules()


def test_a_change_reaches_a_running_crawl(archive, web):
    def endless(request):
        number = int(request.url.rpartition("/")[2] or 0)
        if number == 3:
            editor(archive).set({"exclude": ["/"]})
        return response(request.url * number + links(f"/{number + 1}"))

    web.site("http://a.pt", endless)
    web.page("http://a.pt/robots.txt", "User-agent: *\nCrawl-delay: 0.1", type="text/plain")
    crawl(archive, "http://a.pt/0", scope="site")
    assert "excluded" in refused(archive).values()


@pytest.mark.slow
def test_the_command_keeps_each_change_with_its_reason(archive):
    grounds = ("--reason=Slow server", "--agreed-by=Their webmaster")
    run(archive, "sites", "set", "https://Câmara.pt/x", "min_delay=10", "robots=ignore", *grounds)
    run(archive, "sites", "set", "câmara.pt", "robots=", "--reason=Withdrawn")
    (row,) = run(archive, "sites", "show", "câmara.pt", "--json").rows
    assert (row["site"], row["settings"]) == ("xn--cmara-3qa.pt", {"min_delay": 10})
    assert [(c["values"], c["reason"], c["agreed_by"]) for c in row["changes"]] == [
        ({"min_delay": 10, "robots": "ignore"}, "Slow server", "Their webmaster"),
        ({"robots": None}, "Withdrawn", ""),
    ]
    assert "min_delay=10" in run(archive, "sites").out


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"min_dealy": 1}, "Did you mean min_delay"),
        ({"min_delay": -1}, "min_delay is wrong"),
        ({"password_env": "HOME"}, "not a setting that can be stored"),
        ({"headers": {"Authorization": "x"}}, "Record it as a login"),
        ({"robots": "obey"}, "archive.toml sets robots"),
    ],
)
def test_a_wrong_change_is_refused(make_archive, values, said):
    with pytest.raises(UsageError, match=said):
        editor(make_archive({"sites": {"a.pt": {"robots": "ignore"}}})).set(values)


def settings_with(tmp_path, text, overrides=None):
    (path := tmp_path / "archive.toml").write_text(f'[archive]\ncontact = "x"\n{text}')
    return loading.load(path, overrides or {})


@pytest.mark.parametrize("table", ['"example.pt"', "example.pt", '"*.Example.PT"'])
def test_a_site_may_be_written_in_several_ways(tmp_path, table):
    text, given = f"[sites.{table}]\nmin_delay = 3", {'sites."example.pt".retries': 0}
    site = settings_with(tmp_path, text, given).sites["example.pt"]
    assert site.open_values() == {"min_delay": 3, "retries": 0}


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('password = "s3cr3t"', "name that in password_env"),
        ('username = "a"\npassword_env = "s3cr3t!"', "the name of a variable"),
        ('headers = {X-Key = "s3cr3t\\nEvil: 1"}', "one line of ASCII"),
        ('headers = "X-Key: s3cr3t"', "valid dictionary"),
        ('headers = {Host = "s3cr3t"}', "sets the header Host itself"),
        ('proxy = "http://a:s3cr3t@b"', "proxy cannot differ by site"),
        ("min_dealy = 1", "Did you mean sites.a.pt.min_delay"),
    ],
)
def test_a_wrong_table_is_explained_without_its_secret(tmp_path, line, said):
    with pytest.raises(UsageError, match=said) as error:
        settings_with(tmp_path, f'[sites."a.pt"]\n{line}')
    assert "s3cr3t" not in str(error.value)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\t", "    ").partition("\n")[2].rstrip().encode(),
    ],
)
def test_cookies_txt_as_editors_save_it(save):
    (cookie,) = read_cookies("c.txt", save(cookies_txt(2_000_000_000)), "jornal.pt")
    assert (cookie.name, cookie.value, cookie.domain) == ("sessao", TOKEN + "0", "jornal.pt")
    assert (cookie.is_secure, cookie.is_http_only, cookie.expires) == (True, True, 2_000_000_000)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f'[{{"value": "{TOKEN}"}}]', "line 1, is not"),
        (cookies_txt("2.0E+09"), "line 2, is not"),
        (cookies_txt(), "no cookie for nal.pt"),
    ],
)
def test_a_wrong_cookie_file_is_not_quoted(text, said):
    with pytest.raises(UsageError, match=said) as error:
        read_cookies("c.txt", text.encode(), "nal.pt")
    assert TOKEN not in str(error.value)


def test_links_that_sign_out_are_told_from_articles():
    links = ("logout", "users/sign_out", "wp-login.php?action=logout&n=1", "Account/LogOff.aspx")
    articles = ("2020/como-sair-de-casa", "sair-de-casa", "logos", "escitalopram")
    assert all(is_logout(f"https://a.pt/{path}") for path in links)
    assert not any(is_logout(f"https://sair.pt/{path}") for path in articles)
