"""Histories, TimeMaps and searches that take in other archives."""

import hashlib
import json
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from archiver.settings import Settings
from replay.federation.client import FederationClient
from tests.support.browsing import PHONE, accessibility_faults, attributes, overflows, tab, texts
from tests.support.cli import run
from tests.support.serving import get
from tests.support.tools import wait_until
from tests.support.warcs import add_pages

pytestmark = pytest.mark.slow

NEWS, THIRD = "http://jornal.pt/", "Terceiro é"
AGGREGATE = "/aggregate/timemap/link/"
MEMENTO = '<http://t.example/{}>; rel="memento"; datetime="Tue, 05 Mar 2019 12:00:00 GMT",\n'


def years(answer):
    """Each memento of a TimeMap: its year, and the other archive that holds it."""
    return re.findall(
        r'memento"; datetime="\w+, \d+ \w+ (\d+)[^"]*"(?:; archive="(.*?)")?', answer.text
    )


def problems(answer):
    return attributes(answer, "[data-problem]", "data-problem")


def found(ask):
    return texts(ask("/search", q="ponte", archive="Vizinho"), ".hit .address")


@contextmanager
def blocked(archive, *target, **rule):
    rule = archive.rulebook.block(*target, **rule, reason="a test")
    try:
        yield
    finally:
        archive.rulebook.lift(rule.id)


def test_a_history_shows_what_the_chosen_archives_hold(archives, ask, scripted):
    answer = ask("/history", url=NEWS, archive=["Vizinho", "pywb"])
    assert texts(answer, ".held h3") == ["Vizinho", "pywb"]
    assert texts(answer, ".held strong") == ["2 captures", "1 capture"]
    links = attributes(answer, ".held .chip")
    assert [re.search(r"/(\d{4})\d{10}", link)[1] for link in links] == ["2015", "2005", "2001"]
    assert [get(link).status for link in links] == [200] * 3
    assert scripted.requests == []
    narrowed = ask("/history", url=NEWS, archive="Vizinho", to="2010")
    assert texts(narrowed, ".held strong") == ["1 capture"]


def test_not_archived_shows_them_beside_the_plain_links(ask):
    answer = ask("/history", url="antigo.pt/a?b=1&c=%20", archive=["Vizinho", "pywb"])
    assert (answer.status, problems(answer)) == (404, [])
    assert texts(answer, ".held > p.soft, .held strong") == [
        "There are no captures to show.",
        "1 capture",
    ]
    assert "https://outro.example/" in answer.text


def test_none_is_asked_unless_it_is_named_and_chosen(ask, scripted):
    pages = [
        ask("/history", url=NEWS),
        ask("/history", url="nada.pt"),
        ask("/history", url=NEWS, archive=scripted.origin),
        ask("/search", q="ponte"),
        ask("/web/2020/http://nada.pt/", archive=THIRD),
    ]
    assert all(THIRD in attributes(page, "[name=archive]", "value") for page in pages)
    ask("/textsearch", q="ponte", archive=THIRD)
    assert not texts(ask("/search", q="ponte", crawl="own", archive=THIRD), ".archives")
    assert scripted.requests == []


def test_nothing_of_the_visitor_is_passed_on(archives, scripted):
    scripted.reply = lambda handler: handler.send(status=404, Set_Cookie="seen=1")
    personal = ("Cookie", "Authorization", "User-Agent", "Referer", "Accept-Language")
    headers = dict.fromkeys(personal, "visitor") | {"X-Forwarded-For": "192.0.2.7"}
    archives.ours.get("/history", headers, url="http://visitor:visitor@jornal.pt/", archive=THIRD)
    archives.ours.get("/search", headers, q="ponte", archive=THIRD, to="2012")
    archives.ours.get(AGGREGATE + NEWS, headers)
    assert len(scripted.requests) == 3
    for path, sent in scripted.requests:
        assert set(sent) == {"Host", "User-Agent", "Via", "Accept", "Accept-Encoding"}
        assert "visitor" not in f"{path} {sent}"


