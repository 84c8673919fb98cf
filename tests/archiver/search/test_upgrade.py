"""A search that finds an index of an earlier release has it remade first."""

import dataclasses
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from archiver.catalog.upgrades import Upgrade, upgrades
from archiver.errors import Unavailable
from archiver.model.rules import UNRESTRICTED
from archiver.search import Searcher, upgrade
from archiver.storage.index_lock import indexing_lock
from pipelines import indexing
from tests.support.searching import clear, page
from tests.support.tools import wait_until
from tests.support.warcs import add_pages


@pytest.fixture
def outdated(archive):
    add_pages(archive, "one", [page("a.pt/", "farol")], index=True)
    clear(archive)
    with archive.storage.catalog.write() as connection:
        connection.execute(upgrades.insert().values(name=Upgrade.SEARCH.value))
    return archive


def searcher_with(archive, command):
    return Searcher(dataclasses.replace(archive.search_index, command=command), UNRESTRICTED)


def test_searches_at_once_share_one_upgrade_which_reads_no_new_file(outdated, monkeypatch):
    monkeypatch.setattr(upgrade, "READER_SECONDS", 300)
    add_pages(outdated, "two", [page("b.pt/", "farol")])
    started = []

    def command(*arguments):
        started.append(arguments)
        return outdated.command(*arguments)

    with ThreadPoolExecutor(4) as pool:
        counts = list(pool.map(searcher_with(outdated, command).count, ["farol"] * 4))
    assert (counts, len(started)) == ([1] * 4, 1)
    assert indexing.pending(outdated.storage.catalog) == 1


def test_other_searches_give_up_during_a_long_upgrade_and_its_failure_is_reported(
    outdated, monkeypatch, tmp_path
):
    monkeypatch.setattr(upgrade, "READER_SECONDS", 0.1)
    running = tmp_path / "running"
    script = (
        "import pathlib, sys, time; running = pathlib.Path(sys.argv[1]); running.touch()\n"
        "while running.exists(): time.sleep(0.05)\n"
        "sys.exit('The disk is full.')"
    )
    searcher = searcher_with(outdated, lambda *_: [sys.executable, "-c", script, running])
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(searcher.count, "farol")
        wait_until(running.exists)
        try:
            with pytest.raises(Unavailable, match="being upgraded"):
                searcher.count("farol")
        finally:
            running.unlink()
        with pytest.raises(Unavailable, match=r"The disk is full.\n.*archiver index"):
            first.result()


def test_no_upgrade_is_started_while_another_process_indexes(outdated, monkeypatch):
    monkeypatch.setattr(upgrade, "READER_SECONDS", 0.1)
    searcher = searcher_with(outdated, lambda *_: pytest.fail("A process was started."))
    with (
        indexing_lock(outdated.root, outdated.storage.catalog),
        pytest.raises(Unavailable, match="being upgraded"),
    ):
        searcher.count("farol")
