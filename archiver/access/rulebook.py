"""Stores access rules: in the store, which is authoritative, and in the catalog, for servers."""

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
class _RuleSet:
    """One revision of the rules, with a cache of the access filters made from it."""

    change: tuple[int, str]
    rules: list[AccessRule]
    access_filters: dict[tuple[object, ...], tuple[datetime | None, AccessFilter]] = field(
        default_factory=dict
    )

    def __post_init__(self) -> None:
        active = [rule for rule in self.rules if not rule.lifted]
        self._network_groups = {rule.networks for rule in active if rule.networks}
        self._has_embargo = any(rule.embargo_days is not None for rule in active)

    def access_filter(self, visitor: Visitor) -> AccessFilter:
        groups = tuple(group for group in self._network_groups if visitor.is_in(group))
        clock = embargo_clock() if self._has_embargo else None
        cached = self.access_filters.get(groups)
        if cached is None or cached[0] != clock:
            cached = self.access_filters[groups] = (clock, AccessFilter.of(self.rules, visitor))
        return cached[1]


class Rulebook:
    """Lists, adds and lifts an archive's access rules."""

    def __init__(self, catalog: Catalog, writable_stores: Callable[[], Stores]) -> None:
        self._catalog = catalog
        self._writable_stores = writable_stores
        self._rule_set = _RuleSet((0, ""), [])

    def rules(self) -> list[AccessRule]:
        """Every rule, oldest first, lifted ones too."""
        return self._current().rules

    def access_filter(self, visitor: Visitor) -> AccessFilter:
        """What is hidden from a visitor. Raises if the rules cannot be read, so nothing leaks."""
        return self._current().access_filter(visitor)

    def _current(self) -> _RuleSet:
        rule_set = self._rule_set
        with self._catalog.read() as connection:
            change = rules.last_change(connection)
            if change != rule_set.change:
                all_rules = sorted(
                    map(decode, rules.every(connection)), key=lambda rule: rule.created
                )
                rule_set = self._rule_set = _RuleSet(change, all_rules)
        return rule_set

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
        """Add a rule from an operator's input. If an equal rule is in force, return that one.

        With `dry_run`, the rule is checked and returned, but not put in force.
        """
        if not reason.strip():
            raise UsageError("A rule needs its reason. Give one with --reason.")
        if not (url or sha256 or networks) and embargo_days is None:
            raise UsageError("Say what to hide: a URL, --sha256, --embargo or --reading-room.")
        if embargo_days is not None and not 0 < embargo_days <= MAX_EMBARGO_DAYS:
            raise UsageError(f"An embargo lasts from 1 to {MAX_EMBARGO_DAYS:,} days.")
        if match and not url:
            raise UsageError("--match sets how a URL is matched. Give the URL too.")
        url, match = _parse_target(url, match) if url is not None else (None, Match.EXACT)
        first, last = parse_range(since, until)
        rule = AccessRule(
            id=secrets.token_hex(6),
            reason=reason.strip(),
            author=author or _current_user(),
            created=now(),
            url=url,
            match=match,
            sha256=None if sha256 is None else _parse_digest(sha256),
            found_at=found_at,
            since=first,
            until=last,
            embargo_days=embargo_days,
            networks=tuple(map(_parse_network, networks)),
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
        active = [rule for rule in self.rules() if not rule.lifted]
        named = [rule for rule in active if name.strip().lower() in (rule.id, rule.sha256)]
        named = named or _rules_for_url(active, name, match)
        if not named:
            raise NotArchived(
                f"No active rule was made for {name!r}, though a wider one may hide it. "
                "To list the rules with their ids: archiver rules"
            )
        record = {"lifted": now(), "lifted_by": author or _current_user(), "lifted_reason": reason}
        lifted = [dataclasses.replace(rule, **record) for rule in named]  # type: ignore[arg-type]
        for rule in lifted:
            self.save(rule)
        return lifted

    def save(self, rule: AccessRule) -> None:
        text = encode(rule)
        self._writable_stores().put(layout.rule_key(rule.id), text.encode())
        with self._catalog.write() as connection:
            rules.save(connection, rule.id, text)


def _parse_target(text: str, match: Match | str | None) -> tuple[str, Match]:
    typed, requested = text.strip(), Match(match) if match else None
    if subdomains := re.match(r"(?:https?://)?(\*\.[^/]+)/?\*?$", typed, re.I):
        text, requested = subdomains[1], Match.DOMAIN
    text, match_type = expand_wildcard(text, requested)
    url = typed_url(text.lstrip(".") if match_type is Match.DOMAIN else text)
    if re.match("/[^/]", typed) or "*" in site(url):
        raise UsageError(
            f"{typed!r} names no site, so it would hide nothing. Write it like example.pt/page, "
            "example.pt/folder/* or *.example.pt."
        )
    return url, match_type


def _rules_for_url(
    active: list[AccessRule], text: str, match: Match | str | None
) -> list[AccessRule]:
    """The rules for this URL and match type. With no match type, the narrowest ones."""
    url, match_type = _parse_target(text, match)
    covered = key_ranges(url, match_type)
    named = [
        r
        for r in active
        if (rule_url := r.url or r.found_at) and key_ranges(rule_url, match_type) == covered
    ]
    # Lifting the block on a home page must not also lift the one on its whole site.
    for kind in (match_type,) if match or match_type is not Match.EXACT else Match:
        if found := [rule for rule in named if rule.match is kind]:
            return found
    return []


def _parse_digest(text: str) -> str:
    if found := _SHA256.fullmatch(text.strip().lower()):
        return found[1]
    raise UsageError(
        f"{text!r} is not a SHA-256. Give the 64 hex digits that `archiver captures --json` shows."
    )


def _parse_network(text: str) -> str:
    try:
        return str(ipaddress.ip_network(text.strip(), strict=False))
    except ValueError:
        raise UsageError(f"{text!r} is not a network. Write it like 192.0.2.0/24.") from None


def _current_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "operator"
