"""An outage of the crawler's own network is told from the failures of sites."""

import time
from contextlib import ExitStack

import pytest

from tests.support.crawled import links
from tests.support.crawling import Process, crawl, kept, log, refused
from tests.support.dns import NameServer
from tests.support.tools import free_port
from tests.support.web import Web, response

PAGES = 12


class Country:
    """Three sites, each at an address of its own. The last page of each leads to a new name."""

    def __init__(self, dns):
        self.dns, self.port = dns, free_port()
        self.seeds = [f"http://s{n}.pt:{self.port}/0" for n in (2, 3, 4)]
        self.asked = []
        self._servers = ExitStack()
        dns.names |= {f"{name}{n}.pt": [f"127.0.0.{n}"] for name in "st" for n in (2, 3, 4)}

    def __enter__(self):
        for number in (2, 3, 4):
            web = self._servers.enter_context(Web(f"127.0.0.{number}", self.port))
            for name in "st":
                web.site(f"http://{name}{number}.pt:{self.port}", self._answer)
        return self

    def __exit__(self, *_exception):
        self._servers.close()

    def _answer(self, request):
        self.asked.append(request.url)
        page = request.url.rpartition("/")[2]
        onward = f"/{int(page) + 1}" if page.isdigit() else "#top"
        if page == str(PAGES - 1):
            onward = f"http://t{request.host[1:]}:{self.port}/end"
        return response(request.url + links(onward), headers={"Connection": "close"})


@pytest.fixture
def country():
    with NameServer() as dns, Country(dns) as country:
        yield country


@pytest.fixture
def archive(make_archive, country):
    own = {"crawl.dns_servers": [country.dns.address], "crawl.private_networks": ["127.0.0.0/29"]}
    return make_archive({"crawl.proxy": "", "crawl.min_delay": 0.2, "crawl.retries": 0, **own})


@pytest.mark.parametrize("outage", ["uplink", "name server"])
def test_an_outage_fails_no_url(archive, country, outage):
    with Process(archive, "crawl", *country.seeds, "--no-index") as process:
        process.until(lambda: set(country.seeds) <= set(country.asked))
        if outage == "uplink":
            country.__exit__()
        else:
            country.dns.is_failing = True
        process.until(lambda: "The network is down" in process.err)
        time.sleep(1)
        if outage == "uplink":
            country.__enter__()
        else:
            country.dns.is_failing = False
        process.finish()
    assert len(kept(archive)) == 3 * (PAGES + 1)
    assert [entry for entry in log(archive) if entry.outcome == "failed"] == []


def test_a_dead_site_is_no_outage_even_when_nothing_else_is_left(archive, country):
    country.dns.names["t2.pt"] = ["127.0.0.5"]
    assert crawl(archive, *country.seeds).state == "complete"
    assert set(refused(archive).values()) == {"connection-failed"}
    assert len(kept(archive)) == 3 * (PAGES + 1) - 1
    assert len(country.asked) == len(set(country.asked))


@pytest.mark.parametrize("outage", ["uplink", "name server"])
@pytest.mark.slow
def test_a_crawl_started_during_an_outage_fails_no_url(archive, country, outage):
    country.dns.is_failing = outage == "name server"
    if outage == "uplink":
        country.__exit__()
    with Process(archive, "-s", "crawl.min_delay=0", "crawl", *country.seeds, "--no-index") as run:
        run.until(lambda: "The network is down" in run.err)
        country.dns.is_failing = False
        if outage == "uplink":
            country.__enter__()
        run.finish()
    assert len(kept(archive)) == 3 * (PAGES + 1)
    assert [entry for entry in log(archive) if entry.outcome == "failed"] == []


class BrokenProxy(Web):
    """While it is broken, every URL gets its own error page, which names the URL and the time."""

    is_broken = False

    def __init__(self):
        super().__init__()
        proxy = self

        class Handler(self.RequestHandlerClass):
            def _answer(self, request):
                if not proxy.is_broken:
                    return super()._answer(request)
                page = f"<h1>Bad Gateway</h1> No route to {request.url} at {time.time()}"
                self.connection.sendall(response(page, 502))
                return True

        self.RequestHandlerClass = Handler


@pytest.mark.slow
@pytest.mark.parametrize(("sites", "first_broken"), [(1, 3), (4, 9), (4, 0)])
def test_a_proxy_that_fails_every_url_is_an_outage(make_archive, sites, first_broken):
    with BrokenProxy() as proxy:

        def answer(request):
            proxy.is_broken = len(proxy.log) == first_broken or proxy.is_broken
            return response(request.url + links(*(f"/{n}" for n in range(5))))

        seeds = [f"http://s{n}.pt/0" for n in range(sites)]
        for seed in seeds:
            proxy.site(seed, answer)
        proxy.is_broken = not first_broken
        archive = make_archive({"crawl.proxy": proxy.proxy, "crawl.retries": 0})
        with Process(archive, "crawl", *seeds, "--no-index") as process:
            process.until(lambda: "The network is down" in process.err)
            proxy.is_broken = False
            process.finish()
    assert len(kept(archive)) == 5 * sites
    assert {(entry.outcome == "failed", entry.status) for entry in log(archive)} == {(False, 200)}


@pytest.mark.parametrize("others", [[], ["http://a.pt/"]])
def test_a_dead_site_behind_a_proxy_fails_and_the_proxys_page_is_not_kept(
    web, make_archive, others
):
    web.page("http://a.pt/", "alive")
    archive = make_archive({"crawl.retries": 0})
    assert crawl(archive, "http://dead.pt/", *others).state == "complete"
    assert list(kept(archive)) == others
    assert list(archive.captures("dead.pt", match="host")) == []
    assert refused(archive)["http://dead.pt/"] == "connection-failed"
