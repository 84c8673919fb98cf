"""`place:` and `near:`, and the places of a query's results."""

import random

import pytest
from PIL import ExifTags, Image

from archiver import Archive
from archiver.catalog import index_state
from archiver.extract.places import coordinates
from archiver.model.places import Place, Point
from archiver.model.rules import Visitor
from archiver.search.places.terms import circle_terms, index_terms
from pipelines.indexing import index
from tests.support.pictures import drawn, encoded, picture
from tests.support.searching import found, names, page
from tests.support.warcs import add_pages


def photograph(name, latitude, longitude):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: latitude, 3: "W", 4: longitude}
    return picture(name, encoded(drawn(name), "JPEG", exif=exif), mime="image/jpeg")


TOWER = '<meta name="geo.position" content="41.1457;-8.6146">'
CRAWLS = {
    "all": [
        page("a.pt/festa", "A festa deste ano é em Braga.", when="2010"),
        page("a.pt/festa", "A festa deste ano é em Évora.", when="2015"),
        page("b.pt/torre", "Uma torre muito alta.", head=TOWER),
        page("c.pt/viagem", "Fomos de comboio de Braga para Madrid."),
        page("d.pt/pessoa", "Teófilo Braga escreveu muito.<nav>Loja em Braga</nav>"),
        page("e.pt/barco", 'O barco está <a href="geo:36,-20">aqui</a>.'),
        photograph("f.pt/templo.jpg", (38, 34, 21.5), (7, 54, 26)),
        photograph("f.pt/sem.jpg", (0, 0, 0), (0, 0, 0)),
    ]
}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("place:braga", "a.pt/festa c.pt/viagem"),
        ("place:Braga from:2012", "c.pt/viagem"),
        ("festa place:evora", "a.pt/festa"),
        ("place:Braga -place:Espanha", "a.pt/festa"),
        ("place:Oporto OR place:ES", "b.pt/torre c.pt/viagem"),
        ('place:"Madrid, Spain"', "c.pt/viagem"),
        ('place:"Madrid, PT"', ""),
        # Braga is 48 km from the tower.
        ("near:41.1457,-8.6146,45", "b.pt/torre"),
        ("near:41.1457,-8.6146,50", "a.pt/festa b.pt/torre c.pt/viagem"),
        ("near:41.15,-8.6146,0.3", ""),
        ("near:36.05,-20", "e.pt/barco"),
        ("near:-41,170,30000", "a.pt/festa b.pt/torre c.pt/viagem e.pt/barco"),
    ],
)
def test_filters(searcher, query, expected):
    assert sorted(found(searcher, query)) == expected.split()


@pytest.mark.parametrize("query", ["near:38.5726,-7.9072,0.1", "place:Évora", "near:0,0,9000"])
def test_a_photograph_is_where_its_exif_says(indexed, query):
    index(indexed.storage, indexed.settings)
    pictures = indexed.unrestricted.pictures
    assert names(pictures.search(query).hits) == ["f.pt/templo.jpg"]
    assert pictures.count(f"{query} to:2019") == 0


def test_a_filter_that_names_no_place_is_reported(searcher):
    wrong = "place:Nenhures", "near:91,0,5", "near:1,2,-3", "near:aqui"
    assert searcher.unknown_places(" ".join(("place:Braga", *wrong))) == wrong
    assert found(searcher, " OR ".join(wrong)) == []


def test_a_rule_hides_a_pages_places(indexed):
    def towns():
        points = indexed.view(Visitor()).search.places("to:2012 OR from:2016").points
        return {place.name: pages for place, pages in points}

    assert towns() == {"Braga": 2, "Porto": 1, "Madrid": 1, "": 1}
    indexed.rulebook.block("c.pt/viagem", reason="court order")
    try:
        assert towns() == {"Braga": 1, "Porto": 1, "": 1}
        assert found(indexed.view(Visitor()).search, "place:Madrid") == []
    finally:
        indexed.rulebook.lift("c.pt/viagem")


@pytest.mark.parametrize(
    ("centre", "km"), [(Point(38.7, -9.1), 3), (Point(-17, 179.9), 400), (Point(78, 15), 900)]
)
def test_a_circle_holds_what_is_inside_it_and_little_more(centre, km):
    cells, chance, inside = set(circle_terms(centre, km)), random.Random(1), 0
    for _ in range(400):
        north, east = (chance.uniform(-1, 1) * km / 90 for _ in range(2))
        point = Point(centre.latitude + north, (centre.longitude + 2 * east + 180) % 360 - 180)
        is_found = not cells.isdisjoint(index_terms([Place("", "", *point)]).split())
        inside += is_found
        assert centre.km_to(point) <= km * 1.02 + 0.05 if is_found else centre.km_to(point) > km
    assert 40 < inside < 360


def test_tables_that_were_written_without_coordinates_gain_them(tmp_path, monkeypatch):
    with Archive.create(tmp_path, "pt", "tests@example.org") as archive:
        add_pages(archive, "old", CRAWLS["all"])
        with monkeypatch.context() as earlier_release:
            earlier_release.setattr(coordinates, "declared", lambda *_: [])
            earlier_release.setattr(
                "pipelines.indexing.coordinates_upgrade.is_done", lambda _: False
            )
            index(archive.storage, archive.settings)
        with archive.storage.catalog.write() as connection:
            index_state.save(connection, "coordinates", None)
        assert found(archive.unrestricted.search, "place:Porto") == []
        index(archive.storage, archive.settings)
        assert found(archive.unrestricted.search, "place:Porto") == ["b.pt/torre"]
        assert index(archive.storage, archive.settings).files == 0
