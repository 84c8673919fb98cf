"""Owners' permissions, which open a site that legal deposit keeps to the reading room."""

import secrets

from archiver.access.rulebook import Rulebook, current_user, parse_target, rules_for_url
from archiver.errors import NotArchived, UsageError
from archiver.model import dates
from archiver.model.rules import AccessRule
from archiver.urls import Match, is_public_suffix, site


def grant(
    rulebook: Rulebook,
    url: str,
    *,
    permitted_by: str,
    reason: str,
    match: Match | str | None = None,
    permitted_on: str | None = None,
    author: str | None = None,
) -> AccessRule:
    """Record a permission. A host name stands for its site, and a path for that page or folder."""
    if not (permitted_by.strip() and reason.strip()):
        raise UsageError("A permission needs who gave it (--by) and its grounds (--reason).")
    url, match = _target(url, match)
    rule = AccessRule(
        id=secrets.token_hex(6),
        reason=reason.strip(),
        author=author or current_user(),
        created=dates.now(),
        url=url,
        match=match,
        permitted_by=permitted_by.strip(),
        permitted_on=_day(permitted_on),
    )
    return rulebook.add(rule)


def withdraw(
    rulebook: Rulebook, name: str, *, reason: str | None = None, author: str | None = None
) -> list[AccessRule]:
    """Withdraw the permission with this id, or those given for this site. They stay on record."""
    active = [each for each in rulebook.permissions() if not each.lifted]
    named = [each for each in active if each.id == name.strip().lower()]
    if not (named := named or rules_for_url(active, name, None)):
        raise NotArchived(
            f"No permission is in force for {name!r}. To list them: archiver permissions"
        )
    return rulebook.end(named, reason=reason, author=author)


def _target(typed: str, match: Match | str | None) -> tuple[str, Match]:
    url, found = parse_target(typed, match)
    is_home = url.count("/") == 3 and url.endswith("/")
    if not match and found is Match.EXACT and url.endswith("/"):
        found = Match.HOST if is_home else Match.PREFIX
    if found is Match.PREFIX and not url.endswith("/"):
        # /ana would open /anabela too, which may be another owner's.
        raise UsageError(f"A permission covers a whole folder. End it in a slash: {url}/")
    if found is Match.DOMAIN and is_public_suffix(site(url)):
        raise UsageError(f"The sites under {site(url)} have many owners. Name one of them.")
    return url, found


def _day(typed: str | None) -> str:
    period = dates.parse_period(typed or dates.now())
    if period.first[:8] != period.last[:8]:
        raise UsageError(f"{typed!r} is not one day. Write it like 2019-03-05.")
    return dates.to_datetime(period.first).date().isoformat()
