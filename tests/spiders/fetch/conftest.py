import asyncio

import pytest

from archiver.settings.crawling import CrawlSettings
from spiders.fetch.client import HttpClient
from tests.support.dns import NameServer


@pytest.fixture
def dns():
    with NameServer() as server:
        yield server


@pytest.fixture
def using(web, dns, tmp_path):
    """Runs `job(client)`. With `proxy=None`, names come from `dns` and loopback is allowed."""

    def run(job, scratch=tmp_path, credentials=(), **settings):
        usual = {"proxy": web.proxy, "dns_servers": [dns.address], "min_delay": 0}
        if "proxy" in settings:
            usual["private_networks"] = ["127.0.0.0/8", "::1"]

        async def main():
            chosen = CrawlSettings(**usual | settings)
            client = HttpClient(chosen, "joão@example.org", scratch, credentials=credentials)
            try:
                return await job(client)
            finally:
                await client.close()

        return asyncio.run(main())

    return run


@pytest.fixture
def fetch(using):
    return lambda url, **settings: using(lambda client: client.fetch(url), **settings)
