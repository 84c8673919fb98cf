"""Crawls: each has a name, a series and a state, kept in the store and copied to the catalog."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from archiver.errors import UsageError
from archiver.model import dates


class CrawlState(StrEnum):
    """Whether a crawl is running, and if not, how it ended."""

    RUNNING = "running"
    INTERRUPTED = "interrupted"
    #: It reached a limit that the operator set.
    BOUNDED = "bounded"
    COMPLETE = "complete"
    #: All of it was erased. No list includes it, and its name is free.
    ERASED = "erased"


class CrawlKind(StrEnum):
    """The command that made a crawl."""

    CRAWL = "crawl"
    REFRESH = "refresh"
    PATCH = "patch"
    IMPORT = "import"
    #: All the pages that were saved one by one in a month.
    SAVE = "save"

    @property
    def is_partial(self) -> bool:
        """Whether it fetches only chosen URLs, and so is no sample of the web."""
        return self in (CrawlKind.REFRESH, CrawlKind.PATCH, CrawlKind.SAVE)


@dataclass(frozen=True, slots=True, kw_only=True)
class Crawl:
    """A named set of captures, made by one crawl, refresh, patch or import, or by saves."""

    #: Never changes, so that a name or series can be corrected. Manifests refer to it.
    uid: str
    name: str
    series: str
    kind: CrawlKind
    state: CrawlState
    started: str
    finished: str | None = None
    #: The settings that it ran with, without passwords.
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def patch_of(self) -> str | None:
        """For a patch, the uid of the crawl that it completes."""
        return self.settings.get("patch_of")

    @property
    def has_lost_name(self) -> bool:
        """Whether `rebuild` could not restore its name, and gave it its uid."""
        return self.name == self.uid

    @classmethod
    def new(
        cls,
        name: str,
        series: str,
        kind: CrawlKind,
        *,
        started: str | None = None,
        settings: dict[str, Any] | None = None,
    ) -> "Crawl":
        check_name(name, "crawl")
        check_name(series, "series")
        slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:40] or "crawl"
        return cls(
            uid=f"{slug}-{secrets.token_hex(4)}",
            name=name,
            series=series,
            kind=kind,
            state=CrawlState.RUNNING,
            started=started or dates.now(),
            settings=settings or {},
        )


def with_patches(every: Sequence[Crawl], crawl: Crawl) -> list[Crawl]:
    """A crawl and then its patches, in the order of `every`. A patch stands for its crawl."""
    patched = next((each for each in every if each.uid == crawl.patch_of), crawl)
    return [patched, *(each for each in every if each.patch_of == patched.uid)]


def check_name(name: str, what: str) -> None:
    if not (name.strip() and name.isprintable() and len(name) <= 200):
        raise UsageError(f"{name!r} cannot name a {what}. Use 1 to 200 printable characters.")
