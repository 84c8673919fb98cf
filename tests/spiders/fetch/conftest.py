import asyncio

import pytest

from archiver.settings.crawling import CrawlSettings
from spiders.fetch.client import HttpClient
from spiders.fetch.credentials import LoginSession, seed_logins
from tests.support.dns import NameServer


@pytest.fixture
def dns():
    with NameServer() as server:
        yield server


@pytest.fixture
def with_client(web, dns, tmp_path):
    """Runs `job(client)`. With `proxy=None`, names come from `dns` and loopback is allowed."""

    def run(action, scratch=tmp_path, credentials=(), **settings):
        defaults = {"proxy": web.proxy, "dns_servers": [dns.address], "min_delay": 0}
        if "proxy" in settings:
            defaults["private_networks"] = ["127.0.0.0/8", "::1"]

        async def main():
            crawl_settings = CrawlSettings(**defaults | settings)
            sessions = {at: LoginSession(login) for at, login in seed_logins(credentials).items()}
            client = HttpClient(
                crawl_settings,
                "joão@example.org",
                scratch,
                logins=lambda target: sessions.get((target.scheme, target.host, target.port)),
            )
            try:
                return await action(client)
            finally:
                await client.close()

        return asyncio.run(main())

    return run


@pytest.fixture
def fetch(with_client):
    return lambda url, **settings: with_client(lambda client: client.fetch(url), **settings)
