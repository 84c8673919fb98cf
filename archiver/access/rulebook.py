"""Stores access rules: in the store, which is authoritative, and in the catalog, for servers."""

import dataclasses
import ipaddress
import json
import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from archiver.catalog import Catalog, crawls, rules
from archiver.errors import NotArchived, Unavailable, UsageError
from archiver.model.crawl import Crawl, check_name
from archiver.model.dates import now, parse_range
from archiver.model.rules import AccessFilter, AccessRule, Visitor, embargo_clock
from archiver.model.staff import Author
from archiver.store import layout
from archiver.store.replicated import Stores
from archiver.urls import Match, expand_wildcard, key_ranges, site, typed_url

MAX_EMBARGO_DAYS = 100 * 366
_SHA256 = re.compile(r"(?:sha-?256:)?([0-9a-f]{64})")
#: Written only when set. An earlier release then reads the rules that it can apply, and fails on
#: the others.
_LATER_FIELDS = ("crawl", "listed", "permitted_by", "permitted_on")
_FIELDS = {each.name for each in dataclasses.fields(AccessRule)}


class UnknownRule(Unavailable, ValueError):
    """A rule of a kind that a later release added."""


def encode(rule: AccessRule) -> str:
    values = dataclasses.asdict(rule)
    written = {name: value for name, value in values.items() if value or name not in _LATER_FIELDS}
    return json.dumps(written, indent=2) + "\n"


def decode(text: str | bytes) -> AccessRule:
    values = json.loads(text)
    if isinstance(values, dict) and (unknown := values.keys() - _FIELDS):
        raise UnknownRule(
            f"The access rule {values.get('id')} has the field {min(unknown)!r}, which this "
            "archiver cannot apply, so it shows nothing. Upgrade archiver."
        )
    return AccessRule(
        **values | {"match": Match(values["match"]), "networks": tuple(values["networks"])}
    )


@dataclass
class _RuleSet:
    """One revision of the rules, with a cache of the access filters made from it."""

    change: tuple[int, str]
    rules: list[AccessRule]
    #: The archive's crawls and their `last_addition`, if a rule in force names one.
    crawls: Sequence[Crawl] = ()
    crawl_added: tuple[int, str] | None = None
    access_filters: dict[tuple[object, ...], tuple[datetime | None, AccessFilter]] = field(
        default_factory=dict
    )

    def __post_init__(self) -> None:
        active = [rule for rule in self.rules if not rule.lifted]
        self._network_groups = {rule.networks for rule in active if rule.networks}
        self.names_a_crawl = any(rule.crawl for rule in active)
        self.has_lost_name = any(crawl.has_lost_name for crawl in self.crawls)
        self.hiding = [rule for rule in self.rules if not rule.permitted_by]
        self._has_embargo = any(rule.embargo_days is not None for rule in active)

    def access_filter(self, visitor: Visitor) -> AccessFilter:
        groups = tuple(group for group in self._network_groups if visitor.is_in(group))
        clock = embargo_clock() if self._has_embargo else None
        cached = self.access_filters.get(groups)
        if cached is None or cached[0] != clock:
            made = AccessFilter.of(self.rules, visitor, self.crawls)
            cached = self.access_filters[groups] = (clock, made)
        return cached[1]


