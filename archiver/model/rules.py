"""Access rules, and the access filter that they make for one visitor."""

import ipaddress
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from enum import IntEnum
from functools import lru_cache
from itertools import accumulate

from archiver.model.capture import Capture
from archiver.model.crawl import Crawl
from archiver.model.dates import to_timestamp
from archiver.urls import KeyRange, Match, join_ranges, key_ranges


class Restriction(IntEnum):
    """What a visitor is told of a hidden capture. Of several rules, the highest decides."""

    #: Its title and date, and that it can be read in the reading room.
    LISTED = 1
    #: That it can be read in the reading room.
    READING_ROOM = 2
    #: That it may not be shown.
    BLOCKED = 3
    #: Nothing: it looks as if it had never been captured.
    ABSENT = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class AccessRule:
    """A rule that hides the captures that meet all of its conditions, or an owner's permission."""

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
    #: Hides only the captures of the crawl with this name, and of its patches.
    crawl: str | None = None
    #: With `networks`: other visitors may see the titles and dates.
    listed: bool = False
    #: If set, this hides nothing. It opens `url`, despite the rules that are `legal_deposit`.
    permitted_by: str | None = None
    #: The day on which that permission was given, as an ISO date.
    permitted_on: str | None = None

    @property
    def legal_deposit(self) -> bool:
        """Whether it keeps the whole archive to a reading room. No other yields to a permission."""
        return bool(self.networks) and not (self.url or self.sha256 or self.crawl)

    @property
    def restriction(self) -> Restriction:
        if self.networks:
            return Restriction.LISTED if self.listed else Restriction.READING_ROOM
        return Restriction.ABSENT if self.crawl else Restriction.BLOCKED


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


class KeySet:
    """Any number of ranges of URL keys. It is compared by identity, so it is cheap to hash."""

    def __init__(self, ranges: Iterable[KeyRange]) -> None:
        self.ranges = tuple(ranges)
        self._joined = join_ranges(self.ranges)
        self._lows = [keys.low for keys in self._joined]

    def __contains__(self, urlkey: str) -> bool:
        after = bisect_right(self._lows, urlkey)
        return after > 0 and urlkey in self._joined[after - 1]

    def overlapping(self, keys: KeyRange) -> Iterator[KeyRange]:
        first = max(bisect_right(self._lows, keys.low) - 1, 0)
        return filter(keys.overlaps, self._joined[first : bisect_left(self._lows, keys.high)])


