"""The settings that a patch runs with, and that QA judges a missing resource by."""

from typing import Any

from archiver.model.crawl import Crawl
from archiver.settings import Settings

#: The strictest first.
_ROBOTS_POLICIES = ("obey", "ignore-for-embeds", "ignore")
_DELAYS = ("min_delay", "delay_factor", "max_delay")
_LISTS = ("exclude", "exclude_media_types")


def stricter_settings(settings: Settings, crawl: Crawl) -> dict[str, Any]:
    """Overrides for the rules in which the crawl was stricter than the archive is now.

    The crawl may have had them from `-s`, and a site must not be treated worse by its patch.
    """
    then, scope = crawl.settings.get("crawl", {}), crawl.settings.get("scope", {})
    found: dict[str, Any] = {
        f"crawl.{name}": then[name]
        for name in _DELAYS
        if then.get(name, 0) > getattr(settings.crawl, name)
    }
    now = _ROBOTS_POLICIES.index(settings.crawl.robots)
    if then.get("robots") in _ROBOTS_POLICIES[:now]:
        found["crawl.robots"] = then["robots"]
    for name in _LISTS:
        current = getattr(settings.scope, name)
        if added := [each for each in scope.get(name, ()) if each not in current]:
            found[f"scope.{name}"] = [*current, *added]
    for name in ("include", "media_types"):
        if scope.get(name) and not getattr(settings.scope, name):
            found[f"scope.{name}"] = scope[name]
    return found
