"""What counts as a change of a page."""

import pytest

from archiver import Archive
from archiver.changes.history import latest_changes
from tests.support.searching import page, timestamp
from tests.support.warcs import Page, add_pages

#: A part of a page on 5 March 2020 at 12:00, and on 9 March at 15:00.
SAME = [
    ("Agora: 09:00:01", "Agora: 17:45:09"),
    ("Quinta-feira, 5 de março de 2020", "Segunda-feira, 9 de março de 2020"),
    ("Thursday March 5th, 2020", "Monday March 9th, 2020"),
    ("Hoje é 05/03/2020", "Hoje é 09/03/2020"),
    ("Publicado a 5 de março de 2020 <i>10:07</i>", "Publicado a 5 de março de 2020 <i>11:00</i>"),
    ("Lisboa, 12:00", "Lisboa, 15:00"),
    ("Updated at 10:00", "Updated at 10:30"),
    ("Atualizado há 5 minutos", "Atualizado há 2 horas"),
    ("Sessão 9f8e7d6c5b4a39281706", "Sessão 0a1b2c3d4e5f60718293"),
    *(
        (f"<div {mark}>Sapatos</div>", f"<div {mark}>Malas</div>")
        for mark in ("class=ad", "id=div-gpt-ad-1", "class='box publicidade'", "data-ad-slot=7")
    ),
    ("<a rel=sponsored href=/a>Sapatos</a>", "<a rel=sponsored href=/b>Malas</a>"),
    ("<aside>Mais lida: um</aside>", "<aside>Mais lida: dois</aside>"),
    ("<b>Uma</b> frase", "Uma <script>x()</script><i>frase</i>"),
]
CHANGED = [
    ("Aberto das 9:00 às 17:00", "Aberto das 9:00 às 18:30"),
    ("Custa 10 euros", "Custa 12 euros"),
    ("Prazo: 5 de abril de 2020", "Prazo: 9 de abril de 2020"),
    ("A viagem leva 5 minutos", "A viagem leva 9 minutos"),
    ("", "Elevador em manutenção"),
    *(
        (f"<div class={name}>Aberto</div>", f"<div class={name}>Fechado</div>")
        for name in ("header", "address", "has-ads", "download", "banner")
    ),
    ("<div class=ads><h1>Um</h1></div>", "<div class=ads><h1>Dois</h1></div>"),
]
APP = "http://app.pt/"


def pages():
    for number, pair in enumerate(SAME + CHANGED):
        for when, part in zip(("20200305", "2020030915"), pair, strict=True):
            yield page(f"a.pt/{number}", f"<p>O texto da página.</p><div>{part}</div>", when=when)
    for when, state in (("2001", "aberta"), ("2002", None), ("2003", "fechada")):
        yield page(APP, "A carregar", when=when)
        if state:
            shown = f"A ponte da vila está hoje {state} ao trânsito."
            yield Page(f"urn:text:{APP}", shown, timestamp(when), mime="text/plain")
    for when, text in (("2001", '{"estado": 1}'), ("2002", '{"estado": 2}')):
        yield Page("http://api.pt/", text, timestamp(when), mime="application/json")


@pytest.fixture(scope="module")
def changes(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("changes"), "pt", "t@example.org") as archive:
        add_pages(archive, "all", pages())
        yield lambda url: list(latest_changes(archive.unrestricted, url, archive.settings.index))


@pytest.mark.parametrize(("number", "pair"), list(enumerate(SAME + CHANGED)))
def test_only_a_change_of_the_content_counts(changes, number, pair):
    assert len(changes(f"http://a.pt/{number}")) == (pair in CHANGED)


def test_a_page_that_scripts_write_is_compared_as_a_browser_showed_it(changes):
    (change,) = changes(APP)
    assert (change.old.timestamp[:4], change.new.timestamp[:4]) == ("2001", "2003")
    assert change.as_text() == (
        "- A ponte da vila está hoje aberta ao trânsito.\n"
        "+ A ponte da vila está hoje fechada ao trânsito."
    )


def test_json_is_compared_as_text(changes):
    assert [change.added_words for change in changes("http://api.pt/")] == [1]
