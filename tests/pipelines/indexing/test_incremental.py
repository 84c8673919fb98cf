"""An update reads only what changed, and ends where an index built from nothing does."""

import dataclasses
import random

import pytest

from archiver import Archive
from archiver.catalog import changes, files, stored_files
from archiver.catalog import indexing as index_stages
from archiver.search.backends.clauses import EVERYTHING
from archiver.search.query.version import PageVersion
from pipelines import indexing
from pipelines.indexing import LinkAnalysisMode, stage
from pipelines.indexing.link_analysis import job as link_analysis
from pipelines.indexing.link_analysis import schedule
from pipelines.indexing.search import update
from tests.support.cli import run
from tests.support.cluster import Cluster
from tests.support.searching import found, page
from tests.support.warcs import Page, add_pages

WORDS = ["farol", "rio", "serra", "vinho", "azeite", "ponte", "barco", "feira"]


def index(archive, links=LinkAnalysisMode.WHEN_DUE, progress=lambda *_: None):
    return indexing.index(archive.storage, archive.settings, progress, links=links)


def everything_indexed(archive):
    snapshot = archive.search_index.snapshot()
    entries = snapshot.load(list(snapshot.ranked(EVERYTHING, 1000)))
    versions = [(PageVersion.decode(record), text) for record, text in entries]
    return sorted(versions, key=lambda pair: (pair[0].urlkey, pair[0].sha256))


def from_nothing(archive):
    indexing.forget(archive.storage)
    indexing.clear_search(archive.root, archive.settings.search)
    index(archive)
    return everything_indexed(archive)


def stored(archive):
    with archive.storage.catalog.read() as connection:
        return files.find(connection)


def remove(archive, file):
    with archive.storage.catalog.write() as connection:
        stored_files.remove(connection, file.id)


class History:
    """Seeded changes of every kind to one archive."""

    def __init__(self, archive, seed):
        self.archive, self.chance = archive, random.Random(seed)
        self.year, self.originals, self.late, self.removable = 2010, [], [], []

    def _url(self):
        return f"http://{self.chance.choice('abc')}.pt/{self.chance.randrange(6)}"

    def _pages(self):
        self.year += self.chance.random() < 0.4
        made = []
        for _ in range(10):
            # Few bodies, so that they repeat between URLs, files and crawls.
            body = random.Random(self.chance.randrange(25))
            targets = [f"http://{body.choice('abc')}.pt/{body.randrange(7)}" for _ in range(3)]
            links = "".join(f"<a href={url}>{body.choice(WORDS)}</a> " for url in targets)
            when = f"{self.year}0{self.chance.randint(1, 9)}1512{self.chance.randrange(10, 60)}"
            odd = [{"status": 404}, {"headers": {"X-Robots-Tag": "noindex"}}, *[{}] * 8]
            made.append(page(self._url(), links, when=when, **self.chance.choice(odd)))
        return made

    def _add(self, pages):
        add_pages(self.archive, f"crawl {self.chance.randrange(3)}", pages)

    def store_a_file(self):
        self._add(self._pages())
        self.removable.append(stored(self.archive)[-1])

    def store_revisits_before_their_originals(self):
        self.late = [each for each in self._pages() if each.status == 200]
        when = f"{self.year}1231000000"
        self._add([Page(each.url, timestamp=when, revisit_of=each) for each in self.late])

    def store_the_originals(self):
        self._add(self.late)

    def remove_a_file(self):
        remove(self.archive, self.removable.pop(0))

    def rename_a_crawl(self):
        crawl = self.chance.choice(self.archive.storage.crawls())
        self.archive.storage.save_crawl(dataclasses.replace(crawl, name=crawl.name + " again"))

    def block_a_page(self):
        self.archive.rulebook.block(self._url(), reason="asked")

    def steps(self):
        first = [self.store_a_file] * 2
        shuffled = [self.store_a_file, self.remove_a_file, self.rename_a_crawl, self.block_a_page]
        shuffled += [self.store_revisits_before_their_originals, self.store_a_file]
        self.chance.shuffle(shuffled)
        return [*first, *shuffled, self.store_the_originals]


