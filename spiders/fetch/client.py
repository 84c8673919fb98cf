"""Fetches one URL: DNS, address guard, per-address limit, connection, request and response."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile

from archiver.model.crawl_log import FetchFailure
from archiver.settings.crawling import CrawlSettings
from archiver.settings.sites import SiteTable
from archiver.urls import registered_domain
from spiders.fetch.attempt import FetchAttempt
from spiders.fetch.connection import HttpConnection
from spiders.fetch.credentials import LoginSession
from spiders.fetch.forwarded import ForwardedRequest
from spiders.fetch.guard import UNSAFE_PORTS, AddressGuard, literal_address
from spiders.fetch.limits import AddressLimit
from spiders.fetch.network_monitor import DirectProbes, NetworkMonitor
from spiders.fetch.pool import REFUSED, ConnectionPool, Route
from spiders.fetch.proxy import MAX_ERROR_PAGE, PROXY_STATUSES, ProxyProbes
from spiders.fetch.reader import ResponseReader
from spiders.fetch.request import (
    STANDARD_HEADER_NAMES,
    Proxy,
    RequestTarget,
    get_request,
    referer,
    standard_headers,
    user_agent,
    with_headers,
    with_secrets,
    without_headers,
)
from spiders.fetch.resolver import Resolver
from spiders.fetch.result import Fetch, FetchError, HttpExchange
from spiders.fetch.timeout import ResponseTimeout

# A longer payload is spooled to disk.
_MAX_IN_MEMORY = 128 * 1024
_DECLINED_STATUSES = (403, 405, 501)
_OUTAGE_FAILURES = (
    FetchFailure.DNS,
    FetchFailure.CONNECTION,
    FetchFailure.TIMEOUT,
    FetchFailure.TUNNEL,
)


class HttpClient:
    """An HTTP client for any number of concurrent fetches. Waiting ones hold no socket."""

    def __init__(
        self,
        settings: CrawlSettings,
        contact: str,
        scratch: Path,
        *,
        languages: Sequence[str] = (),
        sites: SiteTable | None = None,
        logins: Callable[[RequestTarget], LoginSession | None] = lambda _: None,
    ) -> None:
        agent = user_agent(settings.user_agent, contact)
        self._standard_headers = standard_headers(agent, languages)
        self._sites, self._logins, self._contact = sites or SiteTable(settings), logins, contact
        self._settings, self._scratch = settings, str(scratch)
        self._proxy = Proxy.from_url(settings.proxy) if settings.proxy else None
        self._guard = AddressGuard(settings.private_networks)
        self._resolver = Resolver(settings.dns_servers)
        delay = min(settings.address_delay, settings.min_delay)
        self._address_limit = AddressLimit(settings.max_per_address, delay)
        self._pool = ConnectionPool(settings, self._proxy, agent)
        self._sockets = asyncio.Semaphore(self._pool.size)
        self._direct_probes = DirectProbes(settings.dns_servers)
        self._proxy_probes = ProxyProbes(self._proxy, self._pool, agent) if self._proxy else None
        probe = (self._proxy_probes or self._direct_probes).can_reach
        self._network = NetworkMonitor(probe, 2 * settings.unreachable_seconds)

    @property
    def is_full(self) -> bool:
        """Whether another fetch would have to wait for a socket."""
        return self._sockets.locked()

    async def fetch(
        self,
        url: str,
        headers: Sequence[tuple[str, str]] = (),
        *,
        private_ok: bool = False,
        longest_body: Callable[[str], int] | None = None,
        spelled: str | None = None,
        via: str | None = None,
        has_answered: bool = False,
        will_retry: bool = False,
    ) -> Fetch:
        """GET a normalized URL. The call can be cancelled at any moment.

        A network error is returned as a `FailedFetch`. Only a local disk error raises `OSError`.

        Each of `headers` replaces any header of that name that we would send. `allow_private` turns
        off the address guard, for a host that the operator named. `longest_body` gives the size
        limit for a media type, in place of the settings. `request_url` is the URL with its session
        id, and `via` is the referring page. `has_responded` says that the site has done so in this
        crawl, and `will_retry` that a failure now will be retried.
        """
        target = RequestTarget.of(spelled or url)
        given = {name.lower() for name, _ in headers}
        if (
            via
            and "referer" not in given
            and (source := self._referer(RequestTarget.of(via), target))
        ):
            headers = (("Referer", source), *headers)
        to_proxy = self._proxy is not None and target.scheme == "http"
        standard = self._standard_headers
        if not given.isdisjoint(STANDARD_HEADER_NAMES):
            standard = without_headers(standard, given)
        request = get_request(target, standard, headers, to_proxy=to_proxy)
        limit = longest_body or self._settings.longest_body
        attempt = FetchAttempt(url, target, request, limit, will_retry, login=self._logins(target))
        return await self._run(attempt, private_ok, has_answered)

    async def send(
        self,
        request: ForwardedRequest,
        *,
        private_ok: bool = False,
        longest_body: Callable[[str], int] | None = None,
        longest_time: Callable[[str], float | None] | None = None,
        has_answered: bool = False,
        will_retry: bool = False,
        uses_login: bool = True,
        needs_valid_tls: bool = False,
    ) -> Fetch:
        """Like `fetch`, with the caller's method, headers and body, and no standard headers.

        `max_body_seconds` gives the time allowed for a body of a media type, such as an event
        stream, counted from its head. None leaves only the usual timeouts.
        """
        target = request.target()
        to_proxy = self._proxy is not None and target.scheme == "http"
        attempt = FetchAttempt(
            request.url,
            target,
            request.encode(target, to_proxy=to_proxy),
            longest_body or self._settings.longest_body,
            will_retry,
            is_idempotent=request.is_idempotent,
            expects_body=request.method != "HEAD",
            login=self._logins(target) if uses_login else None,
            needs_valid_tls=needs_valid_tls,
            longest_time=longest_time,
        )
        return await self._run(attempt, private_ok, has_answered)

    async def close(self) -> None:
        self._pool.close()
        self._network.close()
        if self._proxy_probes:
            self._proxy_probes.close()
        await self._resolver.close()

    async def _run(self, attempt: FetchAttempt, private_ok: bool, has_answered: bool) -> Fetch:
        target = attempt.target
        if site := self._sites.find(target.host):
            agent = {"User-Agent": user_agent(site.user_agent, self._contact)}
            headers = (
                site.headers
                if site.user_agent == self._settings.user_agent
                else agent | site.headers
            )
            attempt.request = with_headers(attempt.request, headers)
        attempt.start()
        try:
            if target.port in UNSAFE_PORTS and not private_ok:
                raise FetchError(FetchFailure.UNSAFE_PORT, f"port {target.port}")
            if self._proxy is None:
                return await self._fetch_directly(attempt, private_ok)
            if address := literal_address(target.host):
                self._guard.select((address,), private_ok=private_ok)
            return await self._fetch_by_proxy(self._proxy, attempt)
        except FetchError as error:
            failure, duration = error.failure, attempt.duration
            if await self._is_outage(attempt, error, has_answered):
                failure = FetchFailure.NETWORK
                self._pool.dead.clear()
                self._resolver.forget_failure(target.host)
            return attempt.to_failure(failure, error.detail, duration)

    def _referer(self, source: RequestTarget, target: RequestTarget) -> str | None:
        return referer(source, target, is_private=self._logins(source) is not None)

    async def _is_outage(
        self, attempt: FetchAttempt, error: FetchError, has_answered: bool
    ) -> bool:
        host, network = attempt.target.host, self._network
        if error.failure not in _OUTAGE_FAILURES:
            return False
        # The proxy declined the tunnel, which is not how it says that it cannot reach a site.
        if error.failure is FetchFailure.TUNNEL and _is_declined(error):
            return False
        if error.failure is FetchFailure.DNS and not network.has_enough_servers:
            return not await self._direct_probes.can_resolve_in_tld(host)
        server = attempt.address or registered_domain(host)
        was_reached = not self._proxy and (
            error.failure is FetchFailure.TIMEOUT or error.detail.endswith(REFUSED)
        )
        was_working = has_answered and not (was_reached and network.has_responses)
        return await network.is_down(server, was_working=was_working, will_retry=attempt.will_retry)

    async def _fetch_by_proxy(self, proxy: Proxy, attempt: FetchAttempt) -> HttpExchange:
        target, probes = attempt.target, self._proxy_probes
        exchange = await self._fetch_from(proxy.host, proxy.port, attempt)
        is_error = target.scheme == "http" and exchange.status in PROXY_STATUSES
        if (
            is_error
            and probes
            and await probes.is_own_page(exchange.head, exchange.content(MAX_ERROR_PAGE))
        ):
            exchange.close()
            raise FetchError(FetchFailure.CONNECTION, f"the proxy answered {exchange.status}")
        self._network.note_response(registered_domain(target.host), target)
        return exchange

    async def _fetch_directly(self, attempt: FetchAttempt, private_ok: bool) -> HttpExchange:
        # Connect to the address that the guard checked, so that DNS rebinding cannot change it.
        host, port, requested_at = attempt.target.host, attempt.target.port, attempt.clock
        literal = literal_address(host)
        addresses = (literal,) if literal else await self._resolver.resolve(host)
        errors, check = [], partial(self._pool.dead.check, will_retry=attempt.will_retry)
        for address in self._guard.select(addresses, private_ok=private_ok):
            attempt.address = address
            try:
                await self._address_limit.acquire(
                    address, partial(check, address, port, requested_at)
                )
                try:
                    exchange = await self._fetch_from(address, port, attempt)
                finally:
                    self._address_limit.release(address)
            except FetchError as error:
                if error.failure is not FetchFailure.CONNECTION:
                    raise
                errors.append(f"{address}: {error.detail}")
            else:
                if not exchange.truncated:
                    self._network.note_response(address, attempt.target)
                return exchange
        raise FetchError(FetchFailure.CONNECTION, "; ".join(errors))

    async def _fetch_from(self, address: str, port: int, attempt: FetchAttempt) -> HttpExchange:
        target, pool = attempt.target, self._pool
        route = Route(address, port, target.scheme, target.authority)
        if pool.bandwidth:
            await pool.bandwidth.wait()
        await self._sockets.acquire()
        try:
            attempt.start()
            # A request that must not be repeated gets a new connection, which cannot be stale.
            if attempt.is_idempotent and (connection := pool.reuse(route)):
                try:
                    return await self._exchange(route, connection, attempt, is_new=False)
                except FetchError as error:
                    # The server may have dropped the idle connection, or left bytes on it.
                    if error.failure not in (FetchFailure.EMPTY, FetchFailure.NOT_HTTP):
                        raise
            return await self._exchange(route, await pool.open(route, target), attempt, is_new=True)
        finally:
            self._sockets.release()

    async def _exchange(
        self, route: Route, connection: HttpConnection, attempt: FetchAttempt, *, is_new: bool
    ) -> HttpExchange:
        proxy = self._proxy if route.scheme == "http" else None
        login, target = attempt.login, attempt.target
        # A connection has notes only if its TLS was not verified, so any server may have answered.
        if connection.notes:
            if attempt.needs_valid_tls:
                self._pool.release(route, connection, keep=True)
                raise FetchError(FetchFailure.TLS, "the certificate is not valid")
            login = login if login and login.allows_unverified else None
        request, added = login.add_to(attempt.request, target) if login else (attempt.request, ())
        if proxy and proxy.authorization:
            request = with_secrets(request, proxy.authorization)
        payload = SpooledTemporaryFile(_MAX_IN_MEMORY, dir=self._scratch)  # noqa: SIM115
        # Like a browser, accept HTTP/0.9 only on the default ports.
        is_web_port = target.port in (80, 443)
        timeout = ResponseTimeout(connection, self._sites.crawl(target.host), attempt.duration)
        reader = ResponseReader(
            payload,
            attempt.longest_body,
            allows_http09=is_new and is_web_port,
            expects_body=attempt.expects_body,
            on_head=partial(timeout.limit_body, limit) if (limit := attempt.longest_time) else None,
        )
        try:
            await connection.exchange(request, reader)
            if proxy and reader.head.status == 407:
                raise FetchError(FetchFailure.PROXY, "the proxy answered 407")
        except BaseException:
            payload.close()
            raise
        finally:
            timeout.stop()
            self._pool.release(route, connection, keep=reader.keeps_alive)
        drip = ("slow-drip",) if timeout.was_too_slow and reader.truncated else ()
        exchange = attempt.to_exchange(reader, connection.notes + drip)
        return login.withhold(exchange, added) if login else exchange


def _is_declined(error: FetchError) -> bool:
    return error.detail.endswith(tuple(f"answered {status}" for status in _DECLINED_STATUSES))
