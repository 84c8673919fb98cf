"""A collection's crawls: trials, the schedule, patches and exports."""

import json
import zipfile

import pytest

from archiver import Archive
from archiver.access import collection_downloads
from archiver.errors import NotArchived
from archiver.model.capture import Selection
from archiver.model.rules import Visitor
from archiver.storage import collections, nominations
from spiders.recrawl.plan import plan_refresh
from tests.support.cli import run
from tests.support.crawling import crawl, kept
from tests.support.curating import ARTICLE, PARTY, serve_election
from tests.support.web import response

PAGES = {PARTY, f"{PARTY}programa", ARTICLE}


@pytest.fixture
def election(archive, web):
    serve_election(web)
    run(
        archive, "collections", "add", "urnas", PARTY, ARTICLE, "--title=Eleições", "--subject=Voto"
    )
    return archive


def run_crawl(archive, *options):
    return run(archive, "crawl", "--collection=urnas", "--no-index", "--json", *options).rows[0]


def public(archive):
    urls = {capture.url for capture in archive.view(Visitor()).captures(Selection())}
    return {url for url in urls if not url.endswith("robots.txt")}


@pytest.mark.slow
def test_a_trial_is_hidden_from_its_first_request_until_it_is_kept(election, web):
    rules_seen, second = [], []

    def robots(_request):
        second.append(run(election, "crawl", "--collection=urnas", status=None).err)
        rules_seen.append(len(election.rulebook.rules()))
        return response("", 404)

    web.answer(f"{PARTY}robots.txt", robots)
    name = run_crawl(election, "--trial")["crawl"]
    assert rules_seen == [1] and "urnas" not in name
    assert "is running" in second[0]
    assert set(kept(election)) == PAGES and public(election) == set()
    with pytest.raises(NotArchived, match="no URL to refresh"):
        plan_refresh(election.storage, election.settings, None, print)
    assert "on trial" in run(election, "collections", "delete", "urnas", status=2).err

    election.rulebook.block("jornal.pt/*", crawl=name, reason="Captured with a login")
    run(election, "collections", "keep", name)
    assert public(election) == PAGES - {ARTICLE}
    assert "on trial" in run(election, "collections", "keep", name, status=1).err
    again = "crawl", "--collection=urnas", "--trial", "--crawl", name
    assert "not a trial" in run(election, *again, status=2).err


@pytest.mark.slow
def test_a_refresh_fetches_the_new_pages_that_only_a_trial_has(election, web):
    crawl(election, PARTY, scope="site", name="first")
    web.page(PARTY, '<title>Partido do Vale</title>Os nomes. <a href="/lista">Lista</a>')
    web.page(f"{PARTY}lista", "<title>Lista</title>Os candidatos do vale.")
    run_crawl(election, "--trial")
    run(election, "refresh", "--policy=uniform", "--no-index")
    assert f"{PARTY}lista" in public(election)


def test_the_export_has_its_crawls_and_description_and_is_withdrawn_by_a_rule(election, tmp_path):
    run_crawl(election)
    crawl(election, "http://jornal.pt/bola", scope="page", name="other")
    run(election, "collections", "export", "urnas")
    collection = collections.named(election.storage, "urnas")

    def download():
        return collection_downloads.find(election.storage, collection, election.rulebook)

    def pages(path):
        with zipfile.ZipFile(path) as wacz:
            about = json.loads(wacz.read("datapackage.json"))
            assert (about["title"], about["keywords"]) == ("Eleições", ["Voto"])
            return {json.loads(n)["url"] for n in wacz.read("pages/pages.jsonl").splitlines()[1:]}

    assert pages(download().path) == PAGES
    election.rulebook.block(crawl="other", reason="Another crawl")
    assert download()
    election.rulebook.block(ARTICLE, reason="Court order")
    assert download() is None
    run(election, "export", "--collection=urnas", "-o", tmp_path / "e.wacz")
    assert pages(tmp_path / "e.wacz") == PAGES - {ARTICLE}


@pytest.mark.slow
def test_a_discarded_trial_is_gone_bars_no_later_crawl_and_leaves_its_exclusions(election):
    first = run_crawl(election, "--trial")["crawl"]
    run(election, "collections", "discard", first)
    second = run_crawl(election, "--trial")["crawl"]
    assert set(kept(election)) == PAGES
    run(election, "exclude", f"{PARTY}programa", "--crawl", second)
    run(election, "collections", "discard", second)
    assert list(election.captures()) == []

    name = run_crawl(election)["crawl"]
    assert public(election) == {PARTY, ARTICLE}
    (shown,) = run(election, "collections", "show", "urnas", "--json").rows
    assert [each["name"] for each in shown["crawls"]] == [name]
    assert "on trial" in run(election, "collections", "discard", name, status=1).err
    assert public(election) == {PARTY, ARTICLE}


@pytest.mark.slow
def test_a_patch_keeps_each_seed_to_its_own_scope(make_archive, web):
    archive = make_archive({"crawl.retries": 0})
    for url in (PARTY, ARTICLE):
        web.page(url, status=500)
    run(archive, "collections", "add", "urnas", PARTY, ARTICLE)
    name = run_crawl(archive)["crawl"]
    serve_election(web)
    run(archive, "patch", "--crawl", name)
    assert {c.url for c in archive.captures() if c.status == 200} == PAGES
    assert {hit.url for hit in archive.search("voto collection:urnas")} == PAGES


@pytest.mark.slow
def test_run_due_crawls_it_once_and_all_of_it_survives_a_rebuild(election):
    trial = run_crawl(election, "--trial")["crawl"]
    run(election, "collections", "edit", "urnas", "--every=daily")
    run(election, "collections", "publish", "urnas")
    nominations.add(election.storage, "novo.pt")
    (job,) = run(election, "run-due", "--json").rows
    assert (job["job"], job["exit_status"], job["contents"]) == ("collection:urnas", 0, 3)
    assert "urnas" not in job["crawl"]
    assert run(election, "run-due", "--json").rows == []

    before = run(election, "collections", "show", "urnas", "--json").rows
    assert {c["name"]: c["trial"] for c in before[0]["crawls"]} == {
        trial: True,
        job["crawl"]: False,
    }
    election.close()
    for path in election.root.glob("catalog.sqlite*"):
        path.unlink()
    run(election, "rebuild")
    with Archive.open(election.root) as rebuilt:
        assert run(rebuilt, "collections", "show", "urnas", "--json").rows == before
        assert len(run(rebuilt, "nominations", "--json").rows) == 1
        hits = rebuilt.view(Visitor()).search.search("voto collection:urnas").hits
        assert {(hit.url, hit.crawl) for hit in hits} == {(url, job["crawl"]) for url in PAGES}
