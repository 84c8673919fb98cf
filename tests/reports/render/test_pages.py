"""Reports as pages: in a browser, with hostile text in them, and published."""

import csv
import gettext
import re
from dataclasses import replace

import pytest
from openpyxl import load_workbook
from selectolax.lexbor import LexborHTMLParser

from archiver import Archive
from archiver.errors import NotArchived
from archiver.model.rules import UNRESTRICTED, AccessFilter, RuleCondition, Visitor
from archiver.translation import use_language
from archiver.translation.catalogs import named_language
from archiver.translation.language import ENGLISH
from reports.common.model import Unit
from reports.crawl.report import crawl_report, site_report
from reports.iso14873.report import iso14873_report
from reports.persistence.report import persistence_report
from reports.render import published
from reports.render.page import page
from reports.render.text import print_summary, save_tables
from reports.render.workbook import save_workbook
from tests.support.browsing import PHONE, accessibility_faults, attributes, overflows, texts
from tests.support.cli import run
from tests.support.reports import web_report_of
from tests.support.serving import Served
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
        iso14873_report(archive.tables, ["pt"], UNRESTRICTED, 2020),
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


def test_text_from_the_web_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(made, tmp_path):
    save_workbook(made[0][0], tmp_path / "web.xlsx")
    book = load_workbook(tmp_path / "web.xlsx")
    server, sites, share, *_others = book["Server software"][2]
    assert server.value.startswith("=1+1<img>") and server.data_type == "s"
    assert (sites.value, share.value, share.number_format) == (1, 0.5, "0.0%")
    assert "f" not in {cell.data_type for sheet in book for row in sheet for cell in row}


class Bracketed(gettext.NullTranslations):
    def gettext(self, message):
        return f"⟦{message}⟧"

    def ngettext(self, singular, plural, number):
        return f"⟦{plural}⟧"


def test_every_word_of_a_report_goes_through_the_catalog(made):
    for english, _html in made:
        report = english.in_language(replace(ENGLISH, translations=Bracketed()))
        said = [report.title, report.coverage, *report.notes, *report.sections, *report.headlines]
        for exhibit in report.exhibits:
            said += [exhibit.title, exhibit.finding, exhibit.definition, *exhibit.table.headings]
            if chart := exhibit.chart:
                said += [chart.x_label, chart.y_label, *(series.label for series in chart.series)]
        unmarked = {re.sub("⟦.*⟧", "", text).strip(" .;") for text in said}
        names = {NAME, "one", "Portugal, 2003", "Portugal, 2002–2005", "a", "b", "R²", ""}
        assert unmarked <= names


def test_portuguese_has_its_own_numbers_and_dates(archive, made):
    portuguese = named_language(archive.root, archive.settings, "pt")
    with use_language(portuguese):
        shown = [Unit.COUNT.show(12345), Unit.SHARE.show(0.125), Unit.BYTES.show(1500)]
        assert shown == ["12\xa0345", "12,5%", "1,5 kB"]
    report = made[1][0].in_language(portuguese)
    (crawls,) = (exhibit for exhibit in report.exhibits if exhibit.name == "crawls")
    assert crawls.finding == "A série vai de 1 de janeiro de 2020 a 1 de maio de 2020."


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
        published.publish(archive.storage.writable_stores(), report, {"en": html})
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


@pytest.mark.slow
def test_the_portal_shows_a_report_in_its_own_language_and_frame(archive, made):
    run(archive, "report", "iso14873", "--publish")
    crawl, html = made[2]
    published.publish(archive.storage.writable_stores(), crawl, {"en": html})
    with Served(archive) as served:
        assert "Todos os anos" in texts(served.get("/reports"), ".tile .label")
        shown = served.get("/reports/iso14873-all")
        assert texts(shown, ".brand, h1") == ["Arquivo da Web", "O arquivo em números"]
        assert "Proporção" in texts(shown, "#statuses svg text")
        assert len(texts(shown, "main")) == 1
        assert attributes(shown, ".trail a")[0].endswith("/reports")
        assert texts(served.get("/reports/iso14873-all", lang="en"), "h1") == [
            "The archive in figures"
        ]
        older = served.get(f"/reports/{crawl.name}")
        assert texts(older, ".note") == ["Este relatório foi publicado apenas em inglês."]
        assert texts(older, "[lang=en] h1") == ["What the crawl did"]
    run(archive, "report", "withdraw", "iso14873-all")
    assert not list(archive.storage.stores.primary.root.glob("reports/iso14873*"))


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
