"""How a crawl paces itself, as the servers' own log shows it."""

import time
from email.utils import formatdate
from itertools import pairwise

import pytest

from spiders.scheduler.politeness import is_quiet
from tests.support.crawled import links
from tests.support.crawling import country, crawl, kept, log, records, refused
from tests.support.dns import NameServer
from tests.support.web import Web, response


def gaps(web, host):
    """Seconds from the end of each answer to the next request."""
    return [b.started - a.finished for a, b in pairwise(r for r in web.log if r.host == host)]


def in_turn(*answers):
    """Gives each answer once, and then the last for ever."""
    left = list(answers)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


def test_each_site_gets_one_request_at_a_time_and_its_delay_even_when_sites_take_turns(
    make_archive, web
):
    archive = make_archive({"crawl.min_delay": 0.1, "crawl.active_sites": 3})
    crawl(archive, country(web, sites=6, pages=4, seconds=0.02))
    assert len(kept(archive)) == 6 * 5
    assert min(gap for site in range(6) for gap in gaps(web, f"s{site}.pt")) >= 0.1


def test_a_host_with_a_final_dot_is_the_same_site(make_archive, web):
    web.page("http://a.pt/", links("http://a.pt./1", "/2"))
    web.page("http://a.pt./1")
    archive = make_archive({"crawl.min_delay": 0.1})
    crawl(archive, "http://a.pt/", scope="site")
    assert kept(archive)["http://a.pt./1"] == "core"
    assert min(b.started - a.finished for a, b in pairwise(web.log)) >= 0.1


def test_a_slow_site_is_given_longer_and_holds_up_no_other(make_archive, web):
    archive = make_archive({"crawl.delay_factor": 4, "crawl.max_delay": 1})

    def slowly(request):
        time.sleep(0.2)
        return response(links("/1"))

    web.site("http://slow.pt", slowly)
    web.page("http://quick.pt/")
    crawl(archive, "http://slow.pt/", "http://quick.pt/")
    assert min(gaps(web, "slow.pt")) >= 0.8
    assert web.asked.index("http://quick.pt/") < web.asked.index("http://slow.pt/1")


@pytest.mark.slow
def test_a_server_that_asks_for_patience_gets_it_and_every_try_is_archived(archive, web):
    fine = response("fine")
    date = {"Retry-After": formatdate(1003, usegmt=True), "Date": formatdate(1000, usegmt=True)}
    web.answer("http://a.pt/", in_turn(response(status=429, headers={"Retry-After": 2}), fine))
    web.answer("http://b.pt/", in_turn(response(status=503, headers=date), fine))
    web.answer("http://c.pt/", response(status=503))
    crawl(archive, "http://a.pt/", "http://b.pt/", "http://c.pt/")
    assert gaps(web, "a.pt")[1] >= 2
    assert gaps(web, "b.pt")[1] >= 3
    _, first, second, last = gaps(web, "c.pt")
    assert first >= 1
    assert second >= 2
    assert last >= 4
    assert [capture.status for capture in archive.captures("http://a.pt/")] == [429, 200]
    assert archive.get("http://b.pt/") == b"fine"
    notes = [entry.notes for entry in log(archive) if entry.url == "http://c.pt/"]
    assert notes == ["retried", "retried", None, "last-try"]


def test_a_site_that_asks_for_days_is_left_alone_and_the_crawl_ends(archive, web):
    web.page("http://a.pt/robots.txt", "User-agent: *\nCrawl-delay: 86400", type="text/plain")
    web.page("http://b.pt/", links("/1", "/2"))
    web.page("http://b.pt/1", status=503, headers={"Retry-After": 999_999})
    assert crawl(archive, "http://a.pt/", "http://b.pt/").state == "complete"
    assert refused(archive) == dict.fromkeys(("http://a.pt/", "http://b.pt/2"), "wait-too-long")
    assert web.asked.count("http://b.pt/1") == 1


def test_a_site_that_stops_answering_is_given_up(make_archive, web):
    archive = make_archive({"crawl.max_failures": 3, "crawl.retries": 0})
    web.site("http://a.pt", lambda request: iter(()))
    web.page("http://a.pt/robots.txt", status=404)
    web.page("http://a.pt/", links(*range(10)))
    crawl(archive, "http://a.pt/")
    assert sorted(refused(archive).values()) == ["empty-response"] * 3 + ["site-down"] * 7


def test_robots_files_that_redirect_to_each_other_wait_their_turn_and_end(make_archive, web):
    archive = make_archive({"crawl.min_delay": 0.1, "crawl.active_sites": 1})
    for here, there in (("a.pt", "b.pt"), ("b.pt", "a.pt")):
        web.redirect(f"http://{here}/robots.txt", f"http://{there}/robots.txt")
        web.page(f"http://{here}/")
    crawl(archive, "http://a.pt/", "http://b.pt/")
    assert len(web.asked) == len(set(web.asked)) == 4
    assert min(gaps(web, "a.pt") + gaps(web, "b.pt")) >= 0.1


