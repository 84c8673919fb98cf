"""Keeping access rules: in the store, which is the truth, and in the catalog, for servers."""

import dataclasses
import getpass
import ipaddress
import json
import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from archiver.catalog import Catalog, rules
from archiver.errors import NotArchived, UsageError
from archiver.model.dates import now, parse_range
from archiver.model.rules import AccessFilter, AccessRule, Visitor, embargo_clock
from archiver.store import layout
from archiver.store.replicated import Stores
from archiver.urls import Match, expand_wildcard, key_ranges, site, typed_url

MAX_EMBARGO_DAYS = 100 * 366
_SHA256 = re.compile(r"(?:sha-?256:)?([0-9a-f]{64})")


def encode(rule: AccessRule) -> str:
    return json.dumps(dataclasses.asdict(rule), indent=2) + "\n"


def decode(text: str | bytes) -> AccessRule:
    values = json.loads(text)
    return AccessRule(
        **values | {"match": Match(values["match"]), "networks": tuple(values["networks"])}
    )


@dataclass
class _Edition:
    """The rules as they stood after one change, and the gates made from them so far."""

    change: tuple[int, str]
    rules: list[AccessRule]
    access_filters: dict[tuple[object, ...], tuple[datetime | None, AccessFilter]] = field(
        default_factory=dict
    )

    def __post_init__(self) -> None:
        standing = [rule for rule in self.rules if not rule.lifted]
        self._rooms = {rule.networks for rule in standing if rule.networks}
        self._has_embargo = any(rule.embargo_days is not None for rule in standing)

    def access_filter(self, visitor: Visitor) -> AccessFilter:
        rooms = tuple(room for room in self._rooms if visitor.is_in(room))
        clock = embargo_clock() if self._has_embargo else None
        known = self.access_filters.get(rooms)
        if known is None or known[0] != clock:
            known = self.access_filters[rooms] = (clock, AccessFilter.of(self.rules, visitor))
        return known[1]


class Rulebook:
    def __init__(self, catalog: Catalog, writable_stores: Callable[[], Stores]) -> None:
        self._catalog = catalog
        self._writable_stores = writable_stores
        self._edition = _Edition((0, ""), [])

    def rules(self) -> list[AccessRule]:
        """Every rule, oldest first, lifted ones too."""
        return self._current().rules

    def access_filter(self, visitor: Visitor) -> AccessFilter:
        """Raises, and so refuses all, if the rules cannot be read."""
        return self._current().access_filter(visitor)

    def _current(self) -> _Edition:
        edition = self._edition
        with self._catalog.read() as connection:
            change = rules.last_change(connection)
            if change != edition.change:
                every = sorted(map(decode, rules.every(connection)), key=lambda rule: rule.created)
                edition = self._edition = _Edition(change, every)
        return edition

    def block(
        self,
        url: str | None = None,
        *,
        reason: str,
        author: str | None = None,
        match: Match | str | None = None,
        sha256: str | None = None,
        found_at: str | None = None,
        since: str | None = None,
        until: str | None = None,
        embargo_days: int | None = None,
        networks: Sequence[str] = (),
        dry_run: bool = False,
    ) -> AccessRule:
        """Make a rule from what an operator typed. One that already stands is not made twice.

        With `dry_run`, the rule is checked and returned, but not put in force.
        """
        if not reason.strip():
            raise UsageError("A rule needs its reason. Give one with --reason.")
        if not (url or sha256 or networks) and embargo_days is None:
            raise UsageError("Say what to hide: a URL, --sha256, --embargo or --reading-room.")
        if embargo_days is not None and not 0 < embargo_days <= MAX_EMBARGO_DAYS:
            raise UsageError(f"An embargo lasts from 1 to {MAX_EMBARGO_DAYS:,} days.")
        if match and not url:
            raise UsageError("--match says how much a URL stands for. Give the URL too.")
        url, match = _target(url, match) if url is not None else (None, Match.EXACT)
        first, last = parse_range(since, until)
        rule = AccessRule(
            id=secrets.token_hex(6),
            reason=reason.strip(),
            author=author or _user(),
            created=now(),
            url=url,
            match=match,
            sha256=None if sha256 is None else _digest(sha256),
            found_at=found_at,
            since=first,
            until=last,
            embargo_days=embargo_days,
            networks=tuple(map(_network, networks)),
        )
        for old in self.rules():
            if old == dataclasses.replace(rule, id=old.id, author=old.author, created=old.created):
                return old
        if not dry_run:
            self.save(rule)
        return rule

    def lift(
        self,
        name: str,
        *,
        match: Match | str | None = None,
        reason: str | None = None,
        author: str | None = None,
    ) -> list[AccessRule]:
        """Lift the rule with this id, or those made for this URL or digest. They stay on record."""
        standing = [rule for rule in self.rules() if not rule.lifted]
        named = [rule for rule in standing if name.strip().lower() in (rule.id, rule.sha256)]
        named = named or _made_for(standing, name, match)
        if not named:
            raise NotArchived(
                f"No standing rule was made for {name!r}, though a wider one may hide it. "
                "To list the rules with their ids: archiver rules"
            )
        record = {"lifted": now(), "lifted_by": author or _user(), "lifted_reason": reason}
        lifted = [dataclasses.replace(rule, **record) for rule in named]  # type: ignore[arg-type]
        for rule in lifted:
            self.save(rule)
        return lifted

    def save(self, rule: AccessRule) -> None:
        text = encode(rule)
        self._writable_stores().put(layout.rule_key(rule.id), text.encode())
        with self._catalog.write() as connection:
            rules.save(connection, rule.id, text)


def _target(text: str, match: Match | str | None) -> tuple[str, Match]:
    typed, asked = text.strip(), Match(match) if match else None
    if subdomains := re.match(r"(?:https?://)?(\*\.[^/]+)/?\*?$", typed, re.I):
        text, asked = subdomains[1], Match.DOMAIN
    text, wanted = expand_wildcard(text, asked)
    url = typed_url(text.lstrip(".") if wanted is Match.DOMAIN else text)
    if re.match("/[^/]", typed) or "*" in site(url):
        raise UsageError(
            f"{typed!r} names no site, so it would hide nothing. Write it like example.pt/page, "
            "example.pt/folder/* or *.example.pt."
        )
    return url, wanted


def _made_for(standing: list[AccessRule], text: str, match: Match | str | None) -> list[AccessRule]:
    """The rules of this match that name the URL; with no match given, the narrowest there are."""
    url, wanted = _target(text, match)
    covered = key_ranges(url, wanted)
    named = [
        r for r in standing if (own := r.url or r.found_at) and key_ranges(own, wanted) == covered
    ]
    # Lifting the block on a home page must not also lift the one on its whole site.
    for kind in (wanted,) if match or wanted is not Match.EXACT else Match:
        if found := [rule for rule in named if rule.match is kind]:
            return found
    return []


def _digest(text: str) -> str:
    if found := _SHA256.fullmatch(text.strip().lower()):
        return found[1]
    raise UsageError(
        f"{text!r} is not a SHA-256. Give the 64 hex digits that `archiver captures --json` shows."
    )


def _network(text: str) -> str:
    try:
        return str(ipaddress.ip_network(text.strip(), strict=False))
    except ValueError:
        raise UsageError(f"{text!r} is not a network. Write it like 192.0.2.0/24.") from None


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "operator"
