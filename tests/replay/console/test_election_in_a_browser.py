"""A library's staff build and publish an election collection, with no shell but cron's."""

import base64
import zipfile
from functools import partial

import pytest
from playwright.sync_api import expect

from tests.support.browsing import PHONE, accessibility_faults, overflows, tab
from tests.support.cli import run
from tests.support.console import Console
from tests.support.curating import ARTICLE, PARTY, serve_election
from tests.support.serving import Served
from tests.support.web import response

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("trusted_web")]

PAPER, TITLE = "https://assinantes.pt/", "Eleições de 2026"
PASSWORD = "quatro palavras bem guardadas"
LOGIN = "Basic " + base64.b64encode(b"biblioteca:senha-do-jornal").decode()


def for_subscribers(request):
    if request.headers.get("authorization") != LOGIN:
        return response("Assine", 401, headers={"WWW-Authenticate": 'Basic realm="jornal"'})
    return response("<title>Sondagem</title>O voto, em exclusivo para assinantes.")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def fill(page, **values):
    for name, value in values.items():
        page.locator(f"[name={name}]").fill(value)


def check(page):
    """The page passes axe-core, and fits a phone."""
    page.wait_for_load_state()
    assert accessibility_faults(page) == []
    size = page.viewport_size
    page.set_viewport_size(PHONE)
    assert not overflows(page), page.url
    page.set_viewport_size(size)


def admin_adds_staff(page, console):
    console.sign_in(page)
    for name, role in (("ana", "curator"), ("rui", "viewer")):
        page.goto(f"{console.url}/users")
        fill(page, name=name, password=PASSWORD)
        page.locator("#role").select_option(role)
        press(page, "Add the account")
        expect(page.get_by_role("status")).to_contain_text(f"{name} can now sign in")


def curator_builds_it(page, console):
    console.sign_in(page, "ana", PASSWORD)
    follow(page, "Collections")
    follow(page, "New collection")
    fill(page, name="Eleições 2026", title=TITLE, seeds=f"{PARTY}\n{ARTICLE}\n{PAPER}")
    fill(page, description="Partidos e notícias.", subjects="Eleições\nPartidos", rights="CC BY")
    check(page)
    press(page, "Make the collection")
    row = page.get_by_role("row", name="assinantes.pt")
    row.get_by_role("link", name="Settings and login").click()
    account = {"username": "biblioteca", "password": "senha-do-jornal"}
    fill(page.locator("#login"), **account, reason="Eleições", agreed_by="A direção do jornal")
    press(page, "Record and try the login")
    expect(page.locator("#state")).to_contain_text("hidden from the public")
    follow(page, "Collections")
    follow(page, TITLE)


def curator_tries_it(page, served):
    press(page, "Start a trial")
    follow(page, "Review and decide")
    expect(page.locator("#seed-list .badge")).to_have_text(["captured"] * 3)
    check(page)
    assert served.get(f"/web/2030id_/{PARTY}", follow=True).status == 404
    review = page.url
    page.get_by_role("row", name="assinantes.pt").get_by_role("link", name="Look at it").click()
    expect(page.frame_locator("#replay").get_by_text("em exclusivo")).to_be_visible()
    page.goto(review)
    press(page, "Keep the trial")
    expect(page.get_by_role("status")).to_contain_text("Kept")


def curator_schedules_and_publishes_it(page, served):
    fill(page, every="1d")
    press(page, "Save the schedule")
    expect(page.locator("#schedule")).to_contain_text("due now")
    (job,) = run(served.archive, "run-due", "--json").rows
    assert (job["job"], job["exit_status"]) == ("collection:eleicoes-2026", 0)

    assert served.get("/collections/eleicoes-2026").status == 404
    press(page, "Publish")
    expect(page.locator("#schedule")).to_contain_text("The next crawl is due")
    press(page, "Make the file")
    with page.expect_download() as download:
        follow(page, "eleicoes-2026.wacz")
    with zipfile.ZipFile(download.value.path()) as wacz:
        pages = wacz.read("pages/pages.jsonl").decode()
    assert ARTICLE in pages and PAPER not in pages
    check(page)


def visitor_finds_it(page, served):
    page.goto(served.portal)
    follow(page, "Coleções")
    check(page)
    page.get_by_role("link", name=TITLE).click()
    expect(page.locator("#sites .stack a")).to_have_text(["Partido do Vale", "O debate"])
    check(page)
    fill(page, q="voto")
    press(page, "Pesquisar")
    expect(page.locator(".chip")).to_contain_text(TITLE)
    expect(page.locator(".hit h2")).to_have_count(3)
    follow(page, "O debate")
    expect(page.frame_locator("#replay").get_by_text("O voto dos indecisos")).to_be_visible()
    assert served.get(f"/web/2030id_/{PAPER}", follow=True).status == 404

    page.goto(f"{served.portal}/collections/eleicoes-2026")
    follow(page, "Sugerir um sítio")
    fill(page, url="candidata.pt", reason="Vai desaparecer depois das eleições.")
    press(page, "Enviar a sugestão")
    expect(page.get_by_role("status")).to_contain_text("Obrigado")
    check(page)


def viewer_changes_nothing(page, console):
    def state():
        files = (console.archive.root / "store").rglob("*.json")
        return {path: path.read_bytes() for path in files if "audit" not in path.parts}

    console.sign_in(page, "rui", PASSWORD)
    before = state()
    follow(page, "Collections")
    check(page)
    follow(page, "Nominations")
    expect(page.get_by_role("heading", name="candidata.pt")).to_be_visible()
    expect(page.locator("main button:enabled")).to_have_count(0)
    page.goto(f"{console.url}/collection?name=eleicoes-2026")
    expect(page.locator("#seed-list")).to_contain_text(ARTICLE)
    expect(page.locator("main button:enabled")).to_have_count(0)
    form = {"name": "eleicoes-2026", "token": page.locator("[name=token]").first.input_value()}
    send = "([to, form]) => fetch(to, {method: 'POST', body: new URLSearchParams(form)})"
    for action in ("unpublish", "delete", "schedule", "crawl", "discard"):
        status = page.evaluate(f"{send}.then(r => r.status)", [f"/collection/{action}", form])
        assert status == 403
    assert state() == before


def test_an_election_collection_from_the_first_account_to_a_visitor(browser, archive, web):
    serve_election(web)
    web.answer(PAPER, for_subscribers)
    with Console(archive) as console, Served(archive) as served:
        staff = partial(tab, browser, console.url, f"http://localhost:{console.replay_port}")
        with staff() as page:
            admin_adds_staff(page, console)
        with staff() as curator:
            curator_builds_it(curator, console)
            curator_tries_it(curator, served)
            curator_schedules_and_publishes_it(curator, served)
            with tab(browser, served.portal, served.replay, locale="pt-PT") as page:
                visitor_finds_it(page, served)
            with staff() as page:
                viewer_changes_nothing(page, console)
            curator.goto(f"{console.url}/nominations")
            check(curator)
            press(curator, "Accept")
            curator.wait_for_url("**/nominations?done=*")
    (listed,) = run(archive, "collections", "--json").rows
    assert listed["seeds"] == [PARTY, ARTICLE, PAPER, "https://candidata.pt/"]
    assert {r.host for r in web.log if "authorization" in r.headers} == {"assinantes.pt"}
