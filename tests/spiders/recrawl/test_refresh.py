import subprocess
import urllib.request

import pytest

from archiver import Archive
from spiders.recrawl.changes import CACHE
from spiders.recrawl.plan import plan_refresh
from spiders.seeds.lists import parse_seed
from tests.support import cli
from tests.support.crawled import Crawled, invoke, links
from tests.support.tools import free_port, listens, peer, wait_until
from tests.support.warcs import Page, add_pages
from tests.support.web import Web, response

WORDS = ["chuva", "vento", "sol", "neve", "nevoeiro", "granizo", "calor", "frio"]
DAYS = [f"202001{day:02}120000" for day in range(1, 9)]


def history(url, body, **details):
    return [Page(url, body(n), day, **details) for n, day in enumerate(DAYS)]


def news(number):
    return f"<p>Hoje há {WORDS[number]}."


def clock(number):
    return f"<p>São 10:0{number}:31. Nada mudou.<input type=hidden name=token value=x{number}>"


def feed(*urls):
    items = "".join(f"<item><title>{url}</title><link>{url}</link></item>" for url in urls)
    return f"<rss><channel>{items}</channel></rss>"


def planned(archive, *sites):
    listed = [parse_seed(site) for site in sites] or None
    return {
        visit.known.url: visit
        for visit in plan_refresh(archive.storage, archive.settings, listed, print).visits
    }


