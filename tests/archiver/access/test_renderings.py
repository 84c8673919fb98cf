import hashlib

import pytest

from archiver.catalog import history, totals
from archiver.model.capture import Selection
from archiver.model.rules import Visitor
from pipelines.export import ExportFilter
from tests.support.jobs import export, rebuild_catalog
from tests.support.warcs import Page, add_pages, import_files

URL = "http://www.a.pt/app/"
OURS, THEIRS = "20200101000000", "20210101000000"
SHELL = Page(URL, "<div id=app></div>", OURS, scope="core")
PAGES = [
    SHELL,
    Page(f"urn:text:{URL}", "Lota\nSardinha", OURS, mime="text/plain", scope="core"),
    Page(f"urn:view:{URL}", b"ours", OURS, mime="image/jpeg", scope="core"),
    Page(f"urn:view:{URL}#/mapa", b"route", OURS, mime="image/jpeg", scope="core"),
    Page("http://www.a.pt/APP/", "<p>Another page with the same key", OURS),
    Page(URL, timestamp=THEIRS, revisit_of=SHELL),
    Page(URL, "<p>Not visited in a browser", "20220101000000"),
]
#: Browsertrix writes them later than the page, and to other files.
BROWSERTRIX = [
    Page(f"urn:text:{URL}", "Carapau", "20210101000004", mime="text/plain"),
    Page(f"urn:view:{URL}", b"theirs", "20210101000005", mime="image/png"),
    Page(f"urn:textFinal:{URL}", "Carapau e cavala", "20210101000030", mime="text/plain"),
]
SHOWN = {OURS: (b"Lota\nSardinha", b"ours"), THEIRS: (b"Carapau e cavala", b"theirs")}


@pytest.fixture
def visited(archive):
    add_pages(archive, "theirs", BROWSERTRIX)
    add_pages(archive, "ours", PAGES)
    return archive


def read(view, record):
    with view.open(record) as response:
        return b"".join(response.body())


def shown(archive):
    view = archive.view(Visitor())
    return {
        capture.timestamp: (read(view, view.rendered_text(capture)), read(view, screenshot))
        for capture in archive.unrestricted.captures(Selection())
        if (screenshot := view.screenshot(capture))
    }


def test_each_capture_has_its_own_renderings_also_after_a_rebuild(make_archive, catalog_url):
    archive = make_archive({"catalog.url": catalog_url})
    add_pages(archive, "all", PAGES + BROWSERTRIX)
    assert shown(archive) == SHOWN
    view = archive.unrestricted
    assert view.renderings(view.find("http://www.a.pt/APP/", OURS)) == []
    rebuild_catalog(archive)
    assert shown(archive) == SHOWN


def test_renderings_are_not_captures(visited):
    assert visited.unrestricted.count(Selection()) == 4
    assert visited.unrestricted.nearest(URL, "20210101000005").timestamp == THEIRS
    with visited.storage.catalog.read() as connection:
        assert len(list(history.checks(connection, None))) == 4
        assert sum(each.captures for each in totals.by_crawl(connection).values()) == 4


def test_rules_on_the_page_hide_its_renderings(visited, tmp_path):
    for rule, left in [
        ({"url": URL}, []),
        ({"url": "a.pt/ap*"}, []),
        ({"url": "a.pt", "match": "host"}, []),
        ({"url": "*.a.pt"}, []),
        ({"url": URL, "since": THEIRS, "until": THEIRS}, [OURS]),
        ({"sha256": hashlib.sha256(SHELL.payload).hexdigest()}, []),
    ]:
        added = visited.rulebook.block(**rule, reason="a test")
        assert list(shown(visited)) == left, rule
        visited.rulebook.lift(added.id)
    visited.rulebook.block(URL, since=THEIRS, until=THEIRS, reason="a test")
    export(visited, ExportFilter(), tmp_path / "out.warc")
    written = (tmp_path / "out.warc").read_bytes()
    assert b"Sardinha" in written and b"Carapau" not in written and b"theirs" not in written


def test_an_export_keeps_renderings(visited, make_archive, tmp_path):
    assert export(visited, ExportFilter(), tmp_path / "out.wacz").captures == 4
    other = make_archive()
    (outcome,) = import_files(other, tmp_path / "out.wacz")
    assert (outcome.captures, outcome.problems) == (4, [])
    assert shown(other) == SHOWN
    view = other.unrestricted
    assert view.rendered_text(view.find(URL, OURS)).scope == "core"
