"""Access rules: making and lifting them, and what each hides from the view."""

import hashlib
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from archiver.access.view import CaptureView
from archiver.errors import Blocked, NotArchived, UsageError
from archiver.model.capture import Selection
from archiver.model.dates import to_timestamp
from archiver.model.rules import AccessFilter, AccessRule, Visitor
from archiver.ops.takedown import block_content, effect
from archiver.urls import Match, surt_key
from tests.support.cli import run
from tests.support.warcs import Page, add_pages

PHOTO = Page("http://a.pt/news/photo", "the photograph", "20100101000000")
PAGES = [
    Page("http://a.pt/", "home of 2010", "20100101000000"),
    Page("http://a.pt/", "home of 2015", "20150101000000"),
    Page("http://a.pt/", "home of today", to_timestamp(datetime.now(UTC) - timedelta(days=5))),
    PHOTO,
    Page("http://a.pt/newsletter", "letter"),
    Page("http://a.pt:8080/", "another port"),
    Page("http://sub.a.pt/", "below"),
    Page("http://ab.pt/mirror", timestamp="20110101000000", revisit_of=PHOTO),
]


@pytest.fixture
def archive(make_archive, catalog_url):
    archive = make_archive({"catalog.url": catalog_url})
    add_pages(archive, "pages", PAGES)
    return archive


def body(view, url, at=None):
    with view.open(view.find(url, at)) as response:
        return b"".join(response.body()).decode()


def test_each_kind_of_rule_hides_just_what_it_names(archive):
    every = {(page.url, page.timestamp): number for number, page in enumerate(PAGES)}
    for conditions, hidden in [
        ({"url": "a.pt"}, [0, 1, 2]),
        ({"url": "a.pt/news/", "match": "prefix"}, [3]),
        ({"url": "a.pt/news*"}, [3, 4]),
        ({"url": "www.a.pt/any", "match": "host"}, [0, 1, 2, 3, 4, 5]),
        ({"url": "*.a.pt"}, [0, 1, 2, 3, 4, 5, 6]),
        ({"url": ".pt", "match": "domain", "since": "2011", "until": "2015"}, [1, 7]),
        ({"sha256": hashlib.sha256(PHOTO.payload).hexdigest().upper()}, [3, 7]),
        ({"embargo_days": 6}, [2]),
        ({"embargo_days": 4}, []),
        ({"url": "sub.a.pt", "networks": ["192.0.2.9/24"]}, [6]),
    ]:
        rule = archive.rulebook.block(**conditions, reason="a test")
        view = archive.view(Visitor("198.51.100.1"))
        shown = {every[c.url, c.timestamp] for c in view.captures(Selection())}
        assert sorted(set(every.values()) - shown) == hidden, conditions
        assert view.count(Selection()) == len(shown)
        refused = [c for c in archive.captures() if not view.access_filter.admits(c)]
        assert sorted(every[c.url, c.timestamp] for c in refused) == hidden
        archive.rulebook.lift(rule.id)


def test_a_hidden_date_gives_the_nearest_visible_capture_unless_it_is_exact(archive):
    archive.rulebook.block("a.pt", since="2015", until="2015", reason="a test")
    view = archive.view(Visitor())
    assert body(view, "a.pt", "2014") == "home of 2010"
    assert view.neighbours(view.find("a.pt", "2010"))[1].timestamp == PAGES[2].timestamp
    with pytest.raises(Blocked):
        view.find("a.pt", "20150101000000")


def test_blocking_a_url_leaves_its_duplicates_visible_and_lists_them(archive):
    rule = archive.rulebook.block(PHOTO.url, reason="a test")
    assert effect(archive.unrestricted, archive.view(Visitor()), rule).same_content == (
        "http://ab.pt/mirror",
    )
    assert body(archive.view(Visitor()), "ab.pt/mirror") == PHOTO.body
    block_content(archive.unrestricted, archive.rulebook, PHOTO.url, reason="a test")
    with pytest.raises(Blocked):
        body(archive.view(Visitor()), "ab.pt/mirror")
    assert len(archive.rulebook.lift(PHOTO.url)) == 2
    assert body(archive.view(Visitor()), PHOTO.url) == PHOTO.body


