"""Who is asking, and how often they may."""

import ipaddress
import math
import mmap
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

Address = ipaddress.IPv4Address | ipaddress.IPv6Address


@dataclass(frozen=True, slots=True)
class Client:
    #: None when a trusted proxy did not say, or said something that is no address.
    address: Address | None
    #: On this machine, and not come through a trusted proxy.
    is_local: bool = False


class Proxies:
    """The reverse proxies whose X-Forwarded-For is believed."""

    def __init__(self, networks: Iterable[str]) -> None:
        self._networks = [ipaddress.ip_network(network) for network in networks]

    def client(self, peer: str, forwarded_for: str | None) -> Client:
        address = _parse(peer)
        if forwarded_for is None or not self._trusts(address):
            return Client(address, address is not None and address.is_loopback)
        # Each proxy appends its own peer. All before the first stranger is that stranger's word.
        for hop in reversed(forwarded_for.split(",")):
            address = _parse(hop.strip()[:64])
            if not self._trusts(address):
                break
        return Client(address)

    def _trusts(self, address: Address | None) -> bool:
        return address is not None and any(address in network for network in self._networks)


@lru_cache(maxsize=4096)
def _parse(text: str) -> Address | None:
    if text.startswith("["):
        text = text[1:].partition("]")[0]
    elif text.count(":") == 1:
        text = text.partition(":")[0]
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


class RateLimit:
    """Lets each client make a minute's requests at once, and then holds it to the steady rate.

    The table is shared with the processes forked after it is made. Its size is fixed, so two
    clients in a million share a place; and it has no lock, so a race can let one more request by.
    """

    _PLACES = 1 << 20

    def __init__(self, per_minute: int) -> None:
        self._interval = 60 / per_minute if per_minute else 0
        self._paid_until = memoryview(mmap.mmap(-1, 8 * self._PLACES)).cast("d")

    def wait(self, client: Client) -> int:
        """Count a request and give 0, or refuse it and give the seconds to wait."""
        if client.is_local or not self._interval:
            return 0
        # One subscriber holds a whole /64 of IPv6.
        place = hash(client.address.packed[:8] if client.address else b"") % self._PLACES
        now = time.monotonic()
        owed = max(self._paid_until[place] - now, 0) + self._interval
        if owed > 60:
            return math.ceil(owed - 60)
        self._paid_until[place] = now + owed
        return 0