@pytest.fixture
def large(monkeypatch):
    """Treats a few pages as a large archive: slices, partitions, rounds, rare link analysis."""
    monkeypatch.setattr(schedule, "SMALL_GRAPH", 0)
    monkeypatch.setattr(schedule, "CHANGED_SHARE", 0.5)
    monkeypatch.setattr(index_stages, "SLICE_CAPTURES", 6)
    monkeypatch.setattr(link_analysis, "PARTITION_CAPTURES", 25)
    monkeypatch.setattr(stage, "ROUND_SIZE", 25)
    monkeypatch.setattr(update, "_ROUNDS_A_SORT", 2)
    return monkeypatch


def stop_at(count):
    calls = iter(range(count))

    def progress(*_):
        if next(calls, None) is None:
            raise KeyboardInterrupt

    return progress


def check_history(archive, seed, large):
    history = History(archive, seed)
    for step in history.steps():
        step()
        mode = history.chance.choice([LinkAnalysisMode.WHEN_DUE, LinkAnalysisMode.LATER])
        try:
            index(archive, mode, stop_at(history.chance.choice([1, 3, 4, 6, 1000, 1000, 1000])))
        except KeyboardInterrupt:
            continue
    index(archive, LinkAnalysisMode.LATER)
    without_analysis = everything_indexed(archive)
    index(archive, LinkAnalysisMode.NOW)
    incremental = everything_indexed(archive)
    large.undo()
    expected = from_nothing(archive)

    assert len(expected) > 20 and any(version.anchors for version, _ in expected)
    assert incremental == expected

    def own_parts(versions):
        return [(v.urlkey, v.sha256, v.captures, v.title, text) for v, text in versions]

    assert own_parts(without_analysis) == own_parts(expected)


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_after_any_history_the_index_equals_one_built_from_nothing(archive, large, seed):
    check_history(archive, seed, large)


@pytest.mark.slow
def test_so_it_does_on_servers_with_workers_that_feed_the_engine(
    make_archive, large, postgresql, opensearch
):
    with Cluster(workers=1) as cluster:
        settings = {"catalog.url": postgresql.new_url(), "search.url": opensearch.new_url()}
        large.setattr(link_analysis, "PARTITION_CAPTURES", 50)
        check_history(make_archive(settings | {"compute.scheduler": cluster.address}), 3, large)


@pytest.fixture
def analysed(archive, monkeypatch):
    """An archive too large to have its links analysed for a few more pages."""
    monkeypatch.setattr(schedule, "SMALL_GRAPH", 0)
    pages = [page(f"a.pt/{n}", f"velha {n} <a href=/0>farol</a>") for n in range(60)]
    add_pages(archive, "one", pages, index=True)
    return archive


def test_an_update_reads_only_the_urls_that_changed(analysed, monkeypatch):
    compared = []

    def counting(storage, keys, **options):
        compared.extend(keys)
        return expected_versions(storage, keys, **options)

    expected_versions = update.expected_versions
    monkeypatch.setattr(update, "expected_versions", counting)
    assert (index(analysed), compared) == (indexing.IndexSummary(), [])

    # The old tables are not opened.
    for part in analysed.root.glob("store/tables/[dlcf]*/crawl_uid=*/*.parquet"):
        part.write_bytes(b"unreadable")
    add_pages(analysed, "two", [page("b.pt/", "nova <a href=http://a.pt/1>ponte</a>")])
    summary = index(analysed)
    assert (compared, summary.search_written, summary.links_analysed) == (["pt,b)/"], 1, False)
    assert found(analysed.unrestricted.search, "nova") == ["b.pt/"]
    with analysed.storage.catalog.read() as connection:
        assert changes.oldest(connection, "search", 1) == []


@pytest.mark.slow
def test_links_are_analysed_on_request_or_when_a_tenth_have_changed(analysed):
    search = analysed.unrestricted.search
    add_pages(analysed, "two", [page("b.pt/", "<a href=http://a.pt/1>ponte</a>")], index=True)
    assert found(search, "ponte") == ["b.pt/"]
    assert run(analysed, "index", "--links", "--json").rows[0]["links_analysed"]
    assert sorted(found(search, "ponte")) == ["a.pt/1", "b.pt/"]

    more = [page(f"c.pt/{n}", f"{n} <a href=http://a.pt/2>serra</a>") for n in range(7)]
    add_pages(analysed, "two", more)
    assert not run(analysed, "index", "--no-links", "--json").rows[0]["links_analysed"]
    assert len(found(search, "serra")) == 7
    assert index(analysed).links_analysed
    assert len(found(search, "serra")) == 8
    assert len({path.parent for path in analysed.root.glob("store/tables/link-*/**/*.*")}) == 1


