"""Posts JSON to a webhook. The crawler's client will not do: it accepts bad certificates."""

import asyncio
import json
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from urllib.parse import unquote

import urllib3
from urllib3.exceptions import HTTPError, SSLError

from archiver.errors import Unavailable, UsageError
from archiver.model.crawl_log import FetchFailure
from archiver.model.watch import Recipient
from archiver.settings import Settings
from archiver.settings.crawling import CrawlSettings
from spiders.fetch.guard import UNSAFE_PORTS, AddressGuard, literal_address, names_private_address
from spiders.fetch.request import RequestTarget, user_agent
from spiders.fetch.resolver import Resolver
from spiders.fetch.result import FetchError

TIMEOUT = 20
_PRIVATE = (
    "The webhook's address is in a private network, or on another service's port. Only the "
    "command `archiver watch add`, in a shell, can name such a webhook."
)


def check_address(recipient: Recipient, settings: CrawlSettings) -> None:
    """Refuse what can be refused without DNS. Names are checked at each delivery."""
    target = RequestTarget.of(recipient.address)
    address = literal_address(target.host)
    is_private = address and not AddressGuard(settings.private_networks).allows(address)
    if (is_private or target.port in UNSAFE_PORTS) and not recipient.is_trusted:
        raise UsageError(_PRIVATE)


def post(recipient: Recipient, content: Mapping[str, object], settings: Settings) -> None:
    """Raises unless it answers 2xx. No redirect is followed, and no error has the URL's path."""
    check_address(recipient, settings.crawl)
    headers = {
        "Content-Type": "application/json",
        "User-Agent": user_agent(settings.crawl.user_agent, settings.archive.contact),
        "Idempotency-Key": str(content["id"]),
    }
    result: Future[int] = Future()

    def send() -> None:
        try:
            result.set_result(_send(recipient, json.dumps(content), headers, settings.crawl))
        except Exception as error:
            result.set_exception(error)

    # A socket's timeout does not end an answer that comes a byte at a time.
    threading.Thread(target=send, daemon=True).start()
    try:
        status = result.result(TIMEOUT)
    except FetchError as error:
        is_private = error.failure is FetchFailure.PRIVATE_ADDRESS
        raise Unavailable(_PRIVATE if is_private else "The webhook's host is not in DNS.") from None
    except SSLError:
        raise Unavailable("TLS failed. The webhook's certificate may be invalid.") from None
    except (HTTPError, OSError):
        raise Unavailable("The webhook did not answer.") from None
    if not 200 <= status < 300:
        raise Unavailable(f"The webhook answered {status}.")


def _send(recipient: Recipient, body: str, headers: dict[str, str], settings: CrawlSettings) -> int:
    url, target = recipient.address, RequestTarget.of(recipient.address)

    def request(through: urllib3.PoolManager | urllib3.HTTPConnectionPool, path: str) -> int:
        with through:
            answer = through.request(
                "POST",
                path,
                body=body,
                headers={"Host": target.authority, **headers},
                redirect=False,
                retries=False,
                preload_content=False,
                timeout=TIMEOUT / 2,
            )
            answer.close()
            return answer.status

    if settings.proxy and not names_private_address(url):
        secret = unquote(urllib3.util.parse_url(settings.proxy).auth or "")
        signed = urllib3.make_headers(proxy_basic_auth=secret or None)
        return request(urllib3.ProxyManager(settings.proxy, proxy_headers=signed), url)
    literal = literal_address(target.host)
    found = (literal,) if literal else asyncio.run(_resolve(target.host, settings))
    guard = AddressGuard(settings.private_networks)
    # Connect to the address that the guard checked, so that DNS rebinding cannot change it.
    address = guard.select(found, private_ok=recipient.is_trusted)[0]
    if target.scheme == "http":
        return request(urllib3.HTTPConnectionPool(address, target.port), target.path)
    pool = urllib3.HTTPSConnectionPool(address, target.port, server_hostname=target.host)
    return request(pool, target.path)


async def _resolve(host: str, settings: CrawlSettings) -> tuple[str, ...]:
    resolver = Resolver(settings.dns_servers)
    try:
        return await resolver.resolve(host)
    finally:
        await resolver.close()
