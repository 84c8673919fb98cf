"""What an archive's national languages add: lemmas, the parts of compounds, and stop words."""

import pytest

from archiver import Archive
from tests.support.searching import found, names, page, update
from tests.support.warcs import add_pages

PAGES = [
    page("a.ua/", "на виборах у країні", lang="uk"),
    page("a.il/", "הספרים בבחירות", lang="he"),
    page("a.sk/", "o voľbách", lang="sk"),
    page("a.de/compound", "Bundestagswahlen", lang="de"),
    page("a.de/word", "Wahlen", lang="de"),
    page("a.nl/", "gemeenteraadsverkiezingen", lang="nl"),
    page("a.fr/gold", "médaille en or", lang="fr"),
    page("a.fr/silver", "médaille en argent", lang="fr"),
    page("a.jp/tokyo", "東京都に住む小学校の先生", lang="ja"),
    page("a.jp/kyoto", "京都に行く", lang="ja"),
    page("a.jp/both", "京都から来ました。今は東京都に住んでいますが、また行きたいです", lang="ja"),
    page("a.tr/", "ailesi kullanılarak", lang="tr"),
    page("a.ir/", "مناطق گزارشی", lang="fa"),
    page("a.br/city", "São Paulo", lang="pt"),
    page("a.br/man", "Paulo", lang="pt"),
    page("a.pt/noindex", "reservado", head='<meta name="robots" content="noindex">'),
]
NATIONAL = {"scope.languages": ["fr", "ja", "de", "nl", "uk", "he", "sk", "tr", "fa", "pt"]}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("languages"), {"crawl.robots": "ignore"}
    with Archive.create(folder, "pt", "tests@example.org", settings) as portuguese:
        add_pages(portuguese, "pages", PAGES, index=True)
        assert found(portuguese.unrestricted.search, "вибори") == []
    with Archive.open(folder, NATIONAL) as archive:
        update(archive)
        yield archive


@pytest.mark.parametrize(
    ("query", "pages"),
    [
        ("вибори країна", ["a.ua/"]),
        ("ספר בחירות", ["a.il/"]),
        ("voľby", ["a.sk/"]),
        ("volby", ["a.sk/"]),
        ("Wahlen", ["a.de/word", "a.de/compound"]),
        ("der Bundestag", ["a.de/compound"]),
        ("Bundestagswahl", ["a.de/compound"]),
        ("médaille or", ["a.fr/gold"]),
        ("argent or the médaille", ["a.fr/silver"]),
        ("京都", ["a.jp/kyoto", "a.jp/both"]),
        ("学校", ["a.jp/tokyo"]),
        ("東京都 先生", ["a.jp/tokyo"]),
        ('"京都" 先生', ["a.jp/tokyo"]),
        ("aile kullan", ["a.tr/"]),
        ("aileler kullanilir", ["a.tr/"]),
        ("منطقه گزارش", ["a.ir/"]),
        ("quando foi São Paulo", ["a.br/city"]),
        ("cette médaille était dans argent", ["a.fr/silver"]),
        ("verkiezing gemeente", ["a.nl/"]),
    ],
)
def test_a_word_of_a_national_language_finds_its_forms(archive, query, pages):
    assert names(archive.unrestricted.search.hits(query)) == pages


def test_an_archive_that_ignores_robots_finds_noindex_pages(archive):
    assert found(archive.unrestricted.search, "reservado") == ["a.pt/noindex"]
