"""Access rules, and the access filter that they make for one visitor."""

import ipaddress
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import accumulate

from archiver.model.capture import Capture
from archiver.model.dates import to_timestamp
from archiver.urls import KeyRange, Match, key_ranges


@dataclass(frozen=True, slots=True, kw_only=True)
class AccessRule:
    """A rule that hides the captures that meet all of its conditions."""

    id: str
    reason: str
    author: str
    created: str
    url: str | None = None
    match: Match = Match.EXACT
    sha256: str | None = None
    #: The URL at which the operator found that content. It labels the rule and is not a condition.
    found_at: str | None = None
    since: str | None = None
    until: str | None = None
    #: Hides only captures newer than this many days.
    embargo_days: int | None = None
    #: Visitors from these networks, such as a reading room's, are exempt.
    networks: tuple[str, ...] = ()
    lifted: str | None = None
    lifted_by: str | None = None
    lifted_reason: str | None = None


@dataclass(frozen=True, slots=True)
class Visitor:
    """A person or program that reads the archive, identified by IP address."""

    #: The client's IP address, if it is known and trusted.
    address: str | None = None

    def is_in(self, networks: Iterable[str]) -> bool:
        address = _address(self.address or "")
        return address is not None and any(address in _network(each) for each in networks)


#: Large, because each filter is built from all the rules: every minute, if there is an embargo.
_CACHE_SIZE = 1 << 18
_network = lru_cache(_CACHE_SIZE)(ipaddress.ip_network)
_key_ranges = lru_cache(_CACHE_SIZE)(key_ranges)


@lru_cache(maxsize=256)
def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


@dataclass(frozen=True, slots=True, kw_only=True)
class RuleCondition:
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


class AccessFilter:
    """What is hidden from one visitor at one moment. With no conditions, nothing is."""

    def __init__(
        self, conditions: tuple[RuleCondition, ...] = (), privileged: bool = False
    ) -> None:
        self.conditions = conditions
        #: This visitor sees things that others may not, so no cache may keep the response.
        self.privileged = privileged
        self._keyless = tuple(condition for condition in conditions if not condition.keys)
        self._by_first_key: dict[str, list[RuleCondition]] = {}
        self._by_content: dict[str | None, list[RuleCondition]] = {}
        periods = []
        for condition in conditions:
            if condition.keys:
                self._by_first_key.setdefault(condition.keys.low, []).append(condition)
            elif condition.sha256:
                self._by_content.setdefault(condition.sha256, []).append(condition)
            else:
                periods.append((condition.since or "", condition.until or "9" * 14))
        self._first_keys = sorted(self._by_first_key)
        self._key_lengths = sorted(set(map(len, self._first_keys)))
        # For date-only conditions: each start, and the latest end of those that start by then.
        periods.sort()
        self._starts = [since for since, _ in periods]
        self._ends = list(accumulate((until for _, until in periods), max))

    @classmethod
    def of(cls, rules: Iterable[AccessRule], visitor: Visitor) -> "AccessFilter":
        conditions: list[RuleCondition] = []
        privileged = False
        for rule in rules:
            if rule.lifted:
                continue
            if visitor.is_in(rule.networks):
                privileged = True
            else:
                conditions += _conditions_of(rule)
        return cls(tuple(conditions), privileged)

    def hides(self, urlkey: str, timestamp: str, sha256: str | None) -> bool:
        if not self.conditions:
            return False
        started = bisect_right(self._starts, timestamp)
        if started and timestamp <= self._ends[started - 1]:
            return True
        conditions = (*self._by_content.get(sha256, ()), *self._with_prefix_of(urlkey))
        return any(condition.hides(urlkey, timestamp, sha256) for condition in conditions)

    def conditions_within(self, keys: KeyRange | None) -> tuple[RuleCondition, ...]:
        """The conditions that could hide a capture with one of these keys."""
        if keys is None:
            return self.conditions
        first_keys = self._first_keys
        inside = first_keys[bisect_right(first_keys, keys.low) : bisect_left(first_keys, keys.high)]
        return (
            *self._keyless,
            *(
                condition
                for condition in self._with_prefix_of(keys.low)
                if condition.keys and keys.overlaps(condition.keys)
            ),
            *(condition for key in inside for condition in self._by_first_key[key]),
        )

    def _with_prefix_of(self, urlkey: str) -> Iterator[RuleCondition]:
        # A rule covers one key or one prefix, so its first key is a prefix of all its others.
        for length in self._key_lengths:
            if length > len(urlkey):
                return
            yield from self._by_first_key.get(urlkey[:length], ())

    def admits(self, capture: Capture) -> bool:
        return not self.hides(capture.urlkey, capture.timestamp, capture.sha256)


#: The operator's filter, which hides nothing.
UNRESTRICTED = AccessFilter()


def embargo_clock() -> datetime:
    """The time from which embargoes count back, in whole minutes so filters can be cached."""
    return datetime.now(UTC).replace(second=0, microsecond=0)


def _conditions_of(rule: AccessRule) -> list[RuleCondition]:
    since = rule.since
    if rule.embargo_days is not None:
        since = max(since or "", to_timestamp(embargo_clock() - timedelta(rule.embargo_days)))
    ranges = _key_ranges(rule.url, rule.match) if rule.url else (None,)
    return [
        RuleCondition(keys=keys, sha256=rule.sha256, since=since, until=rule.until)
        for keys in ranges
    ]
