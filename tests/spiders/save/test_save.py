"""`archiver save` captures one page, and a visitor's request gets none of the operator's rights."""

import pytest

from archiver.catalog import history, runs, saves
from archiver.model.capture import Selection
from archiver.model.logins import Login
from archiver.model.rules import Visitor
from archiver.model.save import SaveState
from archiver.ops.saves import SaveQueue
from archiver.ops.sites.editing import SiteEditor
from archiver.urls import Match
from spiders.save.job import start
from tests.support.cli import run
from tests.support.dns import NameServer

HOME = "http://jornal.pt/"
PAGE = """<html lang="pt"><title>Cheias no Mondego</title><link rel=stylesheet href=/estilo.css>
<p>O caudal subiu durante a madrugada. <a href=/outra>Outra</a><img src=http://fotos.com/rio.gif>"""


@pytest.fixture(autouse=True)
def newspaper(web):
    web.page(HOME + "robots.txt", f"User-agent: *\nDisallow: /privado\nSitemap: {HOME}mapa.xml")
    web.page(HOME + "cheias", PAGE)
    web.page(HOME + "estilo.css", "p { background: url(fundo.gif) }", type="text/css")
    web.page(HOME + "fundo.gif", b"GIF89a1", type="image/gif")
    web.page("http://fotos.com/rio.gif", b"GIF89a2", type="image/gif")
    web.redirect(HOME + "hoje", HOME + "cheias")


def as_visitor(archive, url):
    """What the queue's process does with a visitor's request."""
    queue = SaveQueue(archive.storage, archive.settings)
    asked = start(archive.storage, queue.add(url, by_visitor=True))
    run(archive, "save", f"--request={asked.id}")
    return queue.find(asked.id)


def test_a_page_is_saved_with_its_embeds_and_is_searchable(archive, web):
    (saved,) = run(archive, "save", "jornal.pt/hoje", "--json").rows
    address = f"http://127.0.0.1:8081/web/{saved['timestamp']}/{HOME}cheias"
    assert (saved["url"], saved["address"], saved["searchable"]) == (HOME + "cheias", address, True)
    assert saved["citation"].startswith("“Cheias no Mondego”. jornal.pt, as captured on 2")
    assert {url for url in web.asked if not url.endswith("robots.txt")} == {
        *(HOME + path for path in ("hoje", "cheias", "estilo.css", "fundo.gif")),
        "http://fotos.com/rio.gif",
    }
    assert archive.view(Visitor()).search.count("madrugada") == 1


@pytest.mark.slow
def test_saves_share_one_crawl_that_reports_and_refreshes_leave_out(make_archive, web, catalog_url):
    archive = make_archive({"catalog.url": catalog_url})
    assert as_visitor(archive, HOME + "cheias").state is SaveState.SAVED
    web.page(HOME + "cheias", PAGE.replace("subiu", "desceu"))
    run(archive, "save", HOME + "cheias")
    (crawl,) = archive.storage.crawls()
    assert (crawl.name, crawl.state) == (
        f"saved-{crawl.started[:4]}-{crawl.started[4:6]}",
        "complete",
    )
    assert archive.unrestricted.search.count("desceu") == 1
    with archive.storage.catalog.read() as connection:
        assert runs.with_prefix(connection, "") == []
        assert list(history.checks(connection, None)) == []
    assert "no crawl yet" in run(archive, "report", "persistence", status=1).err
    run(archive, "rebuild")
    assert archive.storage.crawls() == [crawl]
    assert archive.unrestricted.count(Selection.typed(HOME + "cheias")) == 2


@pytest.mark.slow
def test_blocked_and_erased_urls_are_refused_even_after_a_redirect(archive, web):
    assert as_visitor(archive, HOME + "cheias").is_captured
    run(archive, "erase", HOME + "cheias", "--reason=Order", "--yes")
    with archive.storage.catalog.read() as connection:
        assert saves.latest(connection) == []
    archive.rulebook.block("fotos.com", match=Match.DOMAIN, reason="Order")
    web.redirect(HOME + "foto", "http://fotos.com/rio.gif")
    web.log.clear()
    assert "was erased" in run(archive, "save", HOME + "cheias", status=1).err
    assert "is blocked" in run(archive, "save", "www.fotos.com/rio.gif", status=1).err
    assert "(erased)" in run(archive, "save", HOME + "hoje", status=1).err
    assert as_visitor(archive, HOME + "foto").reason == "blocked"
    assert as_visitor(archive, HOME + "privado").reason == "robots"
    assert set(web.asked) == {HOME + "robots.txt", HOME + "hoje", HOME + "foto"}


@pytest.mark.slow
def test_no_hop_of_a_visitors_page_leads_into_the_library(make_archive, web):
    own = {"serve.portal_url": "http://arquivo.pt", "serve.replay_url": "http://ver.arquivo.pt"}
    archive = make_archive(own | {"crawl.private_networks": ["127.0.0.1/32"]})
    inside = [f"{web.proxy}/dentro", "http://intranet/", "http://ver.arquivo.pt/web/2020/a.pt"]
    for url in inside:
        web.page(url, "Interno")
    web.page(HOME + "molduras", "".join(f"<iframe src={url}></iframe>" for url in inside))
    web.redirect(HOME + "desvio", inside[0])
    assert as_visitor(archive, HOME + "molduras").is_captured
    assert as_visitor(archive, HOME + "desvio").reason == "private-address"
    assert {request.host for request in web.log} == {"jornal.pt"}


@pytest.mark.slow
def test_only_the_staff_may_save_a_private_address(make_archive, web):
    with NameServer() as dns:
        dns.names["interno.pt"] = ["127.0.0.1"]
        settings = {"crawl.dns_servers": [dns.address], "crawl.private_networks": ["127.0.0.1/32"]}
        archive = make_archive(settings | {"crawl.proxy": ""})
        web.page(url := f"http://interno.pt:{web.port}/", "Interno")
        assert as_visitor(archive, url).reason == "private-address"
        assert web.asked == []
        assert run(archive, "save", url, "--json").rows[0]["status"] == 200


def test_a_save_never_signs_in(archive, web):
    editor = SiteEditor(archive.storage, archive.settings, "jornal.pt", "ana", "Subscription")
    editor.record_login(Login(username="ana", password="segredo", allow_http=True))
    refusal = run(archive, "save", "http://ana:segredo@jornal.pt/cheias", status=2).err
    assert "never signs in" in refusal
    assert "segredo" not in refusal
    assert "answered 404" in run(archive, "save", HOME + "assinantes").err
    assert [request for request in web.log if "authorization" in request.headers] == []
    assert archive.rulebook.rules() == []
