"""A login goes to its site alone, is stored nowhere in clear, and its captures are not public."""

import gzip
import shutil

import pytest
import trustme

from archiver import Archive
from archiver.errors import UsageError
from archiver.model.capture import Selection
from archiver.model.logins import Login
from archiver.model.rules import Visitor
from archiver.ops.sites.cookie_files import read_cookies
from archiver.ops.sites.editing import SiteEditor
from archiver.ops.sites.profiles import site_profile
from archiver.search.query.request import SearchQuery
from tests.support.cli import run
from tests.support.crawled import links
from tests.support.crawling import crawl, kept, log, records, refused
from tests.support.newspaper import (
    API_KEY,
    BASIC,
    PASSWORD,
    SECRETS,
    USER,
    Newspaper,
    cookies_txt,
    with_secrets,
)
from tests.support.tools import program
from tests.support.web import response

pytestmark = pytest.mark.usefixtures("trusted_web")

HOME = "https://jornal.pt/"
FORM = {"username": USER, "password": PASSWORD, "form_url": HOME + "entrar"}


def record(archive, site="jornal.pt", **login):
    editor = SiteEditor(archive.storage, archive.settings, site, "ana", "Subscription")
    editor.record_login(Login(**login))


def cookies():
    return read_cookies("cookies.txt", cookies_txt().encode(), "jornal.pt")


def problem(archive):
    return site_profile(archive.storage, archive.settings, "jornal.pt").problem


def public(archive):
    return {capture.url for capture in archive.view(Visitor()).captures(Selection())}


def origins_with_secrets(web):
    told = (r for r in web.log if any(secret.encode() in r.raw for secret in SECRETS))
    return {"/".join(request.url.split("/")[:3]) for request in told}


def test_the_search_for_secrets_finds_one_in_a_compressed_body_in_a_compressed_file(tmp_path):
    inner = b"HTTP/1.1 200 OK\r\n\r\n" + gzip.compress(API_KEY.encode() * 9)
    (path := tmp_path / "a.warc.gz").write_bytes(gzip.compress(b"first") + gzip.compress(inner))
    assert with_secrets(tmp_path) == [path]


@pytest.mark.slow
def test_no_byte_holds_a_secret_and_nothing_is_public_even_after_a_rebuild(
    make_archive, web, tmp_path
):
    archive, paper = make_archive({"store.replicas": [str(tmp_path / "replica")]}), Newspaper(web)
    (tmp_path / "replica").mkdir(exist_ok=True)
    web.page("https://outro.pt/", "Aberto" + links("http://jornal.pt/artigo/0"))
    web.site("http://jornal.pt", response(status=301, headers={"Location": HOME}))
    (given := tmp_path / "given").mkdir()
    (given / "cookies.txt").write_text(cookies_txt())
    (given / "headers.txt").write_text(f"X-Api-Key: {API_KEY}\n")
    files = ("--cookies", given / "cookies.txt", "--headers", given / "headers.txt")
    login = ("sites", "login", "jornal.pt", "--username", USER, *files, "--reason=Subscription")
    said = [
        run(archive, *login, input=f"{PASSWORD}\n".encode()),
        run(archive, "crawl", HOME, "https://outro.pt/", "--crawl=c"),
        run(archive, "log", "--crawl=c"),
        run(archive, "sites", "show", "jornal.pt", "--json"),
        run(archive, "export", "-o", tmp_path / "all.wacz"),
    ]
    shutil.rmtree(given)
    assert "its captures are not public" in said[1].err
    assert not [x for x in SECRETS for result in said if x in result.out + result.err]
    assert origins_with_secrets(web) == {"https://jornal.pt"}
    assert {r.headers.get("referer") for r in web.log if r.host == "tracker.pt"} <= {None, HOME}
    assert with_secrets(tmp_path) == []

    assert all(b"Exclusivo" in archive.get(url) for url in paper.articles)
    assert b"X-Api-Key: withheld" in archive.get(HOME + "conta")
    assert refused(archive)[HOME + "sair"] == "logout"
    withheld = {
        (x["WARC-Type"], x["WARC-Target-URI"].removeprefix(HOME)): x["Archiver-Withheld"]
        for x in records(archive)
        if x["WARC-Target-URI"]
    }
    assert withheld["request", "artigo/1"] == "X-Api-Key, Authorization, Cookie"
    assert (withheld["response", "artigo/1"], withheld["response", "conta"]) == (
        "Set-Cookie",
        "body",
    )
    assert withheld["request", "https://outro.pt/"] is None

    archive.close()
    for path in archive.root.glob("catalog.sqlite*"):
        path.unlink()
    run(archive, "rebuild")
    with Archive.open(archive.root) as rebuilt:
        assert "https://outro.pt/" in public(rebuilt)
        assert not [url for url in public(rebuilt) if "jornal.pt" in url]
        assert len(rebuilt.search("exclusivo")) == 4
        assert not rebuilt.view(Visitor()).search.search(SearchQuery("exclusivo"), limit=9).hits
        assert site_profile(rebuilt.storage, rebuilt.settings, "jornal.pt").login(rebuilt.root)


