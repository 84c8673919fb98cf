import base64
import hashlib
import io
from datetime import UTC, datetime, timedelta

import pytest
from warcio.archiveiterator import ArchiveIterator
from werkzeug.test import Client

from archiver.model.dates import to_timestamp
from replay.commands.serve import create_public_app
from tests.replay.portal.conftest import NASTY, NEWS
from tests.support.browsing import attributes, texts
from tests.support.warcs import Page, add_pages


def test_the_calendar_marks_the_days_on_which_the_content_changed(ask):
    page = ask("/history", url=NEWS, year=2010)
    assert attributes(page, ".calendar a", "aria-label") == [
        "5 March 2010: 1 capture, new content",
        "20 July 2010: 2 captures, unchanged",
        "2 November 2010: 1 capture, new content",
    ]
    assert texts(page, ".figures dd") == ["5", "3", "5 March 2010", "1 June 2012"]
    # 5 March 2010 was a Friday, and British weeks begin on Monday.
    assert texts(page, ".calendar table:nth-child(3) tbody tr:first-child td:nth-child(5) a") == [
        "5"
    ]


def test_a_day_with_several_captures_lists_them(ask):
    page = ask("/history", url=NEWS, year=2010, day=20100720)
    assert texts(page, "#day a") == ["09:00:00 UTC", "18:00:00 UTC"]


def test_a_history_outside_its_dates_offers_the_nearest_capture(ask):
    assert texts(ask("/history", url=NEWS, to=2005), ".note a") == ["5 March 2010, 09:00:00 UTC"]


@pytest.mark.parametrize("path", ["/history?url=", "/capture?url=", "/web/2011/"])
def test_a_url_that_is_not_archived_gets_other_pages_and_other_archives(ask, path):
    page = ask(f"{path}http://jornal.pt/nada", follow=True)
    assert page.status == 404
    assert texts(page, ".lines a") == [NEWS, f"{NEWS}ponte", "Outro"]
    (elsewhere,) = attributes(page, "a[href^='https://outro.example/w/2']")
    assert elsewhere.endswith("/http://jornal.pt/nada")


def test_a_comparison_shows_the_words_that_changed_and_folds_the_rest(ask):
    page = ask("/compare", url=NEWS, a="20101102090000", b="2010-03")
    assert texts(page, "del") == ["Removed: fechar"]
    assert texts(page, "ins") == ["Added: reabrir", "Added: Chegou o comboio."]
    assert texts(page, ".summary span") == ["1 word removed", "4 words added"]
    assert "unchanged paragraphs" in texts(page, ".difference summary")[0]


def test_with_no_dates_the_latest_version_is_compared_with_the_one_before(ask):
    chosen = attributes(ask("/compare", url=NEWS), "option[selected]", "value")
    assert chosen == ["20101102090000", "20120601090000"]


def test_two_captures_of_one_version_are_said_to_be_the_same(ask):
    page = ask("/compare", url=NEWS, a="2010-03", b="2010-07-21")
    assert texts(page, ".note") == ["The two captures have exactly the same content."]


def test_a_capture_has_its_text_headers_digests_links_and_citation(ask, portal):
    page = ask("/capture", url=NEWS, timestamp="2010-11")
    body = portal.archive.get(NEWS, "20101102090000")
    assert "Chegou o comboio." in texts(page, "#text p")
    assert "X-Edition: outono" in texts(page, "#headers pre")[0]
    assert "WARC-Date: 2010-11-02T09:00:00Z" in texts(page, "#record pre")[0]
    assert texts(page, "#facts code") == [
        base64.b32encode(hashlib.sha1(body).digest()).decode(),
        hashlib.sha256(body).hexdigest(),
    ]
    assert texts(page, "#linking a") == [NASTY]
    (lasting,) = attributes(page, "#lasting", "value")
    assert lasting == f"{portal.replay}/web/20101102090000/{NEWS}"
    assert texts(page, ".citation")[0].startswith(
        f"“Jornal da Vila”. jornal.pt, as captured on 2 November 2010. Web Archive. {lasting} "
    )
    assert "Chegou o comboio." in ask(attributes(page, "#text a")[0]).text


def test_the_record_downloads_as_a_warc_that_warcio_reads(ask, portal):
    download = ask("/capture/record", url=NEWS, timestamp="20120601090000")
    assert download.headers.get_filename().endswith(".warc.gz")
    records = ArchiveIterator(io.BytesIO(download.body), check_digests="raise")
    assert [record.content_stream().read() for record in records] == [portal.archive.get(NEWS)]


def test_a_revisit_does_not_give_away_its_blocked_original(ask, portal):
    copy, original = "http://espelho.pt/copia", f"{NEWS}ponte"
    assert original in texts(ask("/capture", url=copy), "#record")[0]
    rule = portal.archive.rulebook.block(original, reason="a test")
    try:
        page = ask("/capture", url=copy)
        assert "A ponte tem três arcos." in texts(page, "#text p")
        assert original not in page.text
        assert ask("/capture/record", url=copy).status == 451
        for path in ("/history", "/compare", "/capture"):
            assert ask(path, url=original).status == 451
    finally:
        portal.archive.rulebook.lift(rule.id)


def test_archived_titles_addresses_and_headers_stay_text(ask, portal):
    (url,) = {capture.url for capture in portal.archive.captures("mau.pt", match="host")}
    pages = [
        ask("/search", q="armadilha"),
        ask("/site", host="mau.pt"),
        ask("/history", url=url),
        ask("/capture", url=url),
        ask("/search", q=NASTY, site=NASTY, language=NASTY, type=NASTY),
        ask("/search", q="a", to=NASTY),
        ask("/trends", q=NASTY),
        ask("/history", url=NASTY),
    ]
    for page in pages:
        assert NASTY in texts(page, "main")[0], page.url
        assert not texts(page, "script:not([src]), img, [onerror]"), page.url
    assert r"100\% \textbraceleft{}x" in texts(pages[3], "#citation pre")[0]


@pytest.mark.parametrize("path", ["/history", "/compare", "/capture", "/capture/record"])
def test_a_wrong_address_or_date_is_the_visitors_mistake(ask, path):
    assert ask(path, url="mailto:a@b.pt").status == 400
    assert ask(path, url=NEWS, a="x", to="x", timestamp="x").status == 400


def test_all_of_a_history_longer_than_the_limit_can_be_reached(archive, monkeypatch):
    monkeypatch.setattr("replay.portal.timeline.MAX_CAPTURES", 200)
    start = datetime(2009, 12, 1, tzinfo=UTC)
    times = [to_timestamp(start + timedelta(days=3 * n)) for n in range(220)]
    add_pages(archive, "often", [Page(NEWS, f"<p>Edição {time}", time) for time in times])
    client = Client(create_public_app(archive, 80, 81))

    def history(**query):
        return client.get("/history", query_string={"url": NEWS, **query}, follow_redirects=True)

    assert texts(history(lang="en"), ".note a") == ["Show earlier ones"]
    assert texts(history(year=2009), ".figures dd")[0] == "11"
    assert "20101229000000" in attributes(history(year=2010), "[name=a]", "value")
