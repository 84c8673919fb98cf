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
