"""The public form queues pages within limits, and another process saves them."""

import os
import signal
import threading
from urllib.parse import urlencode

import psutil
import pytest
from playwright.sync_api import expect
from werkzeug.test import Client

from archiver.model.save import SaveState
from archiver.ops import saves
from replay.commands.serve import create_public_app
from tests.support.browsing import PHONE, accessibility_faults, attributes, overflows, tab, texts
from tests.support.console import FORM, Console
from tests.support.serving import Served
from tests.support.tools import program, wait_until
from tests.support.web import response

URL = "http://jornal.pt/cheias"
ON = {"portal.save": True, "portal.languages": ["en", "pt"]}
SCRIPTED = """<html lang="pt"><title>Cheias no Mondego</title><p id=p></p><script>
fetch("/te" + "xto").then(r => r.text()).then(t => p.textContent = t)</script>"""


class Portal:
    def __init__(self, archive):
        self._client = Client(create_public_app(archive, 8080, 8081))

    def send(self, path, method="GET", address="192.0.2.1", **options):
        base = {"base_url": "http://127.0.0.1:8080", "environ_base": {"REMOTE_ADDR": address}}
        return self._client.open(path, method=method, **base, **options)

    def save(self, url, **options):
        return self.send("/save", "POST", data={"url": url}, **options)


def test_it_is_off_by_default_and_offered_when_it_is_on(make_archive):
    missing = "/history?" + urlencode({"url": URL})
    off, on = Portal(make_archive()), Portal(make_archive(ON))
    assert off.send("/save").status_code == off.save(URL).status_code == 404
    assert "/save" not in off.send(missing).text
    (offer,) = attributes(on.send(missing), "main a.button")
    assert attributes(on.send(offer.partition("8080")[2]), "#url", "value") == [URL]


def test_the_form_only_queues_and_within_limits(make_archive, web, monkeypatch):
    monkeypatch.setattr(saves, "MAX_WAITING", 4)
    monkeypatch.setattr(saves, "PER_SITE_HOUR", 2)
    archive = make_archive(ON | {"portal.saves_per_hour": 5})
    archive.rulebook.block("http://oculto.pt/", reason="Order")
    archive.rulebook.block("*.jornal.pt", reason="Agreement", embargo_days=30)
    portal = Portal(archive)
    for wrong in ("", "duas palavras", web.proxy, "localhost", "intranet", "http://a:b@c.pt/"):
        assert portal.save(wrong).status_code == 400
    assert portal.save(URL, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    first = portal.save(URL)
    assert portal.save(URL).location == first.location
    sent = ("oculto.pt", "www.jornal.pt/2", "desporto.jornal.pt/3", "outro.pt")
    assert [portal.save(url).status_code for url in sent] == [451, 303, 429, 429]
    others = [portal.save(url, address="192.0.2.2") for url in ("a.pt/<b>", "b.pt", "c.pt")]
    assert [answer.status_code for answer in others] == [303, 303, 503]
    waiting = portal.send(others[0].location.partition("8080")[2])
    assert "2 pages are ahead of it." in texts(waiting, "main p")
    assert attributes(waiting, "meta[http-equiv=refresh]", "content") == ["2"]
    assert texts(waiting, "main b") == []
    assert portal.send("/save?id=%00").status_code == 404
    assert web.asked == []


@pytest.mark.slow
def test_a_request_survives_a_restart_and_a_killed_process(make_archive, web):
    archive, release = make_archive(ON), threading.Event()
    web.answer(URL, lambda _: release.wait() and response("<title>Cheias</title>De madrugada"))
    queue = saves.SaveQueue(archive.storage, archive.settings)
    try:
        with Served(archive) as served:
            sent = served.get("/save", FORM, method="POST", body=urlencode({"url": URL}))
            save_id = sent.headers["Location"].rpartition("=")[2]
            wait_until(lambda: URL in web.asked)
        assert queue.find(save_id).state is SaveState.QUEUED
        with Served(archive) as served:
            wait_until(lambda: web.asked.count(URL) == 2)
            started = psutil.Process(served.process.pid).children(recursive=True)
            (fetching,) = (each for each in started if f"--request={save_id}" in each.cmdline())
            os.kill(fetching.pid, signal.SIGKILL)
            release.set()
            wait_until(lambda: queue.find(save_id).state is SaveState.SAVED)
            (address,) = attributes(served.get("/save", id=save_id), "#lasting", "value")
            assert served.get(address, follow=True).status == 200
            assert served.get("/textsearch", q="madrugada").json["response_items"]
    finally:
        release.set()


@pytest.mark.slow
def test_a_visitor_with_no_scripts_and_a_curator_save_pages(make_archive, web, browser):
    program("chromium")
    archive = make_archive(ON | {"crawl.browser": "auto", "crawl.browser_sandbox": False})
    web.page(URL, SCRIPTED)
    web.page("http://jornal.pt/texto", "O caudal subiu de madrugada", type="text/plain")
    web.page("http://jornal.pt/nota.txt", "Uma nota", type="text/plain")
    phone = {"viewport": PHONE}
    with Served(archive) as served, tab(browser, served.portal, java_script_enabled=False) as page:
        page.goto(f"{served.portal}/history?url={URL}")
        page.get_by_role("link", name="Save it now").click()
        page.get_by_role("button", name="Save it now").click()
        expect(page.locator(".citation")).to_contain_text("Cheias no Mondego")
        assert page.locator("#lasting").input_value().endswith(URL)
        items = served.get("/textsearch", q="madrugada").json["response_items"]
        assert URL in [item["originalURL"] for item in items]
        with tab(browser, served.portal, **phone) as small:
            small.goto(page.url)
            assert (accessibility_faults(small), overflows(small)) == ([], False)
    with Console(archive) as console, tab(browser, console.url, **phone) as page:
        console.sign_in(page)
        page.get_by_role("link", name="Save a page").click()
        page.locator("#url").fill("http://jornal.pt/nota.txt")
        page.get_by_role("button", name="Save it now").click()
        expect(page.locator("#lasting")).to_contain_text("/nota.txt")
        assert (accessibility_faults(page), overflows(page)) == ([], False)
        wait_until(lambda: list(archive.root.glob("console/*/status")))