class Rulebook:
    """Lists, adds and lifts an archive's access rules."""

    def __init__(self, catalog: Catalog, writable_stores: Callable[[], Stores]) -> None:
        self._catalog = catalog
        self._writable_stores = writable_stores
        self._rule_set = _RuleSet((0, ""), [])

    def rules(self) -> list[AccessRule]:
        """Every rule that hides captures, oldest first, lifted ones too."""
        return self._current().hiding

    def of_crawl(self, name: str) -> list[AccessRule]:
        """The rules in force that name this crawl."""
        return [rule for rule in self.rules() if rule.crawl == name and not rule.lifted]

    def permissions(self) -> list[AccessRule]:
        """Every owner's permission, oldest first, withdrawn ones too."""
        return [rule for rule in self._current().rules if rule.permitted_by]

    def filter_of(self, rule: AccessRule) -> AccessFilter:
        """What one rule hides from the public, where no permission opens it."""
        permissions = self.permissions() if rule.legal_deposit else []
        return AccessFilter.of([rule, *permissions], Visitor(), self._current().crawls)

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
            if rule_set.names_a_crawl:
                # The crawl that a rule names, or a patch of it, may have begun since. One whose
                # name was lost may have been given another.
                added = crawls.last_addition(connection)
                if added != rule_set.crawl_added or rule_set.has_lost_name:
                    known = crawls.every(connection)
                    if (known, added) != (rule_set.crawls, rule_set.crawl_added):
                        rule_set = self._rule_set = _RuleSet(change, rule_set.rules, known, added)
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
        crawl: str | None = None,
        listed: bool = False,
        dry_run: bool = False,
    ) -> AccessRule:
        """Add a rule from an operator's input. If an equal rule is in force, return that one.

        With `dry_run`, the rule is checked and returned, but not put in force. `crawl` is a name,
        and may be that of a crawl which is about to start.
        """
        if not reason.strip():
            raise UsageError("A rule needs its reason. Give one with --reason.")
        if not (url or sha256 or networks or crawl) and embargo_days is None:
            raise UsageError(
                "Say what to hide: a URL, --crawl, --sha256, --embargo or --reading-room."
            )
        if crawl is not None:
            check_name(crawl, "crawl")
        if listed and not networks:
            raise UsageError("Only what is kept to a reading room can be listed. Give its network.")
        if embargo_days is not None and not 0 < embargo_days <= MAX_EMBARGO_DAYS:
            raise UsageError(f"An embargo lasts from 1 to {MAX_EMBARGO_DAYS:,} days.")
        if match and not url:
            raise UsageError("--match sets how a URL is matched. Give the URL too.")
        url, match = parse_target(url, match) if url is not None else (None, Match.EXACT)
        first, last = parse_range(since, until)
        rule = AccessRule(
            id=secrets.token_hex(6),
            reason=reason.strip(),
            author=author or current_user(),
            created=now(),
            url=url,
            match=match,
            sha256=None if sha256 is None else _parse_digest(sha256),
            found_at=found_at,
            since=first,
            until=last,
            embargo_days=embargo_days,
            networks=tuple(map(_parse_network, networks)),
            crawl=crawl,
            listed=listed,
        )
        return self.add(rule, dry_run=dry_run)

    def add(self, rule: AccessRule, *, dry_run: bool = False) -> AccessRule:
        """Put a rule in force, or return the equal one that is."""
        for old in self._current().rules:
            if old == dataclasses.replace(rule, id=old.id, author=old.author, created=old.created):
                return old
        if not dry_run:
            self.save(rule)
        return rule

    def lift(
        self,
        name: str | None = None,
        *,
        match: Match | str | None = None,
        crawl: str | None = None,
        reason: str | None = None,
        author: str | None = None,
    ) -> list[AccessRule]:
        """Lift the rule with this id, or those made for this URL or digest. They stay on record.

        A rule that names a crawl needs its id or that `crawl`. A crawl alone lifts only the rules
        on all of it.
        """
        active = [rule for rule in self.rules() if not rule.lifted]
        same_crawl = [rule for rule in active if rule.crawl == crawl]
        if name is not None:
            typed = name.strip().lower()
            named = [rule for rule in active if rule.id == typed]
            named = named or [rule for rule in same_crawl if rule.sha256 == typed]
            named = named or rules_for_url(same_crawl, name, match)
        elif crawl:
            named = [rule for rule in same_crawl if not (rule.url or rule.sha256)]
        else:
            raise UsageError("Say what to lift: a rule's id, a URL or --crawl.")
        if not named:
            raise NotArchived(
                f"No active rule was made for {name or crawl!r}, though a wider one may hide it. "
                "To list the rules with their ids: archiver rules"
            )
        return self.end(named, reason=reason, author=author)

    def end(
        self, named: Sequence[AccessRule], *, reason: str | None, author: str | None
    ) -> list[AccessRule]:
        """Record that these rules or permissions are lifted."""
        record = {"lifted": now(), "lifted_by": author or current_user(), "lifted_reason": reason}
        lifted = [dataclasses.replace(rule, **record) for rule in named]  # type: ignore[arg-type]
        for rule in lifted:
            self.save(rule)
        return lifted

    def set_listed(self, rule_id: str, listed: bool) -> AccessRule:
        """Choose whether the public sees the titles and dates of a reading room's pages."""
        for rule in self.rules():
            if rule.id == rule_id.strip().lower() and rule.networks and not rule.lifted:
                self.save(changed := dataclasses.replace(rule, listed=listed))
                return changed
        raise NotArchived(
            f"No rule {rule_id!r} keeps pages to a reading room. To list the rules: archiver rules"
        )

    def save(self, rule: AccessRule) -> None:
        text, stores = encode(rule), self._writable_stores()
        if rule.crawl:
            # A release that does not know such a rule would call it damaged.
            stores.raise_format()
        stores.put(layout.rule_key(rule.id), text.encode())
        with self._catalog.write() as connection:
            rules.save(connection, rule.id, text)


def parse_target(text: str, match: Match | str | None) -> tuple[str, Match]:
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


def rules_for_url(
    active: list[AccessRule], text: str, match: Match | str | None
) -> list[AccessRule]:
    """The rules for this URL and match type. With no match type, the narrowest ones."""
    url, match_type = parse_target(text, match)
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


def current_user() -> str:
    return Author.of_process().name