def test_thousands_of_rules_still_make_a_query(archive):
    facts = {"reason": "", "author": "", "created": ""}
    many = [AccessRule(id=str(n), url=f"http://a.pt/{n}", **facts) for n in range(3000)]
    view = CaptureView(
        archive.storage,
        AccessFilter.of([*many, AccessRule(id="", url=PHOTO.url, **facts)], Visitor()),
    )
    assert view.count(Selection.typed("*.pt")) == len(PAGES) - 1


HOSTS = st.sampled_from(["a.pt", "www.a.pt", "b.a.pt", "ab.pt", "a.pt:81"])
URLS = st.builds("http://{}/{}".format, HOSTS, st.text("ab/?", max_size=3))


@given(st.lists(st.tuples(URLS, st.sampled_from(Match)), max_size=4), URLS)
def test_the_filters_index_agrees_with_trying_every_condition(targets, url):
    rules = [
        AccessRule(id="", reason="", author="", created="", url=u, match=m) for u, m in targets
    ]
    access_filter, capture = (
        AccessFilter.of(rules, Visitor()),
        (surt_key(url), "20200101000000", None),
    )
    assert access_filter.hides(*capture) == any(
        condition.hides(*capture) for condition in access_filter.conditions
    )


class TestOnOneCatalog:
    @pytest.fixture
    def catalog_url(self):
        return "sqlite:///catalog.sqlite"

    def test_lifting_a_url_leaves_the_rule_on_its_site(self, archive):
        site = archive.rulebook.block("a.pt/", match="host", reason="the site")
        home = archive.rulebook.block("a.pt", reason="the page")
        assert archive.rulebook.block("http://a.pt/", reason="the page") == home
        assert [rule.id for rule in archive.rulebook.lift("https://www.a.pt")] == [home.id]
        with pytest.raises(NotArchived, match="a wider one may hide it"):
            archive.rulebook.lift("a.pt/newsletter")
        assert [rule.id for rule in archive.rulebook.lift("a.pt/x", match="host")] == [site.id]

    def test_an_invalid_rule_is_refused_with_its_cause(self, archive):
        for conditions, cause in [
            ({}, "Say what to hide"),
            ({"since": "2010"}, "Say what to hide"),
            ({"url": " ", "embargo_days": 1}, "not a web address"),
            ({"url": "", "embargo_days": 1}, "not a web address"),
            ({"url": "a.pt", "reason": " "}, "needs its reason"),
            ({"url": "a.pt", "since": "2020", "until": "2010"}, "Swap the dates"),
            ({"sha256": "abc"}, "not a SHA-256"),
            ({"embargo_days": 0}, "An embargo lasts"),
            ({"networks": ["library"]}, "not a network"),
        ]:
            with pytest.raises(UsageError, match=cause):
                archive.rulebook.block(**{"reason": "a test"} | conditions)
        assert archive.rulebook.rules() == []

    def test_the_commands_keep_a_rules_reason_author_and_time(self, archive):
        began = to_timestamp(datetime.now(UTC))
        said = run(archive, "block", PHOTO.url, "--reason", "Case 7\x1b[2J", "--author", "Legal")
        assert "1 capture" in said.err and "http://ab.pt/mirror" in said.err
        assert "Case 7 [2J" in run(archive, "rules", PHOTO.url).out
        run(archive, "unblock", PHOTO.url, "--reason", "Appeal")
        (rule,) = run(archive, "rules", "--all", "--json").rows
        assert (rule["author"], rule["lifted_reason"]) == ("Legal", "Appeal")
        assert began <= rule["created"] <= rule["lifted"]
        assert "No active rule" in run(archive, "unblock", PHOTO.url, status=1).err