@dataclass(frozen=True, slots=True, kw_only=True)
class RuleCondition:
    """A rule as a query applies it: it hides what meets every condition that is not None."""

    keys: KeyRange | None = None
    sha256: str | None = None
    since: str | None = None
    until: str | None = None
    #: The name and the uid of each crawl.
    crawls: frozenset[str] | None = None
    #: The keys that their owners have opened. Only a condition without `keys` has any.
    outside: KeySet | None = None
    restriction: Restriction = Restriction.BLOCKED

    def hides(
        self, urlkey: str, timestamp: str, sha256: str | None, crawl: str | None = None
    ) -> bool:
        """A `crawl` of None could be any."""
        return (
            (self.keys is None or urlkey in self.keys)
            and (self.sha256 is None or sha256 == self.sha256)
            and (self.since is None or timestamp >= self.since)
            and (self.until is None or timestamp <= self.until)
            and (self.crawls is None or crawl is None or crawl in self.crawls)
            and (self.outside is None or urlkey not in self.outside)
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
        self._others: list[RuleCondition] = []
        self._narrowed: dict[Restriction, AccessFilter] = {}
        periods = []
        for condition in conditions:
            if condition.keys:
                self._by_first_key.setdefault(condition.keys.low, []).append(condition)
            elif condition.sha256:
                self._by_content.setdefault(condition.sha256, []).append(condition)
            elif condition.crawls or condition.outside:
                self._others.append(condition)
            else:
                periods.append((condition.since or "", condition.until or "9" * 14))
        self._first_keys = sorted(self._by_first_key)
        self._key_lengths = sorted(set(map(len, self._first_keys)))
        # For date-only conditions: each start, and the latest end of those that start by then.
        periods.sort()
        self._starts = [since for since, _ in periods]
        self._ends = list(accumulate((until for _, until in periods), max))

    @classmethod
    def of(
        cls, rules: Iterable[AccessRule], visitor: Visitor, crawls: Sequence[Crawl] = ()
    ) -> "AccessFilter":
        """`crawls` are the archive's. They are needed if a rule names one."""
        active = [rule for rule in rules if not rule.lifted]
        hiding = [rule for rule in active if not rule.permitted_by]
        applying = [rule for rule in hiding if not visitor.is_in(rule.networks)]
        permitted = (rule for rule in active if rule.permitted_by)
        opened = KeySet(keys for rule in permitted for keys in _key_ranges(rule.url, rule.match))
        conditions: list[RuleCondition] = []
        # A site with a login has a rule for each of its crawls. Together they make one condition.
        by_crawl: dict[RuleCondition, set[str]] = {}
        for rule in applying:
            for condition in _conditions_of(rule, opened):
                if rule.crawl:
                    by_crawl.setdefault(condition, set()).add(rule.crawl)
                else:
                    conditions.append(condition)
        conditions += (
            replace(condition, crawls=_with_patches(names, crawls))
            for condition, names in by_crawl.items()
        )
        return cls(tuple(conditions), privileged=len(applying) < len(hiding))

    def at_least(self, restriction: Restriction) -> "AccessFilter":
        """The filter of those rules that restrict so much or more."""
        if restriction not in self._narrowed:
            kept = tuple(each for each in self.conditions if each.restriction >= restriction)
            is_same = len(kept) == len(self.conditions)
            self._narrowed[restriction] = self if is_same else AccessFilter(kept, self.privileged)
        return self._narrowed[restriction]

    def restriction(
        self, urlkey: str, timestamp: str, sha256: str | None, crawl: str | None
    ) -> Restriction | None:
        """What the visitor may be told of a capture, or None if it is not hidden."""
        filters = ((each, self.at_least(each)) for each in reversed(Restriction))
        return next((r for r, f in filters if f.hides(urlkey, timestamp, sha256, crawl)), None)

    def hides(
        self, urlkey: str, timestamp: str, sha256: str | None, crawl: str | None = None
    ) -> bool:
        """`crawl` is a name or a uid. If it is None, a rule on any crawl applies."""
        if not self.conditions:
            return False
        started = bisect_right(self._starts, timestamp)
        if started and timestamp <= self._ends[started - 1]:
            return True
        conditions = *self._others, *self._by_content.get(sha256, ()), *self._with_prefix_of(urlkey)
        return any(condition.hides(urlkey, timestamp, sha256, crawl) for condition in conditions)

    def conditions_within(self, keys: KeyRange | None) -> tuple[RuleCondition, ...]:
        """The conditions that could hide a capture with one of these keys."""
        if keys is None:
            return self.conditions
        first_keys = self._first_keys
        inside = first_keys[bisect_right(first_keys, keys.low) : bisect_left(first_keys, keys.high)]
        return (
            *(_narrowed_to(condition, keys) for condition in self._keyless),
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
        return not self.hides(capture.urlkey, capture.timestamp, capture.sha256, capture.crawl)


#: The operator's filter, which hides nothing.
UNRESTRICTED = AccessFilter()


def embargo_clock() -> datetime:
    """The time from which embargoes count back, in whole minutes so filters can be cached."""
    return datetime.now(UTC).replace(second=0, microsecond=0)


def _with_patches(names: set[str], crawls: Sequence[Crawl]) -> frozenset[str]:
    # A crawl whose name is lost could be any that a rule names.
    uids = {crawl.uid for crawl in crawls if crawl.name in names or crawl.has_lost_name}
    patches = [crawl for crawl in crawls if crawl.patch_of in uids]
    return frozenset((*names, *uids, *(each for p in patches for each in (p.name, p.uid))))


def _narrowed_to(condition: RuleCondition, keys: KeyRange) -> RuleCondition:
    if not condition.outside:
        return condition
    opened = KeySet(condition.outside.overlapping(keys))
    return replace(condition, outside=opened if opened.ranges else None)


def _conditions_of(rule: AccessRule, opened: KeySet) -> list[RuleCondition]:
    since = rule.since
    if rule.embargo_days is not None:
        since = max(since or "", to_timestamp(embargo_clock() - timedelta(rule.embargo_days)))
    ranges = _key_ranges(rule.url, rule.match) if rule.url else (None,)
    return [
        RuleCondition(
            keys=keys,
            sha256=rule.sha256,
            since=since,
            until=rule.until,
            outside=opened if rule.legal_deposit and opened.ranges else None,
            restriction=rule.restriction,
        )
        for keys in ranges
    ]