@pytest.mark.slow
def test_refused_pages_are_failures_that_a_patch_fetches_with_a_new_login(archive, web, capsys):
    paper = Newspaper(web)
    paper.expires_at = "/artigo/2"
    record(archive, cookies=cookies())
    crawl(archive, HOME, name="c", scope="site")
    assert f"The login for jornal.pt failed. The site did not accept it at {HOME}artigo/2" in (
        capsys.readouterr().err
    )
    lost = {url for url, reason in refused(archive).items() if reason == "login"}
    assert lost == {HOME + "artigo/2", HOME + "artigo/3", HOME + "conta"}
    assert "expired" in problem(archive)

    record(archive, username=USER, password=PASSWORD)
    run(archive, "patch", "--crawl=c", "--no-index")
    assert set(kept(archive)) >= paper.articles and problem(archive) is None
    assert not public(archive) & paper.articles


@pytest.mark.slow
def test_a_refresh_never_revalidates_across_a_login(archive, web):
    paper, refresh = Newspaper(web), ("refresh", "--policy=uniform", "--no-index")
    record(archive, username=USER, password=PASSWORD)
    crawl(archive, HOME, name="c", scope="site")
    run(archive, *refresh, "--crawl=with")
    assert set(kept(archive, "with")) >= paper.articles and not public(archive) & paper.articles
    run(archive, "sites", "remove", "jornal.pt", "--reason=Ended")
    run(archive, *refresh, "--crawl=without")
    assert not [r for r in web.log if r.host == "jornal.pt" and "if-none-match" in r.headers]
    assert {c.status for c in archive.captures(HOME + "artigo/0", crawl="without")} == {302}


def test_a_teaser_is_stored_with_a_note_and_reported(archive, web):
    web.page(HOME, "<p>Assine   <b>para</b> continuar")
    record(archive, headers=(("X-Api-Key", API_KEY),), signed_out_text="assine para continuar")
    crawl(archive, HOME, scope="site")
    assert [e.notes for e in log(archive) if e.url == HOME] == ["signed-out"]
    assert HOME in kept(archive) and "did not accept" in problem(archive)


@pytest.mark.parametrize(
    ("has_https", "allow_http", "is_sent"),
    [(False, None, True), (True, None, False), (False, False, False), (True, True, True)],
)
def test_a_login_goes_over_http_only_where_that_is_meant(
    archive, web, has_https, allow_http, is_sent
):
    web.page("http://www.jornal.pt/", "Olá")
    if has_https:
        web.page("https://www.jornal.pt/", "Olá")
    record(archive, username=USER, password=PASSWORD, allow_http=allow_http)
    # A bare name is tried by https first.
    crawl(archive, "http://www.jornal.pt/" if has_https else "www.jornal.pt", scope="site")
    assert origins_with_secrets(web) == ({"http://www.jornal.pt"} if is_sent else set())


@pytest.mark.parametrize("allow_http", [None, True])
def test_a_login_goes_to_an_invalid_certificate_only_if_that_is_allowed(archive, web, allow_http):
    web.authority = trustme.CA()
    Newspaper(web)
    record(archive, username=USER, password=PASSWORD, allow_http=allow_http)
    crawl(archive, HOME, scope="site")
    assert HOME in kept(archive)
    assert origins_with_secrets(web) == ({"https://jornal.pt"} if allow_http else set())
    assert allow_http or "certificate" in problem(archive)


@pytest.mark.slow
def test_a_form_is_not_filled_in_under_an_invalid_certificate(make_archive, web):
    program("chromium")
    web.authority = trustme.CA()
    Newspaper(web)
    record(archive := make_archive({"crawl.browser_sandbox": False}), **FORM)
    crawl(archive, HOME, scope="site")
    assert not origins_with_secrets(web) and "certificate is not valid" in problem(archive)


def test_what_only_resembles_a_secret_stays_in_the_page(archive, web):
    page = "<a href=https://jornal.pt/2024/eleicoes-2024>A biblioteca, arquivo.pt</a>"
    web.page(HOME, page)
    cookie = "last=eleicoes-2024; auth_return=https://jornal.pt/2024/"
    headers = (("X-Archive", "arquivo.pt"), ("Cookie", cookie))
    record(archive, username=USER, password="biblioteca", headers=headers)
    crawl(archive, HOME, scope="site")
    assert web.log[0].headers["cookie"] == cookie and archive.get(HOME).decode() == page


def test_archive_toml_gives_a_login_which_may_be_public(make_archive, web, monkeypatch):
    site = {"username": USER, "password_env": "PAPER", "cookies": "c.txt", "public": True}
    archive, paper = make_archive({"sites": {"jornal.pt": site}}), Newspaper(web)
    (archive.root / "c.txt").write_text(cookies_txt())
    with pytest.raises(UsageError, match="PAPER is not set"):
        crawl(archive, HOME)
    assert not web.log
    monkeypatch.setenv("PAPER", PASSWORD)
    crawl(archive, HOME, scope="site")
    assert public(archive) >= paper.articles
    assert with_secrets(archive.root) == [archive.root / "c.txt"]


