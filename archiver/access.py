"""Access rules, and the gate that they make for one visitor."""

import ipaddress
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from archiver.capture import Capture
from archiver.dates import to_timestamp
from archiver.urls import KeyRange, Match, key_ranges


@dataclass(frozen=True, slots=True, kw_only=True)
class Rule:
    """Hides the captures that meet all of its conditions."""

    id: str
    reason: str
    author: str
    created: str
    url: str | None = None
    match: Match = Match.EXACT
    sha256: str | None = None
    #: Where the operator pointed to that content. It is no condition, only a name for the rule.
    found_at: str | None = None
    since: str | None = None
    until: str | None = None
    #: Hides only captures newer than this many days.
    embargo_days: int | None = None
    #: Visitors from these networks, such as a reading room's, are not held back.
    networks: tuple[str, ...] = ()
    lifted: str | None = None
    lifted_by: str | None = None
    lifted_reason: str | None = None


@dataclass(frozen=True, slots=True)
class Visitor:
    #: The network address that we believe, if any.
    address: str | None = None

    def is_in(self, networks: Iterable[str]) -> bool:
        try:
            address = ipaddress.ip_address(self.address or "")
        except ValueError:
            return False
        address = getattr(address, "ipv4_mapped", None) or address
        return any(address in ipaddress.ip_network(network) for network in networks)


@dataclass(frozen=True, slots=True, kw_only=True)
class Bar:
    """A rule as a query applies it: it hides what meets every condition that is not None."""

    keys: KeyRange | None = None
    sha256: str | None = None
    since: str | None = None
    until: str | None = None

    def hides(self, urlkey: str, timestamp: str, sha256: str | None) -> bool:
        return (
            (self.keys is None or urlkey in self.keys)
            and (self.sha256 is None or sha256 == self.sha256)
            and (self.since is None or timestamp >= self.since)
            and (self.until is None or timestamp <= self.until)
        )


@dataclass(frozen=True, slots=True)
class Gate:
    """All that is hidden from one visitor at one moment. The empty gate hides nothing."""

    bars: tuple[Bar, ...] = ()
    #: This visitor sees things that others may not, so no cache may keep the reply.
    privileged: bool = False
    # The bars by the first key that they cover, else by their content, else under None.
    _index: dict[str | None, list[Bar]] = field(init=False, repr=False, compare=False)
    _key_lengths: set[int] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        index: dict[str | None, list[Bar]] = {}
        for bar in self.bars:
            index.setdefault(bar.keys.low if bar.keys else bar.sha256, []).append(bar)
        object.__setattr__(self, "_index", index)
        object.__setattr__(self, "_key_lengths", {len(b.keys.low) for b in self.bars if b.keys})

    @classmethod
    def of(cls, rules: Iterable[Rule], visitor: Visitor) -> "Gate":
        bars: list[Bar] = []
        privileged = False
        for rule in rules:
            if rule.lifted:
                continue
            if visitor.is_in(rule.networks):
                privileged = True
            else:
                bars += _bars(rule)
        return cls(tuple(bars), privileged)

    def hides(self, urlkey: str, timestamp: str, sha256: str | None) -> bool:
        # A rule covers one key or all that start alike, so its first key is a prefix of the rest.
        for name in (None, sha256, *(urlkey[:length] for length in self._key_lengths)):
            for bar in self._index.get(name, ()):
                if bar.hides(urlkey, timestamp, sha256):
                    return True
        return False

    def bars_within(self, keys: KeyRange | None) -> tuple[Bar, ...]:
        """The bars that could hide a capture with one of these keys."""
        return tuple(bar for bar in self.bars if not (keys and bar.keys) or keys.overlaps(bar.keys))

    def admits(self, capture: Capture) -> bool:
        return not self.hides(capture.urlkey, capture.timestamp, capture.sha256)


#: The operator's gate.
OPEN = Gate()


def embargo_clock() -> datetime:
    """The time from which embargoes count back. It moves by minutes, so a gate can be reused."""
    return datetime.now(UTC).replace(second=0, microsecond=0)


def _bars(rule: Rule) -> list[Bar]:
    since = rule.since
    if rule.embargo_days is not None:
        since = max(since or "", to_timestamp(embargo_clock() - timedelta(rule.embargo_days)))
    ranges = key_ranges(rule.url, rule.match) if rule.url else (None,)
    return [Bar(keys=keys, sha256=rule.sha256, since=since, until=rule.until) for keys in ranges]
