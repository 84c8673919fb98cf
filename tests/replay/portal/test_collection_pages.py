"""Collections and nominations, as a visitor meets them."""

import io
import zipfile
from dataclasses import replace
from urllib.parse import urlencode

import pytest

from archiver import Archive
from archiver.model.nomination import Nomination, NominationList
from archiver.storage import collections, nominations
from replay.portal.collections import SITES_PER_PAGE
from tests.support.browsing import attributes
from tests.support.cli import run
from tests.support.searching import page
from tests.support.serving import Served
from tests.support.warcs import add_pages

TOWNS = [f"vila{n:02}.pt" for n in range(SITES_PER_PAGE)]
FORM = {"Content-Type": "application/x-www-form-urlencoded", "Accept-Language": "en"}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    settings = {"serve.trusted_proxies": ["127.0.0.1/32"]}
    with Archive.create(tmp_path_factory.mktemp("c"), "pt", "t@example.org", settings) as archive:
        seeds = ["partido.pt", "tribunal.pt", "nunca.pt", *TOWNS]
        about = "--title=Urnas <b>2020</b>", "--rights=CC BY", "--note=anotação"
        run(archive, "collections", "add", "urnas", *seeds, *about)
        run(archive, "collections", "publish", "urnas", "--download")
        run(archive, "collections", "add", "sigilo", "fora.pt", "--title=Sigilo", "--every=1d")
        run(archive, "collections", "publish", "sigilo", "--download")
        run(archive, "collections", "unpublish", "sigilo")
        one, two = (collections.named(archive.storage, n).series for n in ("urnas", "sigilo"))
        pages = [
            page(f"{host}/", "voto", title=host.title()) for host in seeds if host != "nunca.pt"
        ]
        add_pages(archive, "first", pages, series=one)
        add_pages(archive, "gone", [page("partido.pt/", when="2021", status=404)], series=one)
        add_pages(archive, "other", [page("fora.pt/", "voto")], series=two, index=True)
        archive.rulebook.block("tribunal.pt", reason="Court order")
        for name in ("urnas", "sigilo"):
            run(archive, "collections", "export", name)
        with Served(archive) as served:
            yield served


def test_its_page_lists_the_sites_that_the_visitor_may_see(served):
    assert attributes(served.get("/collections"), "a.tile", "href") == [
        f"{served.portal}/collections/urnas"
    ]
    first = served.get("/collections/urnas")
    assert attributes(first, "meta[name='DC.title']", "content") == ["Urnas <b>2020</b>"]
    (following,) = attributes(first, "[rel=next]", "href")
    second = served.get(f"/collections/urnas{following.removesuffix('#sites')}")
    links = [href for each in (first, second) for href in attributes(each, ".stack a", "href")]
    # The party's site has closed, and is shown as it last was.
    hosts = ("partido.pt", *TOWNS)
    assert links == [f"{served.replay}/web/20200615120000/http://{host}/" for host in hosts]
    for word in ("<b>", "anotação", "tribunal", "nunca"):
        assert word not in first.text + second.text


def test_search_stays_within_it(served):
    assert "fora.pt" in served.get("/search", q="voto site:fora.pt").text
    within = served.get("/search", q="voto", collection="urnas")
    assert attributes(within, "input[name=collection]", "value") == ["urnas"]
    rows = served.get("/search.csv", q="voto", collection="urnas").text
    assert "partido.pt" in rows and "fora.pt" not in rows and "tribunal" not in rows
    advanced = served.get("/advanced", collection="urnas")
    assert attributes(advanced, "#collection [selected]", "value") == ["urnas"]


def test_an_unpublished_collection_answers_as_one_that_does_not_exist(served):
    for path in (
        *("/collections/{}", "/collections/{}.wacz", "/nominate?collection={}"),
        *("/search?collection={}", "/search?q=voto+-collection:{}", "/advanced?collection={}"),
        *("/search.csv?q=collection:{}", "/images?q=collection:{}", "/map?q=collection:{}"),
        *("/trends?q=collection:{}", "/textsearch?q=collection:{}", "/suggest?q=collection:{}+vo"),
    ):
        hidden, unknown = (served.get(path.format(name)) for name in ("sigilo", "nenhum"))
        assert hidden.status == unknown.status
        assert hidden.text.replace("sigilo", "nenhum") == unknown.text, path
    for path in (
        *("/", "/collections", "/nominate", "/advanced", "/trends", "/textsearch?q=voto"),
        *("/cdx?url=fora.pt&output=json", "/capture?url=fora.pt", "/history?url=fora.pt"),
    ):
        answer = served.get(path)
        assert answer.status == 200 and "sigilo" not in answer.text.lower(), path