def test_new_pages_do_not_wait_for_a_long_analysis(analysed, monkeypatch):
    monkeypatch.setattr("pipelines.indexing.run.LONG_ANALYSIS", 0)
    add_pages(analysed, "two", [page("b.pt/", "nova")])
    seen = []

    def progress(step, *_):
        if step.startswith("Link analysis"):
            seen.append(sorted(found(analysed.unrestricted.search, "nova")))
            if len(seen) == 1:
                add_pages(analysed, "two", [page("c.pt/", "nova também")])

    index(analysed, LinkAnalysisMode.NOW, progress)
    assert seen[:2] == [["b.pt/"], ["b.pt/", "c.pt/"]]
    with analysed.storage.catalog.read() as connection:
        assert schedule.changed_rows(connection) >= 1


def test_a_sweep_does_not_write_over_what_came_after_it_compared(archive, large):
    def pages(when):
        return [page(f"a.pt/{n}", f"velha {n}", when=when) for n in range(60)]

    def progress(step, *_):
        if step == "Updating search" and len(stored(archive)) == 1:
            add_pages(archive, "two", pages("202007"))

    add_pages(archive, "one", pages("202001"))
    index(archive, LinkAnalysisMode.NOW, progress)
    assert [len(version.captures) for version, _ in everything_indexed(archive)] == [2] * 60


def test_a_new_version_keeps_its_urls_rank_and_anchor_text_until_the_next_analysis(analysed):
    add_pages(analysed, "two", [page("a.pt/0", "renovada", when="202007")])
    assert not index(analysed).links_analysed
    old, new = (v for v, _ in everything_indexed(analysed) if v.urlkey == "pt,a)/0")
    assert old.pagerank == new.pagerank > 0
    assert found(analysed.unrestricted.search, "renovada farol") == ["a.pt/0"]


def test_a_rule_counts_for_as_much_of_the_graph_as_it_covers(analysed):
    analysed.rulebook.block("a.pt/7", reason="asked")
    assert not index(analysed).links_analysed
    analysed.rulebook.block("a.pt/1*", reason="asked")
    assert index(analysed).links_analysed


def test_a_removed_file_leaves_nothing_derived_from_it(analysed):
    (first,) = stored(analysed)
    twin = page("b.pt/", "velha 5 <a href=/0>farol</a>")
    add_pages(analysed, "two", [twin, page("a.pt/0", "outra")], index=True)
    remove(analysed, first)

    assert index(analysed).search_removed == 60

    search = analysed.unrestricted.search
    assert found(search, "velha") == found(search, "farol") == ["b.pt/"]
    assert not list(analysed.root.glob(f"store/tables/*/crawl_uid={first.crawl_uid}/*"))


def test_a_changed_weight_reaches_every_entry(analysed):
    with Archive.open(analysed.root, {"search.pagerank": 0.01}) as changed:
        assert index(changed).search_written == 1
        assert max(version.pagerank for version, _ in everything_indexed(changed)) == 0.01


def test_a_noindex_page_that_is_searched_has_its_anchor_text(make_archive):
    archive = make_archive({"crawl.robots": "ignore"})
    closed = page("a.pt/", "reservado", head='<meta name="robots" content="noindex">')
    add_pages(archive, "one", [closed, page("b.pt/", "<a href=//a.pt/>farol</a>")], index=True)
    assert found(archive.unrestricted.search, "reservado farol") == ["a.pt/"]


def test_a_page_whose_rendered_text_is_lost_stays_in_search(archive):
    add_pages(archive, "one", [page("a.pt/", "farol")])
    text = Page("urn:text:http://a.pt/", "serra", "20200615120005", mime="text/plain")
    add_pages(archive, "one", [text])
    archive.storage.stores.primary.delete(stored(archive)[1].key)
    for _ in range(2):
        assert index(archive, LinkAnalysisMode.NOW).search_written == 1
        assert found(archive.unrestricted.search, "farol") == ["a.pt/"]


def test_a_sweep_writes_a_version_once_though_its_captures_span_two_tasks(archive, large):
    large.setattr(update, "_KEYS_A_TASK", 2)
    pages = [Page(f"http://a.pt/{number}", f"<p>A ponte {number}.") for number in range(20)]
    for crawl in ("a", "b", "c"):
        add_pages(archive, crawl, pages)
    assert index(archive, LinkAnalysisMode.NOW).search_written == 20