def test_rates_come_from_imported_captures_and_clocks_do_not_count(make_archive, catalog_url):
    archive = make_archive({"catalog.url": catalog_url, "crawl.simulated_date": "2020-01-10"})
    pages = history("http://a.pt/news", news) + history("http://a.pt/clock", clock)
    pages += history("http://a.pt/half", lambda n: news(n // 4))
    pages += history("http://a.pt/still", lambda n: "Sobre nós")
    pages += history("http://a.pt/robots.txt", news)
    add_pages(archive, "old", pages)
    rates = {url[12:]: visit.changes_a_day for url, visit in planned(archive).items()}
    # -ln(0.5 / 7.5) and -ln(6.5 / 7.5)
    assert (rates["news"], rates["half"]) == pytest.approx((2.708, 0.143), abs=0.001)
    assert rates["clock"] == rates["still"] < 0.02 and "robots.txt" not in rates
    (archive.root / CACHE).write_text("damaged")
    assert planned(archive)["http://a.pt/clock"].changes_a_day == rates["clock"]


def test_a_plan_made_in_batches_is_the_same_and_reads_the_latest_changes_first(
    make_archive, monkeypatch
):
    archive = make_archive({"crawl.simulated_date": "2020-01-10"})
    pages = history("http://a.pt/news", news) + history("http://b.pt/clock", clock)
    add_pages(archive, "old", [*pages, Page("http://c.pt/", "Olá")])
    whole = planned(archive)
    (archive.root / CACHE).unlink()
    monkeypatch.setattr("spiders.recrawl.history.BATCH_SIZE", 1)
    monkeypatch.setattr("spiders.recrawl.changes._MAX_READ", 6)
    # Each plan adds three more days to the cache.
    first, second, third = (planned(archive) for _ in range(3))
    rates = [plan["http://b.pt/clock"].changes_a_day for plan in (first, second)]
    # Five of seven checks, and then two, seem to see a change.
    assert rates == pytest.approx([1.099, 0.310], abs=0.001)
    assert third == whole == planned(archive)


def test_a_list_narrows_the_plan_to_its_sites_and_folders(archive, capsys):
    urls = ["http://a.pt/", "https://www.a.pt/x", "http://b.pt/news/1", "http://b.pt/shop"]
    add_pages(archive, "old", [Page(url, "Olá") for url in [*urls, "http://sub.a.pt/"]])
    assert set(planned(archive, "a.pt", "a.pt/x/", "b.pt/news/", "new.pt")) == set(urls[:3])
    assert "Nothing of https://new.pt/ is archived" in capsys.readouterr().out


def test_importance_puts_a_much_linked_page_first(make_archive):
    archive = make_archive({"refresh.importance": 1, "refresh.budget": 1})
    pages = [Page(f"http://a.pt/{number}", links("/z")) for number in range(5)]
    add_pages(archive, "old", [*pages, Page("http://a.pt/z", "Início")], index=True)
    assert list(planned(archive)) == ["http://a.pt/z"]


def test_an_empty_archive_says_what_to_do(archive):
    assert "Crawl first" in cli.run(archive, "refresh", status=1).err


class TestNewsSite:
    """Three of twenty-three pages have been changing, and so has the feed."""

    HOT = tuple(f"http://jornal.pt/hot{number}" for number in range(3))
    FEED = "http://jornal.pt/feed"

    @pytest.fixture(scope="class")
    @classmethod
    def site(cls, tmp_path_factory):
        with Web() as web:
            quick = {"crawl.proxy": web.proxy, "crawl.min_delay": 0, "crawl.delay_factor": 0}
            quick["crawl.simulated_date"] = "2020-01-09"
            archive = Archive.create(tmp_path_factory.mktemp("a"), "pt", "t@example.org", quick)
            pages = history(cls.FEED, lambda n: feed(f"/{WORDS[n]}"), mime="application/rss+xml")
            for url in cls.HOT:
                pages += history(url, news)
                web.page(url, "Última hora" + links("/still0", "/linked", "http://abroad.fr/"))
            for number in range(20):
                pages += history(f"http://jornal.pt/still{number}", clock)
            add_pages(archive, "old", pages)
            web.page(cls.FEED, feed("http://jornal.pt/article"), type="application/rss+xml")
            web.page("http://jornal.pt/article", "<p>Eclipse<img src=http://cdn.com/moon.png>")
            web.page("http://jornal.pt/linked", links("/further", "/still1"))
            web.page("http://cdn.com/moon.png", "PNG", type="image/png")
            plan = cli.run(archive, "refresh", "--budget=4", "--plan", "--json").rows[0]
            table = cli.run(archive, "refresh", "--budget=4", "--plan", "--policy=uniform").out
            assert web.asked == [] and len(archive.storage.crawls()) == 1
            cli.run(archive, "refresh", "--budget=4", "--crawl=today")
            with archive:
                yield archive, web, plan, table

    def test_the_plan_shows_the_choice_and_the_expected_freshness(self, site):
        _, _, plan, table = site
        assert {row["url"] for row in plan["urls"]} == {*self.HOT, self.FEED}
        assert (plan["policy"], plan["known"]) == ("proportional", 24)
        assert 0 < plan["freshness"] < 1
        assert "The uniform policy chose 4 of 24" in table and "expected freshness 0." in table

    def test_the_budget_goes_to_what_changes_and_only_what_is_new_is_added(self, site):
        new = ["http://jornal.pt/article", "http://jornal.pt/linked", "http://cdn.com/moon.png"]
        asked = [url for url in site[1].asked if not url.endswith("/robots.txt")]
        assert sorted(asked) == sorted([*self.HOT, self.FEED, *new])

    def test_a_link_that_lay_too_deep_does_not_make_its_page_look_dead(self, site):
        assert planned(site[0])["http://jornal.pt/still1"].known.misses == 0

    def test_the_new_article_is_archived_and_found(self, site):
        archive = site[0]
        assert archive.storage.crawl("today").series == "refresh"
        assert [hit.url for hit in archive.search("eclipse")] == ["http://jornal.pt/article"]


class TestConditionalRequests:
    """A crawl, and then three refreshes, of which the third asks for whole bodies."""

    DATE = "Wed, 01 Jan 2020 00:00:00 GMT"

    @pytest.fixture(scope="class")
    @classmethod
    def crawl(cls, tmp_path_factory):
        def validated(body, header, value, condition):
            def answer(request):
                if request.headers.get(condition) == value:
                    return b"HTTP/1.1 304 Not Modified\r\n\r\n"
                return response(body, headers={header: value})

            return answer

        with Web() as web:
            web.page("http://a.pt/", links("/tag", "/date", "/liar", "/gone", "/away", "/unseen"))
            web.answer("http://a.pt/tag", validated("<p>Tag", "ETag", '"1"', "if-none-match"))
            dated = validated("<p>Date", "Last-Modified", cls.DATE, "if-modified-since")
            web.answer("http://a.pt/date", dated)
            web.answer("http://a.pt/liar", validated("Old", "ETag", '"1"', "if-none-match"))
            web.page("http://a.pt/gone", "Here")
            web.page("http://a.pt/away", "Still ours")
            settings = {"crawl.simulated_date": "2020-01-02", "scope.exclude": ["unseen"]}
            folder = tmp_path_factory.mktemp("a")
            with Crawled(folder, web, "http://a.pt/", "--scope=site", settings=settings) as crawled:
                web.answer("http://a.pt/liar", validated("New", "ETag", '"1"', "if-none-match"))
                del web.answers["http://a.pt/gone"]
                web.redirect("http://a.pt/away", "http://social.com/")
                web.page("http://social.com/", links("/everyone"))
                for day in 3, 4, 5:
                    changed = [f"crawl.simulated_date=2020-01-0{day}", "refresh.full_every=3"]
                    changed = [f"--set={setting}" for setting in (*changed, "scope.exclude=[]")]
                    invoke(crawled.archive, *changed, "refresh", "--no-index")
                yield crawled

    @pytest.mark.parametrize(
        ("path", "header"), [("tag", "if-none-match"), ("date", "if-modified-since")]
    )
    def test_requests_are_conditional_but_now_and_then_in_full(self, crawl, path, header):
        requests = [request for request in crawl.web.log if request.url == f"http://a.pt/{path}"]
        assert [header in request.headers for request in requests] == [False, True, True, False]

    def test_a_304_is_a_full_capture(self, crawl):
        captures = list(crawl.archive.captures("http://a.pt/tag"))
        assert [(c.status, c.revisit) for c in captures] == [(200, False)] + [(200, True)] * 3
        assert crawl.archive.get("http://a.pt/tag", at="2020-01-04") == b"<p>Tag"

    def test_a_server_that_lies_is_found_out(self, crawl):
        assert crawl.archive.get("http://a.pt/liar", at="2020-01-04") == b"Old"
        assert crawl.archive.get("http://a.pt/liar", at="2020-01-05") == b"New"

    def test_unchanged_pages_and_redirects_abroad_bring_in_nothing(self, crawl):
        assert "/unseen" not in crawl.asked("a.pt") and crawl.asked("social.com") == []

    def test_a_dead_url_loses_its_share(self, crawl):
        visits = planned(crawl.archive)
        gone, alive = visits["http://a.pt/gone"], visits["http://a.pt/tag"]
        assert gone.known.misses == 3 and gone.visits_a_day <= alive.visits_a_day / 8

    @pytest.mark.slow
    def test_stock_pywb_replays_a_304_as_the_full_page(self, crawl, tmp_path):
        for arguments in ["init", "all"], ["add", "all", *crawl.warcs()]:
            subprocess.run([peer("wb-manager"), *arguments], cwd=tmp_path, check=True)
        port, capture = free_port(), list(crawl.archive.captures("http://a.pt/tag"))[2]
        command = [peer("wayback"), "--bind", "127.0.0.1", "--port", str(port)]
        with subprocess.Popen(command, cwd=tmp_path) as server:
            try:
                wait_until(lambda: listens(port))
                url = f"http://127.0.0.1:{port}/all/{capture.timestamp}id_/http://a.pt/tag"
                with urllib.request.urlopen(url) as replayed:
                    assert (replayed.status, replayed.read()) == (200, b"<p>Tag")
                    assert "04 Jan 2020" in replayed.headers["Memento-Datetime"]
            finally:
                server.terminate()


def test_each_url_keeps_its_scope_reason_and_a_linked_page_is_checked_again(tmp_path, web):
    def page(language, *urls):
        return f"<html lang={language}>{links(*urls)}"

    foreign = "http://stays.com/", "http://turns.com/", "http://english.com/"
    web.page("http://a.pt/", links(*foreign))
    for url, language in zip(foreign, ("pt", "pt", "en"), strict=True):
        web.page(url, page(language))
    web.page("http://seed.fr/robots.txt", "Sitemap: /map.xml", type="text/plain")
    web.page("http://seed.fr/map.xml", "<urlset></urlset>", type="text/xml")
    web.page("http://seed.fr/", page("fr"))
    with Crawled(tmp_path / "a", web, "http://a.pt/", "http://seed.fr/") as crawl:
        web.page("http://a.pt/", "Mudou" + links(*foreign))
        web.page("http://stays.com/", page("pt", "/new", "http://far.com/"))
        web.page("http://turns.com/", page("en"))
        listed = "<urlset><url><loc>http://seed.fr/new</loc></url></urlset>"
        web.page("http://seed.fr/map.xml", listed, type="text/xml")
        web.page("http://stays.com/new", page("pt"))
        web.page("http://seed.fr/new", page("fr"))
        invoke(crawl.archive, "refresh", "--crawl=again", "--no-index")
        kept = {c.url: c.scope for c in crawl.archive.captures(crawl="again") if c.status == 200}
    assert {url: scope for url, scope in kept.items() if scope != "support"} == {
        "http://a.pt/": "core",
        "http://stays.com/": "linked",
        "http://stays.com/new": "linked",
        "http://seed.fr/": "seed",
        "http://seed.fr/new": "seed",
    }
    assert crawl.asked("far.com") == [] and crawl.asked("english.com").count("/") == 1


def test_a_private_address_is_refreshed_only_if_the_operator_named_it(tmp_path, web):
    ours, imported = f"http://127.0.0.1:{web.port}/", f"http://localhost:{web.port}/"
    web.page(ours, "Intranet")
    with Crawled(tmp_path / "a", web, ours) as crawl:
        add_pages(crawl.archive, "gift", [Page(imported, "Olá", scope="seed")])
        invoke(crawl.archive, "refresh", "--no-index")
    assert web.asked.count(ours) == 2 and crawl.asked("localhost") == []


def test_a_copy_of_another_url_is_revalidated_by_its_own_etag_and_keeps_its_type(archive, web):
    first = Page("http://a.pt/first", "p {}", mime="text/plain", headers={"ETag": "1"})
    twin = Page("http://a.pt/twin", mime="text/plain", headers={"ETag": "2"}, revisit_of=first)
    style = Page("http://a.pt/style", mime="text/css", headers={"ETag": "3"}, revisit_of=first)
    add_pages(archive, "old", [first, twin, style])
    web.site("http://a.pt", response(status=404))
    invoke(archive, "refresh", "--no-index")
    sent = {request.url: request.headers.get("if-none-match") for request in web.log}
    assert [sent[page.url] for page in (first, twin, style)] == ["1", "2", None]


def test_a_refresh_that_ran_out_of_time_is_resumed_by_its_name(archive, web):
    urls = [f"http://a.pt/{number}" for number in range(4)]
    add_pages(archive, "old", [Page(url, "Antes") for url in urls])
    web.site("http://a.pt", lambda request: response(request.url))
    slow = "--set=crawl.min_delay=1", "refresh", "--crawl=r", "--no-index"
    assert "refresh --crawl r" in invoke(archive, *slow, "--max-time=1s")
    assert archive.storage.crawl("r").state == "bounded"
    invoke(archive, "refresh", "--crawl=r", "--no-index")
    assert archive.storage.crawl("r").state == "complete"
    assert [web.asked.count(url) for url in urls] == [1] * 4


def test_a_site_that_was_excluded_from_a_crawl_is_left_alone(tmp_path, web):
    for url in "http://a.pt/", "http://b.pt/":
        web.page(url, url)
    with Crawled(tmp_path / "a", web, "http://a.pt/", "http://b.pt/", "--crawl=one") as crawl:
        invoke(crawl.archive, "exclude", "b.pt", "--match=host", "--crawl=one")
        invoke(crawl.archive, "refresh", "--no-index")
    assert (web.asked.count("http://a.pt/"), web.asked.count("http://b.pt/")) == (2, 1)


@pytest.mark.parametrize(("date", "again"), [(None, [503]), ("2020-01-01", [404, 503])])
def test_an_embed_that_failed_is_fetched_again_when_its_page_changes(tmp_path, web, date, again):
    embeds = {status: f"http://cdn{status}.com/a.png" for status in (200, 404, 503)}
    pictures = "".join(f'<img src="{url}">' for url in embeds.values())
    for status, url in embeds.items():
        web.page(url, str(status), status=status, type="image/png")
    web.page("http://a.pt/", pictures)
    dated = [f"--set=crawl.simulated_date={date}"] if date else []
    settings = {"crawl.proxy": web.proxy, "crawl.min_delay": 0, "crawl.retries": 0}
    settings["crawl.unreachable_seconds"] = 0.1
    with Archive.create(tmp_path / "a", "pt", "tests@example.org", settings) as archive:
        invoke(archive, *dated, "crawl", "http://a.pt/")
        web.log.clear()
        web.page("http://a.pt/", f"Hoje {pictures}")
        invoke(archive, "refresh", "--no-index")
    assert [status for status, url in embeds.items() if url in web.asked] == again
