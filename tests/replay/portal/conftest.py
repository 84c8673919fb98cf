"""One small archive, served once for all the portal's tests that do not change it."""

import pytest

from archiver import Archive
from archiver.storage import categories
from tests.support.serving import Served
from tests.support.warcs import Page, add_pages

NEWS = "http://jornal.pt/"
NASTY = '<script>alert(1)</script>"><img src=x onerror=alert(2)> 100% {x}'


def html(title, *paragraphs, language="pt"):
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    return f'<!doctype html><html lang="{language}"><title>{title}</title><body>{body}'


def front_page(*news):
    standing = [f"Secção número {n} do jornal, que nunca muda de ano para ano." for n in range(6)]
    return html("Jornal da Vila", *news, *standing, '<a href="/ponte">Leia a reportagem</a>')


def pages():
    first = Page(NEWS, front_page("A câmara vai fechar a ponte velha em março."), "20100305090000")
    yield first
    yield Page(NEWS, timestamp="20100720090000", revisit_of=first)
    yield Page(NEWS, timestamp="20100720180000", revisit_of=first)
    second = front_page("A câmara vai reabrir a ponte velha em março.", "Chegou o comboio.")
    yield Page(NEWS, second, "20101102090000", headers={"X-Edition": "outono"})
    yield Page(NEWS, front_page("As eleições decidem-se no domingo."), "20120601090000")
    hop = {"status": 301, "headers": {"Location": NEWS}}
    yield Page("http://www.jornal.pt/", timestamp="20100720085959", **hop)
    story = Page(f"{NEWS}ponte", html("A ponte", "A ponte tem três arcos."), "20100305090100")
    yield story
    yield Page("http://espelho.pt/copia", timestamp="20120601090000", revisit_of=story)
    for n in range(30):
        recipe = html(f"Receita {n}", f"Bacalhau com natas, à maneira número {n} da nossa casa.")
        yield Page(f"http://receitas.pt/{n:02}", recipe, "20120601100000")
    english = html("Cod", "The English word for bacalhau is cod, and it is salted.", language="en")
    yield Page("http://cod.example.com/", english, "20100305100000")
    escaped = NASTY.replace("<", "&lt;")
    nasty = html(escaped, f"Armadilha {escaped}", f'<a href="{NEWS}">jornal</a>')
    yield Page("http://mau.pt/?q='><b>x</b>", nasty, "20120601110000", headers={"X-Bad": NASTY})


@pytest.fixture(scope="session")
def portal(tmp_path_factory):
    settings = {"portal.other_archives": {"Outro": "https://outro.example/w/{timestamp}/{url}"}}
    folder = tmp_path_factory.mktemp("portal")
    with Archive.create(folder, "pt", "tests@example.org", settings) as archive:
        add_pages(archive, "all", pages(), index=True)
        grouped = [("Media/Jornais", "jornal.pt"), ("Cozinha", "receitas.pt")]
        categories.save(archive.storage, categories.Categories().adding(grouped))
        with Served(archive) as served:
            yield served


@pytest.fixture
def ask(portal):
    """Asks for a page in English."""
    return lambda path, **query: portal.get(path, {"Accept-Language": "en"}, **query)