def test_the_aggregate_merges_by_date_and_archivers_that_name_each_other_do_not_loop(
    archives, ask, scripted
):
    answer = ask(AGGREGATE + NEWS)
    assert answer.headers["Content-Type"] == "application/link-format"
    assert "Archiver-Incomplete" not in answer.headers
    assert years(answer) == [
        ("2001", "pywb"),
        ("2005", "Vizinho"),
        ("2010", ""),
        ("2015", "Vizinho"),
    ]
    assert re.findall(r'rel="(.*?)"', answer.text) == [
        *("original", "self", "first memento", "memento", "memento", "last memento")
    ]
    assert years(archives.theirs.get(AGGREGATE + NEWS)) == [
        *(("2005", ""), ("2010", "Nosso"), ("2015", ""))
    ]
    assert len(scripted.requests) == 1
    assert years(ask(AGGREGATE + "http://antigo.pt/a?b=1&c=%20")) == [("2002", "pywb")]
    assert ask(AGGREGATE + "http://nada.pt/").status == 404


def test_a_loop_through_an_aggregator_that_drops_our_header_ends(archives, ask, scripted):
    scripted.reply = lambda handler: handler.send(get(archives.ours.portal + handler.path).body)
    assert ("2010", "") in years(ask(AGGREGATE + NEWS))
    assert len(scripted.requests) == 1


def test_a_stalled_archive_is_named_and_the_others_are_shown(archives, ask):
    archives.pywb.send_signal(signal.SIGSTOP)
    try:
        with ThreadPoolExecutor() as pool:
            timemap = pool.submit(ask, AGGREGATE + NEWS)
            history = ask("/history", url=NEWS, archive=["Vizinho", "pywb"])
            timemap = timemap.result()
    finally:
        archives.pywb.send_signal(signal.SIGCONT)
    assert texts(history, "[data-problem]") == ["pywb did not answer in time."]
    assert texts(history, ".held strong") == ["2 captures"]
    assert timemap.headers["Archiver-Incomplete"] == "pywb=timeout"
    assert [year for year, _ in years(timemap)] == ["2005", "2010", "2015"]


def test_only_a_quarter_of_the_threads_wait_for_other_archives(ask, scripted):
    release = threading.Event()
    scripted.reply = lambda handler: release.wait() and handler.send(status=404)
    with ThreadPoolExecutor() as pool:
        try:
            for number in range(2):
                pool.submit(ask, "/history", url=f"nada.pt/{number}", archive=THIRD)
            wait_until(lambda: len(scripted.requests) == 2)
            assert problems(ask("/history", url=NEWS, archive=THIRD)) == ["busy"]
        finally:
            release.set()
    assert problems(ask("/history", url=NEWS, archive=THIRD)) == []


def endless(handler):
    handler.send()
    for number in range(10**9):
        handler.wfile.write("".join(MEMENTO.format(f"{number}/{n}") for n in range(99)).encode())


def dripping(handler):
    handler.send()
    while True:
        handler.wfile.write(b" ")
        time.sleep(0.2)


BAD_ANSWERS = {
    "endless": (endless, "partial", "too-long"),
    "dripping": (dripping, "timeout", None),
    "a page": (lambda h: h.send("<html><p>Sign in</p>"), "invalid", "invalid"),
    "deep JSON": (lambda h: h.send("[" * 500_000), "invalid", "invalid"),
    "not HTTP": (lambda h: h.wfile.write(b"\0\1\r\n\r\n"), "invalid", "invalid"),
    "cut short": (lambda h: h.send(MEMENTO, Content_Length="9999"), "invalid", "invalid"),
    "an error": (lambda h: h.send(status=500), "error", "error"),
    "a loop": (lambda h: h.send(status=302, Location="/again"), "redirect", "redirect"),
}


@pytest.mark.parametrize("kind", BAD_ANSWERS)
def test_a_bad_answer_is_named(ask, scripted, kind):
    scripted.reply, in_history, in_search = BAD_ANSWERS[kind]
    history = ask("/history", url=NEWS, archive=THIRD)
    assert (history.status, problems(history)) == (200, [in_history])
    assert len(history.body) < 50_000
    if in_search:
        search = ask("/search", q="ponte", archive=THIRD)
        assert (problems(search), len(texts(search, ".hit"))) == ([in_search], 2)


