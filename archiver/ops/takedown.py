"""What an access rule covers, and what it leaves public."""

from collections.abc import Sequence
from dataclasses import dataclass

from archiver.access.rulebook import Rulebook
from archiver.access.view import CaptureView
from archiver.errors import NotArchived
from archiver.model.capture import Selection
from archiver.model.dates import readable
from archiver.model.rules import AccessFilter, AccessRule, Visitor
from archiver.ops.replay_addresses import page_shown
from archiver.settings.serving import ServeSettings
from archiver.translation import _, current_language
from archiver.urls import Match, key_ranges, site, surt_key, typed_url

_MAX_URLS_LISTED = 10


@dataclass(frozen=True, slots=True)
class RuleEffect:
    """What an access rule hides, and where the same content is still public."""

    #: The captures that the rule covers now.
    captures: int
    #: URLs at which the public still sees a content that the rule hides.
    same_content: tuple[str, ...] = ()
    has_more: bool = False


def effect(everything: CaptureView, public: CaptureView, rule: AccessRule) -> RuleEffect:
    covered = _covered(rule)
    if not (rule.url or rule.sha256):
        return RuleEffect(everything.count(covered))
    urls = public.same_content(covered, _MAX_URLS_LISTED + 1)
    count = everything.count(covered)
    return RuleEffect(count, tuple(urls[:_MAX_URLS_LISTED]), len(urls) > _MAX_URLS_LISTED)


def _covered(rule: AccessRule) -> Selection:
    keys = key_ranges(rule.url, rule.match) if rule.url else ()
    since = AccessFilter.of([rule], Visitor()).conditions[0].since
    return Selection(keys=keys, sha256=rule.sha256, since=since, until=rule.until, crawl=rule.crawl)


def whole_archive_warning(everything: CaptureView, rule: AccessRule) -> str:
    """How much a rule that names no address and no content would hide."""
    hidden, total = everything.count(_covered(rule)), everything.count(Selection())
    return _(
        "This rule has no address, so it applies to the whole archive. It would hide %(hidden)s "
        "of %(total)s captures now, and later ones too: %(what)s.",
        hidden=current_language().number(hidden),
        total=current_language().number(total),
        what=describe(rule),
    )


def resolve_address(
    everything: CaptureView, serve: ServeSettings, text: str, match: Match | None
) -> tuple[str, Match | None]:
    """The URL and match type to block: for a replay or portal URL, the page that it shows."""

    def is_archived(url: str, match_type: Match) -> bool:
        return bool(everything.count(Selection(keys=key_ranges(url, match_type)), 1))

    if shown := page_shown(text, serve, is_archived):
        return shown[0], match or shown[1]
    return text, match


def block_content(
    everything: CaptureView,
    rulebook: Rulebook,
    url: str,
    *,
    reason: str,
    author: str | None = None,
    since: str | None = None,
    until: str | None = None,
    networks: Sequence[str] = (),
) -> list[AccessRule]:
    """Hide, at every URL and date, each content that `url` had between the dates."""
    captures = everything.captures(
        Selection.typed(url, match=Match.EXACT, since=since, until=until)
    )
    # Error pages, redirects and empty bodies are the same on many other sites.
    contents = dict.fromkeys(c.sha256 for c in captures if c.size and (c.status or 200) < 300)
    if not contents:
        raise NotArchived(
            f"The archive holds no content of {url} to hide. Nothing was blocked. "
            "To hide the URL itself, leave out --content."
        )
    return [
        rulebook.block(
            sha256=sha256, found_at=typed_url(url), reason=reason, author=author, networks=networks
        )
        for sha256 in contents
    ]


def rules_hiding(everything: CaptureView, rulebook: Rulebook, url: str) -> list[AccessRule]:
    """The active rules that hide a capture of this URL, or would if it had one."""
    key = surt_key(typed_url(url))
    captures = everything.captures(Selection.typed(url, match=Match.EXACT))
    seen = [(capture.timestamp, capture.sha256, capture.crawl) for capture in captures]

    def hides(rule: AccessRule) -> bool:
        access_filter = rulebook.filter_of(rule)
        instances = seen or [(rule.until or "9" * 14, None, "")]
        return any(access_filter.hides(key, *instance) for instance in instances)

    def may_hide(rule: AccessRule) -> bool:
        return not rule.url or any(key in keys for keys in key_ranges(rule.url, rule.match))

    return [rule for rule in rulebook.rules() if may_hide(rule) and hides(rule)]


def rules_despite(rulebook: Rulebook, permission: AccessRule) -> list[AccessRule]:
    """The rules in force that may hide captures of a permitted site, but for those on contents."""
    opened = key_ranges(permission.url or "", permission.match)

    def overlaps(rule: AccessRule) -> bool:
        if not rule.url:
            return not (rule.legal_deposit or rule.sha256 or rule.crawl)
        return any(a.overlaps(b) for a in key_ranges(rule.url, rule.match) for b in opened)

    return [rule for rule in rulebook.rules() if not rule.lifted and overlaps(rule)]


def describe(rule: AccessRule) -> str:
    """What a rule hides, or a permission opens, in words."""
    parts = []
    if rule.sha256:
        parts.append(_("the content %(digest)s", digest=rule.sha256))
    if rule.found_at:
        parts.append(_("as at %(url)s", url=rule.found_at))
    if rule.url:
        descriptions = {
            Match.EXACT: rule.url,
            Match.PREFIX: _("all that starts with %(url)s", url=rule.url),
            Match.HOST: _("the site %(site)s", site=site(rule.url)),
            Match.DOMAIN: _("the domain %(site)s with its subdomains", site=site(rule.url)),
        }
        parts.append(descriptions[rule.match])
    parts = parts or [_("every capture")]
    if rule.crawl:
        parts.append(_("in the crawl %(name)s", name=rule.crawl))
    if rule.since:
        parts.append(_("from %(date)s", date=readable(rule.since)))
    if rule.until:
        parts.append(_("to %(date)s", date=readable(rule.until)))
    if rule.embargo_days is not None:
        parts.append(_("until it is %(days)s days old", days=rule.embargo_days))
    if rule.networks:
        parts.append(_("except in %(networks)s", networks=_(" and ").join(rule.networks)))
    if rule.listed:
        parts.append(_("with titles and dates listed"))
    return ", ".join(parts)
