import pytest

from archiver.errors import ArchiverError, NotArchived
from archiver.ops import status
from pipelines.ingest.edit_crawl import relabel
from tests.support.cli import run
from tests.support.jobs import verify
from tests.support.warcs import Page, add_pages

FULL = Page("http://a.pt/", "x" * 3000, "20100101000000")


def fill(archive):
    add_pages(
        archive,
        "2010",
        [FULL, Page("http://a.pt/copy", FULL.body), Page("http://a.pt/b", "y" * 500)],
    )
    revisits = [Page(FULL.url, timestamp=f"201{n}0101000000", revisit_of=FULL) for n in (1, 2)]
    waiting = Page("http://b.pt/", timestamp="20120101000000", revisit_of=Page("http://b.pt/", "z"))
    add_pages(archive, "later", [*revisits, waiting], series="news")


def test_status_counts_what_was_saved_and_what_is_still_duplicated(make_archive, catalog_url):
    archive = make_archive({"catalog.url": catalog_url})
    fill(archive)
    (found,) = run(archive, "status", "--json").rows

    crawls = [(c["name"], c["series"], c["captures"], c["saved_bytes"]) for c in found["crawls"]]
    assert crawls == [("2010", "domain", 3, 0), ("later", "news", 3, 6000)]
    assert (found["content_bytes"], found["saved_bytes"], found["waiting_revisits"]) == (
        12500,
        6000,
        1,
    )
    assert found["imported_duplicates"]["content_bytes"] == 3000
    assert found["bytes"] == sum(
        p.stat().st_size for p in (archive.root / "store").rglob("*.warc.gz")
    )
    assert found["waiting"]["to_index"] == 2


def test_status_says_what_is_waiting_and_what_verify_found(archive):
    assert "The archive is empty" in run(archive, "status").out
    fill(archive)
    archive.storage.stores.primary.delete(next(archive.captures()).file)
    verify(archive)

    said = run(archive, "status").out

    assert "Deduplication saved 6.0 kB (48% of the content), in 2 revisits." in said
    assert "Another 3.0 kB is duplicated among imported files" in said
    assert "1 sound, 1 missing" in said
    assert "1 revisit with no original" in said


def test_a_crawl_can_be_renamed_but_not_to_anothers_name(archive):
    fill(archive)
    relabel(archive.storage, "later", name="2011", series="domain")

    assert [
        (one.crawl.name, one.crawl.series, one.totals.captures)
        for one in status.status(archive.storage).crawls
    ] == [("2010", "domain", 3), ("2011", "domain", 3)]
    for error, current, name in ((ArchiverError, "2011", "2010"), (NotArchived, "later", "x")):
        with pytest.raises(error):
            relabel(archive.storage, current, name=name)
    assert "Say what to change" in run(archive, "edit-crawl", "2011", status=2).err
    assert [crawl.name for crawl in archive.storage.crawls()] == ["2010", "2011"]
