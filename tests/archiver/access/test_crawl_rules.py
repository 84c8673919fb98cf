"""Rules that name a crawl: a trial, and what was captured with a login."""

import json
from dataclasses import replace

import pytest

from archiver import Archive, Visitor
from archiver.access import rulebook
from archiver.errors import ArchiverError, Blocked, NotArchived, Unavailable
from archiver.model.capture import Selection
from archiver.ops import trials
from pipelines.ingest.edit_crawl import relabel
from tests.support.cli import run
from tests.support.searching import found, page
from tests.support.warcs import add_pages

FREE = page("jornal.pt/artigo", "Assine para ler", when="2019")
PAID = page("jornal.pt/artigo", 'Texto exclusivo <a href="http://b.pt/">zimbrório</a>', when="2021")
OTHER = page("b.pt/", "Outro sítio", when="2021")


@pytest.fixture
def paper(archive):
    add_pages(archive, "domain", [FREE])
    archive.rulebook.block("*.jornal.pt", crawl="daily", reason="Captured with a login")
    add_pages(archive, "daily", [PAID, OTHER])
    return archive


def public(archive):
    return [(c.url, c.timestamp[:4]) for c in archive.view(Visitor()).captures(Selection())]


def test_a_login_hides_its_own_captures_and_leaves_the_earlier_ones_public(paper):
    view = paper.view(Visitor())
    assert public(paper) == [(OTHER.url, "2021"), (FREE.url, "2019")]
    assert view.nearest(PAID.url, PAID.timestamp).timestamp == FREE.timestamp
    with pytest.raises(NotArchived):
        view.open(paper.unrestricted.nearest(PAID.url))


@pytest.mark.slow
def test_it_holds_after_a_rebuild_from_the_store_alone(paper):
    paper.close()
    for file in paper.root.glob("catalog*"):
        file.unlink()
    run(paper, "rebuild")
    with Archive.open(paper.root) as rebuilt:
        assert public(rebuilt) == [(OTHER.url, "2021"), (FREE.url, "2019")]
        search = rebuilt.view(Visitor()).search
        assert found(search, "exclusivo OR zimbrório") == []
        assert found(search, "assine") == ["jornal.pt/artigo"]


def test_keeping_a_trial_or_lifting_a_takedown_leaves_a_login_hidden(paper):
    paper.rulebook.block(crawl="daily", reason="A trial")
    paper.rulebook.block("*.jornal.pt", reason="A court's order")
    view = paper.view(Visitor())
    assert (public(paper), [crawl.name for crawl in view.crawls()]) == ([], ["domain"])
    with pytest.raises(NotArchived):
        view.nearest(OTHER.url, OTHER.timestamp)
    with pytest.raises(Blocked):
        view.nearest(FREE.url)

    paper.rulebook.lift(crawl="daily")
    paper.rulebook.lift("*.jornal.pt")
    assert public(paper) == [(OTHER.url, "2021"), (FREE.url, "2019")]
    paper.rulebook.lift("*.jornal.pt", crawl="daily")
    assert len(public(paper)) == 3


def test_a_patch_is_hidden_with_its_crawl_and_neither_can_be_renamed(paper):
    before, daily = public(paper), paper.storage.crawl("daily")
    patch = replace(daily, uid="patch-1", name="patch", settings={"patch_of": daily.uid})
    paper.storage.save_crawl(patch)
    add_pages(paper, "patch", [page("jornal.pt/outro", "Mais texto exclusivo", when="2022")])
    assert public(paper) == before
    for name in ("daily", "patch"):
        with pytest.raises(ArchiverError, match="access rule"):
            relabel(paper.storage, name, name="renamed")


def test_only_a_rule_of_a_new_kind_has_fields_that_an_earlier_release_fails_on(paper):
    released = {"id", "reason", "author", "created", "url", "match", "sha256", "found_at", "since"}
    released |= {"until", "embargo_days", "networks", "lifted", "lifted_by", "lifted_reason"}
    paper.rulebook.block("b.pt", reason="A court's order")
    stored = [json.loads(rulebook.encode(rule)) for rule in paper.rulebook.rules()]
    assert sorted((rule.keys() - released for rule in stored), key=len) == [set(), {"crawl"}]
    with pytest.raises(Unavailable, match=r"'country'.*Upgrade"):
        rulebook.decode(json.dumps(stored[0] | {"country": "es"}))


def test_a_rule_on_a_crawl_raises_the_format_and_cannot_pass_for_a_trial(archive):
    archive.rulebook.block(crawl="2026", reason="Asked")
    assert json.loads(archive.storage.stores.get("format.json")) == {"format": 2}
    refused = run(archive, "block", "--crawl=2026", f"--reason={trials.REASON} ", status=2)
    assert "trial" in refused.err and not trials.on_trial(archive.rulebook)
