"""Sites that hit a limit or look like traps, and why any URL was or was not kept."""

import json
import subprocess
from collections import Counter
from dataclasses import dataclass

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from archiver.catalog.activity import Activity
from archiver.crawls import CrawlKind
from archiver.errors import Unavailable
from archiver.fetchlog import TRAPS
from archiver.takedown import standing_over
from archiver.urls import Match, site, typed_url
from replay.console.desk import PATIENCE, desk, field, refuse

_MOST_SITES = 200

pages = Blueprint("trouble", __name__)


@dataclass(frozen=True, slots=True)
class Troubled:
    site: str
    #: The URLs refused, by reason.
    refused: Counter[str]
    example: str

    @property
    def is_trap(self) -> bool:
        return any(reason in TRAPS for reason in self.refused)


@pages.get("/traps")
def sites() -> str:
    archive = desk().archive
    crawls = [crawl for crawl in archive.crawls()[::-1] if crawl.kind is not CrawlKind.IMPORT]
    if not crawls:
        return render_template("traps.html")
    chosen = archive.crawl(field("name")) if field("name") else crawls[0]
    standing, summary = desk().follower.standing(chosen), desk().follower.summary(chosen)
    exclusions = standing.orders.exclusions if standing.orders else ()
    troubled = _by_site(summary.activity)
    return render_template(
        "traps.html",
        names=[crawl.name for crawl in crawls],
        standing=standing,
        summary=summary,
        total=len(troubled),
        troubled=troubled[:_MOST_SITES],
        excluded={site(typed_url(each.text)) for each in exclusions if each.match is Match.HOST},
    )


def _by_site(activity: Activity) -> list[Troubled]:
    """Those with the most URLs refused come first."""
    found: dict[str, Troubled] = {}
    for (host, reason), count in activity.trouble.most_common():
        entry = found.setdefault(host, Troubled(host, Counter(), activity.examples[host, reason]))
        entry.refused[reason] = count
    return sorted(found.values(), key=lambda entry: -entry.refused.total())


@pages.get("/why")
def why() -> ResponseReturnValue:
    archive, url = desk().archive, field("url")
    if not url:
        return render_template("why.html")
    try:
        done = subprocess.run(
            archive.command("why", "--json", "--", url),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
    except subprocess.TimeoutExpired:
        raise Unavailable("The catalog is too slow to answer now. Try again later.") from None
    if done.returncode == 2:
        return refuse(done.stderr, lambda: render_template("why.html"))
    return render_template(
        "why.html",
        url=url,
        answers=[json.loads(line) for line in done.stdout.splitlines()],
        remark=done.stderr.strip(),
        rules=standing_over(archive, url),
    )
