"""The address guard: a link from the web must not lead into the library's own network."""

import re
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from archiver.model.crawl_log import FetchFailure
from spiders.fetch.request import RequestTarget
from spiders.fetch.result import FetchError

#: The Fetch standard's bad ports, which belong to mail, file and other services.
UNSAFE_PORTS = frozenset({
    0, 1, 7, 9, 11, 13, 15, 17, 19, 20, 21, 22, 23, 25, 37, 42, 43, 53, 69, 77, 79, 87, 95, 101,
    102, 103, 104, 109, 110, 111, 113, 115, 117, 119, 123, 135, 137, 139, 143, 161, 179, 389, 427,
    465, 512, 513, 514, 515, 526, 530, 531, 532, 540, 548, 554, 556, 563, 587, 601, 636, 989, 990,
    993, 995, 1719, 1720, 1723, 2049, 3659, 4045, 4190, 5060, 5061, 6000, 6566, 6665, 6666, 6667,
    6668, 6669, 6679, 6697, 10080,
})  # fmt: skip

_ADDRESSES_PER_FAMILY = 2
_LITERAL = re.compile(r"[\d.]+|.*:.*")
_LOCALHOST = re.compile(r"(?:.*\.)?localhost\.?")
_NAT64 = ip_network("64:ff9b::/96")


def endpoint(url: str) -> tuple[str, int]:
    """The host and port of a normalized URL."""
    target = RequestTarget.of(url)
    return target.host, target.port


@lru_cache(maxsize=10_000)
def literal_address(host: str) -> str | None:
    """The IP address of a host that needs no DNS: an address literal, or localhost."""
    if _LOCALHOST.fullmatch(host):
        return "127.0.0.1"
    try:
        return str(ip_address(host)) if _LITERAL.fullmatch(host) else None
    except ValueError:
        return None


def names_private_address(url: str) -> bool:
    address = literal_address(RequestTarget.of(url).host)
    return address is not None and not _is_public(address)


class AddressGuard:
    """Allows public IP addresses, and those in `private_networks`."""

    def __init__(self, private_networks: Iterable[str]) -> None:
        self._networks = [ip_network(network) for network in private_networks]

    def allows(self, address: str) -> bool:
        return _is_public(address) or any(_unwrap(address) in net for net in self._networks)

    def select(self, addresses: tuple[str, ...], *, private_ok: bool) -> list[str]:
        """The addresses to try, IPv4 first. Raises `FetchError` if none is allowed."""
        allowed = [address for address in addresses if private_ok or self.allows(address)]
        if not allowed:
            raise FetchError(FetchFailure.PRIVATE_ADDRESS, addresses[0])
        ipv4 = [address for address in allowed if ":" not in address]
        ipv6 = [address for address in allowed if ":" in address]
        return ipv4[:_ADDRESSES_PER_FAMILY] + ipv6[:_ADDRESSES_PER_FAMILY]


@lru_cache(maxsize=10_000)
def _is_public(address: str) -> bool:
    ip = _unwrap(address)
    is_site_local = isinstance(ip, IPv6Address) and ip.is_site_local
    return ip.is_global and not (ip.is_multicast or ip.is_reserved or is_site_local)


def _unwrap(address: str) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 address embeds, or else the address itself."""
    ip = ip_address(address)
    if isinstance(ip, IPv4Address):
        return ip
    if ip in _NAT64:
        return IPv4Address(ip.packed[-4:])
    return ip.ipv4_mapped or ip.sixtofour or ip