def test_robots_txt_is_asked_for_again_once_it_has_expired(make_archive, web, monkeypatch):
    monkeypatch.setattr("spiders.robots.rules.lifetime", lambda head: 0.5)
    archive = make_archive({"crawl.min_delay": 0.2})
    rules = [response(f"User-agent: *\nDisallow: /{path}", type="text/plain") for path in "x7"]
    web.answer("http://a.pt/robots.txt", in_turn(*rules))
    web.page("http://a.pt/", links(*range(8)))
    crawl(archive, "http://a.pt/")
    assert refused(archive) == {"http://a.pt/7": "robots"}


def test_a_site_that_was_down_early_in_a_crawl_is_tried_again_at_its_end(make_archive, web):
    archive = make_archive({"crawl.unreachable_seconds": 0.2, "crawl.retries": 0})
    web.answer("http://a.pt/robots.txt", in_turn(response(status=500), response(status=404)))
    web.page("http://a.pt/")
    web.page("http://slow.pt/robots.txt", "User-agent: *\nCrawl-delay: 1.5", type="text/plain")
    crawl(archive, "http://a.pt/", "http://slow.pt/")
    reasons = [entry.reason for entry in log(archive) if entry.url == "http://a.pt/"]
    assert reasons == ["robots-unreachable", "core"]


def test_nothing_goes_out_in_quiet_hours(make_archive, web, capsys):
    archive = make_archive({"crawl.quiet_hours": "00:00-24:00"})
    assert crawl(archive, "http://a.pt/", seconds=1).state == "bounded"
    assert web.asked == []
    assert "quiet hours" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("hour", "minute", "expected"),
    [(8, 59, False), (9, 0, True), (17, 30, False), (23, 0, True), (1, 59, True), (2, 0, False)],
)
def test_quiet_hours_are_local_and_may_run_past_midnight(hour, minute, expected):
    moment = time.mktime((2024, 5, 6, hour, minute, 0, 0, 0, -1))
    assert is_quiet(("09:00-17:30", "23:00-02:00"), moment) is expected


def directly(make_archive, dns, settings=()):
    """An archive with no proxy, whose names come from `dns` and can lead only to loopback."""
    own = {"crawl.dns_servers": [dns.address], "crawl.private_networks": ["127.0.0.1", "::1"]}
    return make_archive({"crawl.proxy": "", **own, **dict(settings)})


def most_at_once(requests):
    return max(sum(o.started <= r.started < o.finished for o in requests) for r in requests)


def slow_page(request):
    time.sleep(0.05)
    return response(request.url)


def test_sites_that_share_a_server_share_its_limit(make_archive, web):
    with NameServer() as dns:
        dns.names = {f"s{number}.pt": ["127.0.0.1"] for number in range(20)}
        seeds = [f"http://{name}:{web.port}/" for name in dns.names]
        for seed in seeds:
            web.site(seed, slow_page)
        archive = directly(make_archive, dns, {"crawl.max_per_address": 2})
        crawl(archive, *seeds)
    assert set(kept(archive)) == set(seeds)
    assert most_at_once(web.log) == 2


def test_more_sites_than_sockets_all_get_their_turn(make_archive, web):
    seeds = [f"http://s{number}.pt/" for number in range(60)]
    for seed in seeds:
        web.site(seed, slow_page)
    archive = make_archive({"crawl.connections": 20})
    crawl(archive, *seeds)
    assert set(kept(archive)) == set(seeds)
    assert most_at_once(web.log) <= 20


def test_a_site_with_only_an_ipv6_address_is_crawled_and_the_address_recorded(make_archive):
    try:
        web = Web("::1")
    except OSError:
        pytest.skip("This machine has no IPv6 loopback")
    with web, NameServer() as dns:
        dns.names["six.pt"], seed = ["::1"], f"http://six.pt:{web.port}/"
        web.page(seed, links("/a"))
        archive = directly(make_archive, dns)
        crawl(archive, seed)
    assert web.asked == [f"{seed}robots.txt", seed, f"{seed}a"]
    answers = [header for header in records(archive) if header["WARC-Type"] == "response"]
    assert {header["WARC-IP-Address"] for header in answers} == {"::1"}


def test_the_bandwidth_cap_holds_for_all_sites_together(make_archive, web):
    seeds = [f"http://s{number}.pt/" for number in range(3)]
    for seed in seeds:
        web.page(seed, links("/1", "/2"))
        for path in "12":
            web.page(seed + path, bytes(100_000), type="image/png")
    archive = make_archive({"crawl.max_bandwidth": 400_000})
    crawl(archive, *seeds)
    files = [request for request in web.log if request.url[-1] in "12"]
    assert [capture.size for capture in archive.captures()].count(100_000) == 6
    # A site's second file is asked for only once its first has come, and been paid for.
    assert files[-1].started - files[0].started >= 0.9 * 100_000 / 400_000