def test_the_download_ends_with_a_new_rule_or_the_curators_choice(served):
    archive, path = served.archive, "/collections/urnas.wacz"
    assert path in served.get("/collections/urnas").text
    with zipfile.ZipFile(io.BytesIO(served.get(path).body)) as wacz:
        listed = wacz.read("pages/pages.jsonl")
    assert b"partido.pt" in listed and b"tribunal" not in listed and b"fora.pt" not in listed

    rule = archive.rulebook.block("partido.pt", reason="Court order")
    assert served.get(path).status == 404 and path not in served.get("/collections/urnas").text
    archive.rulebook.lift(rule.id)
    assert served.get(path).status == 200
    run(archive, "collections", "publish", "urnas", "--no-download")
    assert served.get(path).status == 404


def nominate(served, client, headers=None, **fields):
    headers = FORM | {"X-Forwarded-For": f"192.0.2.{client}"} | (headers or {})
    return served.get("/nominate", headers, method="POST", body=urlencode(fields))


def waiting(served):
    return nominations.load(served.archive.storage).waiting


@pytest.fixture
def inbox(served):
    def fill(*entries):
        nominations._FOLDER.update(
            served.archive.storage, "inbox", lambda _: NominationList(entries)
        )

    fill()
    return fill


def test_a_nomination_is_kept_once_and_names_only_a_published_collection(served, inbox):
    sent = nominate(served, 1, url=" Novo.pt ", reason="Vai\0fechar", collection="urnas")
    assert (sent.status, "Thank you" in served.get(sent.headers["Location"], FORM).text) == (
        303,
        True,
    )
    nominate(served, 2, url="https://www.novo.pt/", reason="É único", collection="urnas")
    assert (
        "sigilo" not in nominate(served, 2, url="b.pt/x", collection="sigilo").headers["Location"]
    )
    assert [(n.url, n.reason, n.collection, n.times) for n in waiting(served)] == [
        ("novo.pt/", "Vai fechar\nÉ único", "urnas", 2),
        ("b.pt/x", "", "", 1),
    ]


def test_what_is_no_public_site_is_refused_and_the_text_is_kept(served, inbox):
    for url in (
        *("", "um sítio", "javascript:alert(1)", "ftp://a.pt/", "ana@a.pt", "https://a:b@a.pt/"),
        *(
            "localhost",
            "http://127.0.0.1/",
            "http://2130706433/",
            "http://[::1]/",
            "intranet.local",
        ),
        "a.pt/" + "x" * 1000,
    ):
        refused = nominate(served, 3, url=url, reason="Escrevi <isto>")
        assert refused.status == 400 and "Escrevi &lt;isto&gt;" in refused.text, url
    assert "too long" in nominate(served, 3, url="a.pt", reason="x" * 1001).text
    assert nominate(served, 3, url="a.pt", reason="x" * 70_000).status == 413
    for headers in ({"Origin": served.replay}, {"Sec-Fetch-Site": "same-site"}):
        assert nominate(served, 3, headers, url="a.pt").status == 403
    assert waiting(served) == ()


def test_nominations_are_limited_for_each_client_and_in_all(served, inbox):
    answers = [nominate(served, 4, url=f"s{n}.pt") for n in range(11)]
    assert [each.status for each in answers] == [303] * 10 + [429]
    assert int(answers[-1].headers["Retry-After"]) > 60
    assert nominate(served, 5, url="outro.pt").status == 303
    assert len(waiting(served)) == 11

    one = Nomination(id="0", url="a.pt/", received="20200101000000")
    inbox(*(replace(one, id=str(n), url=f"a{n}.pt/") for n in range(nominations.MAX_WAITING)))
    assert nominate(served, 5, url="tarde.pt").status == 503
    assert len(waiting(served)) == nominations.MAX_WAITING
