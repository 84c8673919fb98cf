"""`erase` and `compact`, killed before each write and run again, lose no other capture.

A copy of the archive's folder, taken between two writes, is what a kill would leave there.
"""

import os
import shutil
from contextlib import contextmanager

import pytest

from archiver import Archive
from archiver.catalog import Catalog
from archiver.store import FolderStore
from pipelines import indexing
from tests.support import jobs, traces
from tests.support.rewriting import command, erase, forget_catalog, noise, replayed
from tests.support.warcs import Page, add_pages

pytestmark = pytest.mark.slow

#: Try every way of recovering after every kill, and not one in turn.
IS_THOROUGH = bool(os.environ.get("ARCHIVER_ALL_KILLS"))

SECRET = Page("http://a.pt/caso", "zebrafinch", "20200101000000")
SHARED = Page("http://a.pt/caso", noise(1), "20200102000000")
KEPT = Page("http://a.pt/fica", noise(2), "20200103000000")


@contextmanager
def copies_at_each_write(archive, folder):
    copies, states = [], []

    def copy():
        paths = [p for p in archive.root.rglob("*") if p.is_file() and "audit" not in str(p)]
        names = ("store", "replica", "catalog.sqlite-wal")
        state = {
            (p, p.stat().st_size) for p in paths if p.relative_to(archive.root).parts[0] in names
        }
        if state not in states:
            states.append(state)
            copies.append(shutil.copytree(archive.root, folder / f"killed-{len(copies)}"))

    def copying(function):
        return lambda *arguments: copy() or function(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        for name in ("put", "put_file", "delete"):
            patch.setattr(FolderStore, name, copying(getattr(FolderStore, name)))
        patch.setattr(Catalog, "write", copying(Catalog.write))
        yield copies


def recover(archive, how):
    """The operator may rebuild first: over the old catalog, from nothing, or from the replica."""
    if how >= 2:
        forget_catalog(archive)
    if how == 3:
        shutil.rmtree(archive.root / "store")
    if how:
        assert not jobs.rebuild_catalog(archive).problems
        jobs.verify(archive, repair=True)


def check_each(copies, run_again, expected, is_erased, every=1):
    for number, folder in list(enumerate(copies))[:: 1 if IS_THOROUGH else every]:
        for how in range(4) if IS_THOROUGH else [number % 4]:
            with Archive.open(shutil.copytree(folder, f"{folder}-{how}")) as archive:
                assert replayed(archive, without=is_erased) == expected, (number, how)
                recover(archive, how)
                assert replayed(archive, without=is_erased) == expected, (number, how)
                run_again(archive)
                assert replayed(archive) == expected, (number, how)
                assert not list(jobs.verify(archive).findings), (number, how)
                yield archive


@pytest.fixture
def without_indexing(monkeypatch):
    """Indexing has kill tests of its own, and takes most of the time."""
    monkeypatch.setattr(indexing, "index_and_purge", lambda *_: None)


def fill(archive):
    add_pages(archive, "trial", [SECRET, SHARED, KEPT])
    later = [
        Page(f"http://b.pt/{n}", timestamp="20210101000000", revisit_of=SHARED) for n in (1, 2)
    ]
    add_pages(
        archive, "later", [*later, Page(KEPT.url, timestamp="20210101000000", revisit_of=KEPT)]
    )


@pytest.mark.usefixtures("without_indexing")
@pytest.mark.parametrize(
    ("arguments", "is_erased", "captures", "every"),
    [
        ([SECRET.url], lambda capture: capture.url == SECRET.url, 2, 1),
        (["--crawl", "trial"], lambda capture: capture.crawl == "trial", 3, 7),
    ],
    ids=["url", "crawl"],
)
def test_erase_killed_while_it_rewrites_files(
    archive, tmp_path, arguments, is_erased, captures, every
):
    fill(archive)
    expected = replayed(archive, without=is_erased)
    with copies_at_each_write(archive, tmp_path) as copies:
        erase(archive, *arguments)
    assert len(copies) > 30
    for killed in check_each(copies, lambda a: erase(a, *arguments), expected, is_erased, every):
        assert not traces.in_folder(killed.root, "zebrafinch")
        assert command(killed, "erasures", "--json").json["captures"] == captures


def test_erase_killed_while_it_indexes(archive, tmp_path):
    fill(archive)
    command(archive, "index")
    expected = replayed(archive, without=lambda capture: capture.url == SECRET.url)
    with copies_at_each_write(archive, tmp_path) as copies:
        erase(archive, SECRET.url)
    rewritten = [each for each in copies if not traces.in_folder(each / "replica", "zebrafinch")]
    for folder in rewritten[:: len(rewritten) // (10 if IS_THOROUGH else 2) + 1]:
        with Archive.open(folder) as killed:
            erase(killed, SECRET.url)
            assert replayed(killed) == expected
            assert not traces.in_folder(killed.root, "zebrafinch")


def test_compact_killed_at_each_step(archive, tmp_path):
    add_pages(archive, "one", [KEPT])
    add_pages(archive, "two", [Page("http://b.pt/", KEPT.body, "20210101000000"), SHARED])
    add_pages(
        archive, "three", [Page("http://c.pt/", timestamp="20220101000000", revisit_of=SHARED)]
    )
    expected = replayed(archive)
    with copies_at_each_write(archive, tmp_path) as copies:
        command(archive, "compact", "--no-index")
    assert len(copies) > 12

    def again(killed):
        command(killed, "compact", "--no-index")

    for killed in check_each(copies, again, expected, lambda capture: False):
        assert next(killed.captures("http://b.pt/")).revisit
        assert len(list(killed.root.glob("*/warcs/**/*.warc.gz"))) == 6
