"""Reports as pages: in a browser, with hostile text in them, and published."""

import csv

import pytest
from selectolax.lexbor import LexborHTMLParser

from archiver import Archive
from archiver.errors import NotArchived
from archiver.model.rules import UNRESTRICTED, AccessFilter, RuleCondition, Visitor
from reports.common.model import Unit
from reports.crawl.report import crawl_report, site_report
from reports.persistence.report import persistence_report
from reports.render import published
from reports.render.page import page
from reports.render.text import print_summary, save_tables
from tests.support.browsing import PHONE, accessibility_faults, overflows
from tests.support.cli import run
from tests.support.reports import web_report_of
from tests.support.warcs import Page, add_pages

NAME = "<b>$\\frac{a$ {0} 日本"
SERVER = '=1+1<img>"\x1b[2J$\\x$'


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("pages") / "a", "pt", "t@example.org") as made:
        for number, name in enumerate(("one", "two", NAME)):
            day, headers = f"20200{1 + number * number}01000000", {"Server": SERVER}
            pages = [
                Page("http://open.pt/", '<a href="http://www.secret.pt/">', day, headers=headers),
                Page("http://www.secret.pt/", f"Day {number}", day),
                Page(f"http://open.pt/{number}", "x", day, mime='"]<i>/y'),
            ]
            add_pages(made, name, pages, index=number == 2)
        yield made


@pytest.fixture(scope="module")
def made(archive):
    crawl = archive.storage.crawl(NAME)
    reports = [
        web_report_of(archive, crawl, against=archive.storage.crawl("one")),
        persistence_report(archive.tables),
        crawl_report(archive.tables, crawl),
        site_report(archive.tables, "open.pt"),
    ]
    return [(report, page(report, "#17457a", is_public=False)) for report in reports]


def test_every_chart_has_a_finding_a_definition_and_its_numbers(made):
    for _, html in made:
        drawn = [node for node in LexborHTMLParser(html).css("article") if node.css("svg")]
        assert len(drawn) >= 4
        for article in drawn:
            assert article.css_first(".finding").text().endswith(".")
            assert article.css_first(".definition").text() and article.css("tbody tr")


def test_text_from_the_web_stays_text_in_the_page_and_its_charts(made):
    for _, html in made:
        tree = LexborHTMLParser(html)
        assert tree.css("script, img, b, i, link[href^=http]") == []
        assert "\x1b" not in html
    labels = [node.text() for node in LexborHTMLParser(made[0][1]).css("#servers svg text")]
    assert {NAME, SERVER.replace("\x1b", " ")} <= set(labels)


def test_text_from_the_web_stays_text_in_tables_and_terminals(made, tmp_path, capsys):
    report = made[0][0]
    save_tables(report, tmp_path)
    with (tmp_path / "web-servers.csv").open(encoding="utf-8-sig", newline="") as file:
        assert any(row[0].startswith("'=1+1") for row in csv.reader(file))
    print_summary(report)
    out = capsys.readouterr().out
    assert "Sites on =1+1" in out and "\x1b" not in out


@pytest.mark.slow
def test_a_page_needs_no_other_file_fits_a_phone_and_is_accessible(made, browser, tmp_path):
    tab, asked = browser.new_page(viewport=PHONE), []
    tab.on("request", lambda request: asked.append(request.url))
    for report, html in made[:3]:
        path = tmp_path / f"{report.kind}.html"
        path.write_text(html, encoding="utf-8")
        tab.goto(path.as_uri())
        assert asked.pop() == path.as_uri() and not asked
        assert not overflows(tab)
        assert accessibility_faults(tab) == []


def test_a_published_page_withholds_a_site_from_the_moment_it_is_blocked(archive, made):
    for report, html in made[:3]:
        published.publish(archive.storage.writable_stores(), report, html)
    entries = published.published(archive.storage.stores)
    assert sorted(entry.kind for entry in entries) == ["crawl", "persistence", "web"]

    def shown(access_filter):
        return b"".join(
            published.read_published(archive.storage.stores, e.name, access_filter) for e in entries
        )

    assert b"secret.pt" in shown(archive.view(Visitor()).access_filter)
    archive.rulebook.block("secret.pt", match="domain", reason="Court order")
    now = shown(archive.view(Visitor()).access_filter)
    assert b"secret" not in now and b"open.pt" in now and b"(withheld)" in now
    assert b"open.pt" not in shown(AccessFilter((RuleCondition(since="20200401000000"),)))
    assert b"open.pt" in shown(AccessFilter((RuleCondition(since="20210101000000"),)))


@pytest.mark.slow
def test_a_report_is_published_written_and_withdrawn_by_command(archive, tmp_path):
    path = tmp_path / "crawl.html"
    done = run(archive, "report", "crawl", "--crawl", "one", "--publish", "-o", path)
    (name,) = [
        entry.name for entry in published.published(archive.storage.stores) if entry.crawl == "one"
    ]
    assert (done.out, f"Published as {name}" in done.err) == ("", True)
    assert published.read_published(archive.storage.stores, name, UNRESTRICTED) == path.read_bytes()
    run(archive, "report", "withdraw", name)
    for wrong in (name, "../format"):
        with pytest.raises(NotArchived):
            published.read_published(archive.storage.stores, wrong, UNRESTRICTED)


def test_a_page_that_could_not_be_written_is_refused_before_the_work(archive, tmp_path):
    done = run(archive, "report", "web", "-o", tmp_path / "no" / "web.html", status=2)
    assert "there is no folder" in done.err


@pytest.mark.parametrize(
    ("unit", "value", "shown"),
    [
        *((Unit.SHARE, 0.0001, "<0.1%"), (Unit.SHARE, 0.9999, ">99.9%"), (Unit.SHARE, 1, "100%")),
        *((Unit.NUMBER, 0.23456, "0.235"), (Unit.NUMBER, 70.0, "70"), (Unit.NUMBER, 99.99, "100")),
        *((Unit.NUMBER, -1234.5, "-1,234"), (Unit.DAYS, 1, "1 day"), (Unit.COUNT, None, "–")),
    ],
)
def test_rounding_never_shows_a_small_share_as_zero(unit, value, shown):
    assert unit.show(value) == shown
