"""Picture search, on both engines."""

import io
from contextlib import contextmanager

import pytest
from PIL import Image

from archiver.errors import Blocked, NotArchived
from archiver.model.pictures import PictureSize
from archiver.model.rules import Visitor
from archiver.search import SearchQuery, SortOrder
from pipelines.indexing import index
from tests.support.cli import run
from tests.support.pictures import PAGES, PICTURES
from tests.support.searching import names

CRAWLS = {"pages": PAGES, "pictures": PICTURES}
BRIDGE, POSTCARD, STAGE = "jornal.pt/f/PonteVelha.jpg", "loja.pt/postal.webp", "cdn.net/7"
PORTRAIT, JAR, MAP = "cdn.net/retrato.png", "museu.pt/peca.png", "museu.pt/m.svg"


@pytest.fixture(scope="module")
def archive(indexed):
    index(indexed.storage, indexed.settings)
    return indexed


@contextmanager
def blocking(archive, **conditions):
    rule = archive.rulebook.block(**conditions, reason="a court's order")
    try:
        yield archive.view(Visitor())
    finally:
        archive.rulebook.lift(rule.id)


def found(view, query, **options):
    results = view.pictures.search(query, **options)
    assert results.total == len(results.hits) == view.pictures.count(query, **options)
    return sorted(names(results.hits))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("granito", [BRIDGE]),
        ("margem", [BRIDGE]),
        ("operario", [BRIDGE]),
        ("trânsito", [BRIDGE]),
        ("ponte velha", [BRIDGE]),
        ("brás granito", [BRIDGE]),
        ('"arcos de granito"', [BRIDGE]),
        ("notícias vale", [STAGE, BRIDGE]),
        ("teatro", [STAGE]),
        ("postal", [POSTCARD]),
        ("planta concelhos", [MAP]),
        ("desporto OR espaçador OR reservado OR estragada", []),
        ("vale type:gif", [STAGE]),
        ("vale type:jpg", [BRIDGE]),
        ("vale size:large", [BRIDGE]),
        ("site:jornal.pt", [STAGE, BRIDGE]),
        ("site:cdn.net", [STAGE, PORTRAIT]),
        ("ânfora to:2015", [JAR]),
        ("cântaro to:2015", []),
        ("date:2018", [MAP, JAR]),
    ],
)
def test_a_picture_is_found_by_its_words_and_filters(archive, query, expected):
    assert found(archive.unrestricted, query) == expected


def test_one_content_is_one_hit_with_all_its_pages(archive):
    view = archive.unrestricted
    (hit,) = view.pictures.search("granito OR terra").hits
    assert (hit.width, hit.height, hit.mime) == (1200, 900, "image/jpeg")
    assert sorted(names(hit.pages)) == ["blogue.pt/", "jornal.pt/obras"]
    assert sorted(hit.urls) == ["http://blogue.pt/copia.jpg", f"http://{BRIDGE}"]
    assert found(view, "", sizes=[PictureSize.SMALL]) == [POSTCARD]
    oldest = next(view.pictures.hits("", order=SortOrder.OLDEST))
    assert (names([oldest]), oldest.timestamp[:4]) == ([JAR], "2012")


def test_copies_include_resized_ones(archive):
    view = archive.unrestricted
    copies = view.pictures.copies(view.find(POSTCARD))
    assert [(hit.width, len(hit.pages)) for hit in copies] == [(200, 1), (1200, 2)]
    assert view.pictures.copies(view.find(POSTCARD), SearchQuery(until="2015")) == []
    assert names(view.pictures.copies(view.find(JAR))) == [JAR]


def test_a_blocked_page_lends_no_words(archive):
    assert found(archive.unrestricted, "arguido caso site:oculto.pt") == [PORTRAIT]
    with blocking(archive, url="oculto.pt/caso") as view:
        assert found(view, "arguido OR caso OR site:oculto.pt") == []
        (hit,) = view.pictures.search("retrato").hits
        assert hit.pages == view.pictures.copies(view.find(PORTRAIT))[0].pages == ()


def test_a_rule_with_dates_hides_only_the_words_of_those_dates(archive):
    with blocking(archive, url="museu.pt/", since="2017") as view:
        assert (found(view, "ânfora"), found(view, "cântaro")) == ([JAR], [])
        assert [page.alt for page in view.pictures.search("peca").hits[0].pages] == ["Ânfora"]


def test_a_blocked_picture_has_no_hit_no_copy_and_no_thumbnail(archive):
    capture = archive.unrestricted.find(BRIDGE)
    data, _ = archive.unrestricted.pictures.thumbnail(capture)
    assert Image.open(io.BytesIO(data)).size == (480, 360)
    with blocking(archive, sha256=capture.sha256) as view:
        assert found(view, "granito OR terra OR ponte") == []
        assert names(view.pictures.copies(view.find(POSTCARD))) == [POSTCARD]
        with pytest.raises((Blocked, NotArchived)):
            view.pictures.thumbnail(capture)
    with blocking(archive, url=BRIDGE) as view:
        (hit,) = view.pictures.search("brás").hits
        assert (names([hit]), names(hit.pages)) == (["blogue.pt/copia.jpg"], ["blogue.pt/"])
        assert hit.urls == (hit.url,)


@pytest.mark.slow
def test_the_command_lists_pictures_and_copies(embedded):
    archive = embedded
    (hit,) = run(archive, "search", "granito", "--images", "--json").rows
    assert [hit[name] for name in ("url", "timestamp", "page_url", "width", "height")] == [
        *(f"http://{BRIDGE}", "20200615120000", "http://jornal.pt/obras", 1200, 900)
    ]
    assert "http://loja.pt/postais" in run(archive, "search", BRIDGE, "--images").out
    counted = run(archive, "search", "vale", "--images", "--size", "medium", "--count")
    assert counted.out == "1\n"
