"""Imports of the same files that overlap, or follow a killed one, leave one import."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from archiver.model import dates
from archiver.model.crawl import Crawl, CrawlKind
from archiver.store import crawl_records, layout
from pipelines import ingest
from pipelines.ingest import file_import
from tests.support.jobs import executor, rebuild_catalog, verify
from tests.support.records import members, page, save
from tests.support.warcs import import_files


class Killed(BaseException):
    pass


def warc(folder, name="a"):
    return save(folder / f"in/{name}.warc.gz", *members([page(f"http://{name}.pt/", b"Text")]))


def crawl_sizes(archive):
    """Each crawl's name, state and number of captures, which a rebuild must not change."""

    def sizes():
        return [
            (c.name, c.state, len([*archive.captures(crawl=c.name)]))
            for c in archive.storage.crawls()
        ]

    before = sizes()
    assert verify(archive).findings == []
    rebuild_catalog(archive)
    assert sizes() == before
    return before


def test_two_imports_of_one_file_at_once_are_one(make_archive, catalog_url, tmp_path, monkeypatch):
    archive, path = make_archive({"catalog.url": catalog_url}), warc(tmp_path)
    uploading, second_ended, upload = threading.Event(), threading.Event(), file_import.upload

    def slow_upload(*arguments):
        if not uploading.is_set():
            uploading.set()
            second_ended.wait(0.5)
        upload(*arguments)

    monkeypatch.setattr(file_import, "upload", slow_upload)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(import_files, archive, path, crawl="first")
        assert uploading.wait(60)
        (second,) = import_files(archive, path, crawl="second")
        second_ended.set()
    assert (first.result()[0].result, second.result) == ("imported", "known")
    assert crawl_sizes(archive) == [("first", "complete", 1)]


def test_two_imports_of_one_folder_share_its_crawl(archive, tmp_path, monkeypatch):
    runs = []
    for name, now in (("a", "20300101000000"), ("b", "20300101000001")):
        warc(tmp_path, name)
        monkeypatch.setattr(dates, "now", lambda now=now: now)
        runs.append(ingest.run(executor(archive), ingest.plan(archive.storage, [tmp_path / "in"])))
    outcomes = [next(runs[0]), *runs[1], *runs[0]]
    assert [o.crawl for o in outcomes if o.files] == ["import-20300101-000000"] * 2
    assert crawl_sizes(archive) == [("import-20300101-000000", "complete", 2)]


def test_a_killed_import_that_is_run_again_under_another_name_leaves_no_empty_crawl(
    make_archive, catalog_url, tmp_path, monkeypatch
):
    archive, path = make_archive({"catalog.url": catalog_url}), warc(tmp_path)

    def killed(*_arguments, **_options):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(file_import, "register", killed)
        import_files(archive, path, crawl="first")
    import_files(archive, path, crawl="second")
    assert crawl_sizes(archive) == [("second", "complete", 1)]


@pytest.mark.parametrize(("name", "kind"), [("other", CrawlKind.IMPORT), ("real", CrawlKind.CRAWL)])
def test_a_crawl_that_reached_only_the_store_does_not_come_back(archive, tmp_path, name, kind):
    import_files(archive, warc(tmp_path), crawl="real")
    abandoned = Crawl.new(name, "domain", kind)
    archive.storage.stores.put(layout.crawl_key(abandoned.uid), crawl_records.encode(abandoned))
    assert crawl_sizes(archive) == [("real", "complete", 1)]