def test_a_worker_without_the_key_says_so_and_takes_what_is_open(archive, web, monkeypatch, capsys):
    paper = Newspaper(web)
    web.page("https://outro.pt/", links(HOME))
    record(archive, username=USER, password=PASSWORD)
    key = archive.root / "logins.key"
    assert key.stat().st_mode & 0o777 == 0o600
    value = key.read_text()
    key.unlink()
    with pytest.raises(UsageError, match=r"logins\.key, is missing"):
        record(archive, "outro.pt", password="x")
    crawl(archive, "https://outro.pt/", name="without")
    assert "logins.key, is missing" in capsys.readouterr().err
    assert HOME in public(archive) and not paper.articles & set(kept(archive))
    monkeypatch.setenv("ARCHIVER_LOGINS_KEY", value)
    crawl(archive, HOME, name="with", scope="site")
    assert set(kept(archive, "with")) >= paper.articles


def test_a_seeds_password_is_a_login_too(archive, web):
    paper = Newspaper(web)
    crawl(archive, HOME.replace("//", f"//{USER}:{SECRETS[1]}@"), scope="site")
    assert set(kept(archive)) >= paper.articles and not public(archive) & paper.articles
    assert BASIC.encode() in web.log[0].raw and with_secrets(archive.root) == []


@pytest.mark.slow
def test_the_browser_signs_in_again_and_lends_the_login_to_no_other_site(make_archive, web):
    program("chromium")
    sites = {"outro.pt": {"browser": "always"}, "jornal.pt": {"browser": "auto"}}
    settings = {"crawl.browser_sandbox": False, "sites": sites}
    archive, paper = make_archive(settings), Newspaper(web)
    paper.expires_at = "/artigo/2"
    app = (
        "<script>fetch('/artigo/9').then(r => r.text()).then(t => document.body.append(t))</script>"
    )
    web.page(HOME + "app", f"<body>{app}")
    web.answer(HOME + "artigo/9", lambda r: response("Reservado" * ("cookie" in r.headers)))
    web.page("https://outro.pt/", f"Aberto <iframe src={HOME}artigo/9></iframe>")
    record(archive, **FORM)
    crawl(archive, HOME + "app", HOME, "https://outro.pt/", scope="site")

    assert set(kept(archive)) >= paper.articles and (paper.sign_ins, problem(archive)) == (2, None)
    assert origins_with_secrets(web) == {"https://jornal.pt"}
    assert not [r for r in web.log if r.host == "jornal.pt" and "iframe" in r.raw.decode()]
    assert not [url for url in public(archive) if "jornal.pt" in url]
    stored = b"".join(gzip.decompress(p.read_bytes()) for p in archive.root.rglob("*.warc.gz"))
    assert b"\nReservado" in stored and b"POST " not in stored
    assert with_secrets(archive.root) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("password", "posts_to", "said"),
    [
        ("wr0ng-pa55", "/entrar", "The form was shown again"),
        (PASSWORD, "https://tracker.pt/", "posts to https://tracker.pt, which may not get"),
    ],
)
def test_a_form_that_fails_says_why(make_archive, web, password, posts_to, said):
    program("chromium")
    archive = make_archive({"crawl.browser_sandbox": False})
    Newspaper(web).posts_to = posts_to
    record(archive, **FORM | {"password": password})
    assert said in run(archive, "sites", "check", "jornal.pt", status=1).err
    assert said in problem(archive) and origins_with_secrets(web) <= {"https://jornal.pt"}


@pytest.mark.slow
def test_a_scripted_form_in_two_steps_on_a_host_of_its_own(make_archive, web):
    program("chromium")
    archive, paper = make_archive({"crawl.browser_sandbox": False}), Newspaper(web)
    page = """<form id=first><input type=email id=who></form>
    <div hidden id=second><input type=password id=secret><button id=go>Entrar</button></div><script>
    first.onsubmit = event => { event.preventDefault(); first.hidden = true; second.hidden = false }
    go.onclick = () => fetch("/", {method: "POST", body: who.value + secret.value})
        .then(answer => answer.ok && (location = "https://www.jornal.pt/"))</script>"""
    cookie = {"Set-Cookie": f"sessao={min(paper.sessions)}; Domain=jornal.pt"}

    def answer(request):
        is_right = request.body.decode() == f"bn@example.org{PASSWORD}"
        return response(page, headers=cookie if is_right else {})

    web.site("https://conta.jornal.pt", answer)
    web.site("https://www.jornal.pt", paper.answer)
    login = {"username": "bn@example.org", "form_url": "conta.jornal.pt"}
    record(archive, "www.jornal.pt", **FORM | login)
    assert "accepted" in run(archive, "sites", "check", "https://www.jornal.pt/artigo/1").err