def test_a_redirect_is_followed_only_within_the_named_origin(archives, ask, scripted):
    scripted.reply = lambda h: (
        h.send(MEMENTO.format(1)) if h.path == "/moved" else h.send(status=301, Location="/moved")
    )
    assert texts(ask("/history", url=NEWS, archive=THIRD), ".held strong") == ["1 capture"]
    elsewhere = f"{archives.pywb_origin}/web/timemap/link/{NEWS}"
    scripted.reply = lambda handler: handler.send(status=302, Location=elsewhere)
    assert problems(ask("/history", url=NEWS, archive=THIRD)) == ["redirect"]
    nothing = ask(AGGREGATE + "nada.pt")
    assert (nothing.status, nothing.headers["Archiver-Incomplete"]) == (
        *(502, "Terceiro%20%C3%A9=redirect"),
    )


def test_an_archive_is_reached_by_its_name_or_through_the_proxy(scripted):
    scripted.reply = lambda handler: handler.send(handler.path)
    address = f"http://localhost:{scripted.server_port}/map"
    for proxy, path in [(None, "/map"), (scripted.origin, address)]:
        settings = Settings(archive={"contact": "é@example.org"}, federation={"proxy": proxy})
        assert FederationClient(settings).get({"B": address}, 100)["B"].body == path.encode()


def test_a_partial_match_of_another_archiver_says_what_it_lacks(ask):
    answer = ask("/search", q="onde passa o rio na vila com barcos?", archive="Vizinho")
    assert texts(answer, ".hit .missing") == ["Missing: onde barcos"] * 5


def test_a_search_fuses_the_rankings_and_names_each_source(ask):
    answer = ask("/search", q="ponte", archive="Vizinho")
    assert texts(answer, ".hit .address")[:2] == [NEWS, "http://nosso.pt/"]
    assert texts(answer, ".hit .sources strong") == [
        *("This archive", "Vizinho", "This archive", "Vizinho", "Vizinho", "Vizinho")
    ]
    assert set(texts(answer, ".hit mark")) == {"ponte"}
    narrowed = ask("/search", q="ponte", archive="Vizinho", site="jornal.pt", **{"from": "2012"})
    assert texts(narrowed, ".hit .address") == ["http://www.jornal.pt/"]


def test_the_next_page_keeps_every_chosen_archive(ask, scripted):
    item = {"tstamp": "20190305120000", "linkToArchive": "/replay"}
    items = [item | {"originalURL": f"http://{n}.example/"} for n in range(500)]
    scripted.reply = lambda handler: handler.send(json.dumps({"response_items": items}))
    first = ask("/search", q="ponte", archive=["Vizinho", THIRD])
    second = ask("/search" + attributes(first, "[rel=next]")[0])
    assert texts(first, "#total") == texts(second, "#total")
    assert texts(first, "#total")[0].startswith("35 pages")
    assert not set(texts(first, ".hit .address")) & set(texts(second, ".hit .address"))


def test_their_text_stays_text_and_their_links_are_web_links(ask, scripted):
    markup = '<img src=x onerror="alert(1)">'
    item = {
        "originalURL": "http://t.example/",
        "tstamp": "20190305120000",
        "title": markup + "\ud800",
    }
    item["snippet"] = f"{markup}<em>ponte</em> &lt;script&gt;"
    links = ["javascript:alert(1)", " data:text/html,x", "\ud800:", 'http://t.example/"><b>']
    items = [item | {"linkToArchive": link} for link in links[:2] + links[3:]]
    items += [None, item | {"tstamp": "20191399000000", "linkToArchive": "/"}]
    items += [item | {"originalURL": links[2], "linkToArchive": "/"}]
    scripted.reply = lambda handler: handler.send(json.dumps({"response_items": items}))
    answer = ask("/search", q="zzz", archive=THIRD)
    assert texts(answer, ".hit h2, .snippet") == [markup, "ponte <script>"]
    assert set(attributes(answer, ".hit a")) == {"http://t.example/%22%3E%3Cb%3E"}
    assert not texts(answer, ".hit img, .hit script, .hit b")
    lines = MEMENTO.replace("http://t.example/{}", links[0]) + MEMENTO.format('a"b')
    scripted.reply = lambda handler: handler.send(lines)
    history = ask("/history", url=NEWS, archive=THIRD)
    assert set(attributes(history, ".held a")) == {"http://t.example/a%22b"}


