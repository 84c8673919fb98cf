"""Sites that hit a limit or look like traps, and why any URL was or was not kept."""

import json
import subprocess
from collections import Counter
from dataclasses import dataclass

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from archiver.catalog.activity import CrawlActivity
from archiver.errors import Unavailable
from archiver.model.crawl import CrawlKind
from archiver.model.crawl_log import TRAPS, Refusal
from archiver.model.progress import Exclusion
from archiver.ops.takedown import rules_hiding
from archiver.translation import _
from archiver.urls import Match, site, typed_url, without_userinfo
from replay.console.context import COMMAND_TIMEOUT, console, field, form_error

_MAX_SITES = 200

pages = Blueprint("limits", __name__)


@dataclass(frozen=True, slots=True)
class LimitedSite:
    """A site that had URLs refused by a budget or a trap rule."""

    site: str
    #: The URLs refused, by reason.
    refused: Counter[str]
    example: str

    @property
    def is_trap(self) -> bool:
        return any(reason in TRAPS for reason in self.refused)

    @property
    def match(self) -> Match:
        """The scope of its Exclude button."""
        return Match.DOMAIN if Refusal.TOO_MANY_SITES in self.refused else Match.HOST

    def is_under(self, exclusion: Exclusion) -> bool:
        if exclusion.match not in (Match.DOMAIN, self.match):
            return False
        name = site(typed_url(exclusion.text))
        is_below = exclusion.match is Match.DOMAIN and self.site.endswith(f".{name}")
        return self.site == name or is_below


@pages.get("/traps")
def sites() -> str:
    storage = console().storage
    crawls = [c for c in storage.crawls()[::-1] if c.kind not in (CrawlKind.IMPORT, CrawlKind.SAVE)]
    if not crawls:
        return render_template("traps.html")
    chosen = storage.crawl(field("name")) if field("name") else crawls[0]
    overview, summary = console().monitor.overview(chosen), console().monitor.summary(chosen)
    limited = _by_site(summary.activity)
    shown = limited[:_MAX_SITES]
    return render_template(
        "traps.html",
        names=[crawl.name for crawl in crawls],
        overview=overview,
        summary=summary,
        total=len(limited),
        limited=shown,
        excluded={each.site for each in shown if any(map(each.is_under, overview.exclusions))},
    )


def _by_site(activity: CrawlActivity) -> list[LimitedSite]:
    """Those with the most URLs refused come first."""
    found: dict[str, LimitedSite] = {}
    for (host, reason), count in activity.failures.most_common():
        entry = found.setdefault(
            host, LimitedSite(host, Counter(), activity.examples[host, reason])
        )
        entry.refused[reason] = count
    return sorted(found.values(), key=lambda entry: -entry.refused.total())


@pages.get("/why")
def why() -> ResponseReturnValue:
    url = without_userinfo(field("url"))
    if not url:
        return render_template("why.html")
    try:
        done = subprocess.run(
            console().commands.archive_command("why", "--json", "--", url),
            capture_output=True,
            text=True,
            timeout=COMMAND_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(_("The catalog is too slow to answer now. Try again later.")) from None
    if done.returncode == 2:
        return form_error(done.stderr, lambda: render_template("why.html"))
    return render_template(
        "why.html",
        url=url,
        answers=[json.loads(line) for line in done.stdout.splitlines()],
        remark=done.stderr.strip(),
        rules=rules_hiding(console().views.unrestricted, console().views.rulebook(), url),
    )
