"""The ISO/TR 14873 report, on an archive small enough to count by hand."""

import json
from dataclasses import replace

import pytest
from openpyxl import load_workbook

from archiver import Archive
from archiver.model.collection import CuratedSeed
from archiver.model.rules import UNRESTRICTED, Visitor
from archiver.storage import collections
from reports.iso14873 import measuring
from reports.iso14873.report import iso14873_report
from tests.support.cli import run
from tests.support.warcs import Page, add_pages

PNG = b"\x89PNG\r\n\x1a\n" + bytes(92)
HOME = Page("http://www.a.pt/", "<p>" + "a" * 997, "20190301000000")
CRAWLS = {
    "2019": [
        HOME,
        Page("http://img.a.pt/1", PNG, "20190301000001", mime="text/html"),
        Page("http://b.com/", "<p>Hello", "20191231235959"),
    ],
    "spring": [
        Page(HOME.url, timestamp="20200101000000", revisit_of=HOME),
        Page("https://c.pt/", "<p>Eleições", "20200401000000"),
        Page("http://d.pt/", "Gone", "20200401000001", status=404),
    ],
    "autumn": [
        Page("https://c.pt/", "<p>Resultados", "20201001000000"),
        Page("http://c.pt/x", bytes(50), "20201001000001", mime="application/octet-stream"),
    ],
}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("iso")
    settings = {"store.replicas": [str(folder / "replica")]}
    with Archive.create(folder / "a", "pt", "t@example.org", settings) as made:
        seeds = tuple(CuratedSeed(url=f"http://{host}.pt/") for host in "acde")
        votes = collections.update(
            made.storage, "votes", lambda new: replace(new, seeds=seeds), create=True
        )
        for name, pages in CRAWLS.items():
            series = None if name == "2019" else votes.series
            add_pages(made, name, pages, series=series, index=name == "autumn")
        yield made


def values(archive, year=None, public=UNRESTRICTED):
    return iso14873_report(archive.tables, ["pt"], public, year).values


def test_a_year_counts_its_own_captures_beside_all_up_to_its_end(archive):
    found = values(archive, 2020)
    expected = {
        # d.pt answered 404, and e.pt was never captured.
        **{"targets": 2, "target_captures": 3, "collections": 1, "crawls": 2},
        **{"urls": 5, "urls_deduplicated": 4, "distinct_urls": 4, "hosts": 3, "domains": 3},
        **{"bytes_uncompressed": 1000 + 13 + 4 + 13 + 50, "bytes_deduplicated": 80},
        **{"warc_files": 2, "full_text_indexed": 3 / 5, "identified_formats": 3 / 4},
    }
    assert {name: found[name] for name in expected} == expected
    held = found["cumulative"]
    counts = [held[name] for name in ("urls", "hosts", "domains", "national_domains", "warc_files")]
    assert counts == [8, 5, 4, 3, 3]
    files = archive.storage.stores.primary.root.glob("warcs/**/*.warc.gz")
    assert held["bytes_compressed"] == sum(path.stat().st_size for path in files)
    classes = {
        name: {row["name"]: row["urls"] for row in rows}
        for name, rows in found["distributions"].items()
    }
    assert classes["statuses"] == {"200": 4, "404": 1}
    assert classes["formats"] == {"text/html": 3, "unknown": 1}
    assert classes["years"] == {"2019": 3, "2020": 5}


def test_a_seed_captured_by_another_crawl_is_no_target_and_bytes_outweigh_a_label(archive):
    found = values(archive, 2019)
    assert (found["targets"], found["urls"], found["cumulative"]["urls"]) == (0, 3, 3)
    assert found["distributions"]["format_types"][1] == {"name": "image", "urls": 1, "bytes": 100}


def test_classes_past_the_limit_are_summed(archive, monkeypatch):
    monkeypatch.setattr(measuring, "MAX_CLASSES", 1)
    rows = values(archive)["distributions"]["formats"]
    assert [(row["name"], row["urls"]) for row in rows] == [("text/html", 5), ("all others", 2)]


def test_a_reading_room_counts_as_access_and_a_block_does_not(archive):
    archive.rulebook.block("b.com", match="host", reason="Court order")
    archive.rulebook.block("c.pt", match="host", reason="Deposit", networks=["192.0.2.0/24"])
    public = archive.rulebook.access_filter(Visitor())
    found = values(archive, public=public)
    assert (found["urls"], found["accessible"], found["accessible_online"]) == (8, 7 / 8, 4 / 8)


@pytest.mark.slow
def test_copies_are_unknown_until_they_are_checked(archive):
    before = values(archive)
    assert [before[name] for name in ("checked", "replicated", "bytes_lost")] == [0, None, None]
    assert before["bytes_unchecked"] == before["bytes_compressed"]
    primary, replica = (store.root for store in archive.storage.stores.all)
    lost, single = (
        next(iter(archive.captures(url))).file for url in ("http://b.com/", "http://c.pt/x")
    )
    sizes = {key: (primary / key).stat().st_size for key in (lost, single)}
    for path in (primary / lost, replica / lost, replica / single):
        path.unlink()
    run(archive, "verify", status=1)
    after = values(archive)
    assert [after[name] for name in ("checked", "replicated", "lost")] == [1, 3 / 8, 3 / 8]
    assert after["bytes_lost"] == sizes[lost]
    assert after["bytes_replicated"] == after["bytes_compressed"] - sum(sizes.values())


@pytest.mark.slow
def test_the_command_writes_a_portuguese_spreadsheet_and_english_json(archive, tmp_path):
    path = tmp_path / "2021.xlsx"
    done = run(
        archive, "report", "iso14873", "--year=2021", "--language=pt-PT", "--xlsx", path, "--json"
    )
    found = json.loads(done.out)
    assert (found["urls"], found["accessible"], found["cumulative"]["urls"]) == (0, None, 8)
    assert "costs" in found["not_known"]
    book = load_workbook(path)
    rows = {row[0]: row[1:3] for row in book["Dimensão da coleção"].values}
    assert (rows["Estatística"], rows["URL"]) == (("Em 2021", "Até ao fim de 2021"), (0, 8))
    assert {row[1] for row in book["A preencher pela biblioteca"].values} == {"Valor", None}


@pytest.mark.parametrize(
    ("option", "complaint"),
    [
        ("--year=2018", "no captures from 2018 or before"),
        ("--language=xx", "Choose among: en, pt"),
        ("--xlsx=a.csv", "ends in .xlsx"),
        ("--output=a.xlsx", "--xlsx FILE.xlsx"),
    ],
)
@pytest.mark.slow
def test_a_mistake_is_named(archive, option, complaint):
    status = 1 if option.startswith("--year") else 2
    assert complaint in run(archive, "report", "iso14873", option, status=status).err
