"""How a save's settings differ from a crawl's: somebody waits, and it is only one page."""

from typing import Any

from archiver.settings import Settings

#: For all its requests together.
MAX_SECONDS, MAX_BYTES = 120, 200_000_000
#: The upper bounds of settings under `[crawl]`. Embeds go in a burst, as a visitor's do.
_AT_MOST = {
    "min_delay": 0.05,
    "delay_factor": 0,
    "retries": 1,
    "max_wait": 30,
    "stall_timeout": 20,
    "timeout": 90,
    "browser_timeout": 30,
    "max_embeds_per_site": 1000,
}


def save_settings(settings: Settings, *, by_visitor: bool) -> Settings:
    crawl = settings.crawl
    changes: dict[str, Any] = {
        key: min(getattr(crawl, key), most) for key, most in _AT_MOST.items()
    }
    changes["max_bytes"] = {kind: min(size, MAX_BYTES) for kind, size in crawl.max_bytes.items()}
    changes["max_bytes"].setdefault("*", MAX_BYTES)
    changes |= {"quiet_hours": (), "path_ascent": False, "order": "breadth-first"}
    changes["browser"] = "never" if crawl.browser == "never" else "always"
    if by_visitor:
        changes["private_networks"] = ()
    return settings.model_copy(update={"crawl": crawl.model_copy(update=changes)})
