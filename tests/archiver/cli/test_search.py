"""`search`, `trend` and `categories`, run as a user runs them."""

import shutil

import pytest

from archiver import Archive
from tests.support.cli import run
from tests.support.searching import page, timestamp
from tests.support.warcs import add_pages


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("cli"), "pt", "tests@example.org") as archive:
        add_pages(archive, "old", [page("a.pt/", "moinho de vento", title="Velho", when="2010")])
        pages = [page(f"b.pt/{n}", f"vento {n}", when="2015") for n in range(12)]
        hostile = page("a.pt/", "vento forte", title="Novo &#27;[2J", when="2015")
        add_pages(archive, "new", [hostile, *pages], index=True)
        yield archive


def test_a_hit_is_one_line_of_json_with_its_explanation(indexed):
    (hit,) = run(indexed, "search", "vento", "--to", "2010", "--json", "--explain").rows
    expected = {"url": "http://a.pt/", "timestamp": timestamp("2010"), "title": "Velho"}
    assert hit.items() >= (expected | {"snippet": "moinho de vento", "versions": 2}).items()
    assert sum(hit["explanation"].values()) == pytest.approx(hit["score"], rel=1e-4)


def test_ten_hits_are_shown_safely_and_the_rest_are_offered(indexed):
    result = run(indexed, "search", "vento", "OR", "forte", "-inexistente")
    assert result.out.count("20150615120000") == 10
    assert "Novo" in result.out and "\x1b" not in result.out
    assert "13 pages" in result.err and "--all" in result.err


@pytest.mark.slow
def test_researchers_get_counts_all_hits_and_every_version(indexed):
    assert run(indexed, "search", "vento", "--count").out == "13\n"
    assert len(run(indexed, "search", "vento", "--all", "--json").rows) == 13
    assert len(run(indexed, "search", "vento", "--versions", "--json").rows) == 14
    (facets,) = run(indexed, "search", "vento", "--facets", "--json").rows
    assert facets["years"] == {"2010": 1, "2015": 13}


def test_a_url_gives_its_history(indexed):
    rows = run(indexed, "search", "https://www.a.pt", "--json").rows
    assert [(row["timestamp"][:4], row["title"][:4]) for row in rows] == [
        *(("2010", "Velh"), ("2015", "Novo"))
    ]


def test_finding_nothing_is_no_failure_but_a_wrong_date_is(indexed, archive):
    result = run(indexed, "search", 'monho" (')
    assert (result.out, "Did you mean: moinho" in result.err) == ("", True)
    assert "not a date" in run(indexed, "search", "a", "--from", "May", status=2).err
    assert "Nothing is indexed yet" in run(archive, "search", "vento").err


@pytest.mark.parametrize("options", [(), ("--count",)])
def test_a_restored_backup_asks_for_a_rebuild_and_gives_no_empty_answer(indexed, archive, options):
    archive.close()
    for catalog in archive.root.glob("catalog.sqlite*"):
        catalog.unlink()
    shutil.copytree(indexed.root / "store", archive.root / "store", dirs_exist_ok=True)
    result = run(archive, "search", "vento", *options, status=1)
    assert (result.out, "archiver rebuild" in result.err) == ("", True)


def test_a_trend_shows_its_totals(indexed):
    assert run(indexed, "trend", "moinho", "--series", "domain", "--csv").out.split() == [
        *("period,term,pages,total,share", "2010,moinho,1,1,1.0", "2015,moinho,0,13,0.0")
    ]


def test_categories_are_loaded_listed_searched_and_removed(indexed, tmp_path):
    (tmp_path / "list.csv").write_text("site,category\nb.pt,Tempo\n")
    run(indexed, "categories", "load", tmp_path / "list.csv")
    run(indexed, "categories", "add", "tempo/Moinhos", "https://www.a.pt/")
    run(indexed, "categories", "remove", "Tempo", "b.pt")
    listed = run(indexed, "categories", "--json").rows
    assert listed == [{"category": "Tempo/Moinhos", "site": "a.pt"}]
    assert [hit.url for hit in indexed.search("category:tempo")] == ["http://a.pt/"]