def test_our_rules_hold_for_their_captures(archives, ask):
    ours = archives.ours.archive
    with blocked(ours, "jornal.pt", match="domain"):
        assert not [url for url in found(ask) if "jornal" in url]
        assert ask(AGGREGATE + NEWS).status == 451
        assert not texts(ask("/history", url=NEWS, archive="pywb"), ".held")
    with blocked(ours, NEWS, until="2006"):
        assert years(ask(AGGREGATE + NEWS)) == [("2010", ""), ("2015", "Vizinho")]
    with blocked(ours, "deles.pt", match="host", networks=["192.0.2.0/24"]):
        assert "http://deles.pt/" not in found(ask)
        assert ask(AGGREGATE + "deles.pt").status == 404
        assert ask(AGGREGATE + "deles.pt/?utm_source=x").status == 404


def test_a_rule_on_a_content_holds_for_its_copies_and_its_url(archives, ask):
    def content(*page):
        return hashlib.sha256(archives.page(*page).payload).hexdigest()

    assert "http://espelho.pt/" in found(ask)
    with blocked(archives.ours.archive, sha256=content("nosso.pt/", 2010, 8)):
        assert "http://espelho.pt/" not in found(ask)
        assert "http://deles.pt/" in found(ask)
    with blocked(archives.ours.archive, sha256=content("jornal.pt/", 2010, 4)):
        assert ask(AGGREGATE + NEWS).status == 451


def test_their_reading_room_is_not_opened_to_our_visitors(archives, ask):
    with blocked(archives.theirs.archive, "deles.pt", match="host", networks=["127.0.0.0/8"]):
        assert "deles.pt" in archives.theirs.get("/textsearch", q="ponte").text
        assert "http://deles.pt/" not in found(ask)


def test_a_trial_crawl_is_not_revealed_and_does_not_hide_theirs(archives, ask):
    def shown():
        # Without a date, the links of portal.other_archives hold the present second.
        history = ask("/history", url="deles.pt", archive="Vizinho", to="2020")
        return history.status, history.text, ask(AGGREGATE + "deles.pt").text, found(ask)

    before = shown()
    assert "http://deles.pt/" in before[3] and "1 capture" in before[1]
    archives.ours.archive.rulebook.block(crawl="trial", reason="a trial")
    add_pages(archives.ours.archive, "trial", [archives.page("deles.pt/", 2015, 8)])
    assert shown() == before


def test_an_erasure_holds_for_their_captures(archives, ask):
    assert "http://apagado.pt/" in found(ask)
    add_pages(archives.ours.archive, "unwanted", [archives.page("apagado.pt/", 2011)])
    run(archives.ours.archive, "erase", "apagado.pt", "--reason", "a court's order", "--yes")
    assert "http://apagado.pt/" not in found(ask)
    assert ask(AGGREGATE + "apagado.pt").status == 404


def test_a_visitor_chooses_archives_on_a_phone(archives, scripted, browser):
    portal = archives.ours.portal
    with tab(browser, portal, viewport=PHONE, locale="en") as page:
        for path, button, result in [
            (f"/history?url={NEWS}", "Ask them", ".held .chip"),
            ("/history?url=deles.pt", "Ask them", ".held .chip"),
            ("/search?q=ponte", "Search them too", ".sources"),
        ]:
            page.goto(portal + path)
            page.get_by_label("Vizinho").check()
            page.get_by_label(THIRD).check()
            page.get_by_role("button", name=button).click()
            page.locator(result).first.wait_for()
            page.wait_for_load_state()
            assert (accessibility_faults(page), overflows(page)) == ([], False)
