"""The job that checks watched pages and sends their changes."""

from typing import Literal

from archiver.model.dates import parse_duration
from archiver.settings.jobs import JobSettings
from archiver.storage import watches
from archiver.storage.storage import Storage

#: As with a collection's job, the colon keeps it apart from the jobs of archive.toml.
NAME = "watch:pages"
_MAX_PAUSE = 60


class WatchJob(JobSettings):
    """`watch check`. It starts whatever else is running, and keeps no other job waiting."""

    command: Literal["watch"] = "watch"  # type: ignore[assignment]
    #: When the first check or delivery is due. Empty is now.
    not_before: str


def watch_jobs(storage: Storage) -> dict[str, JobSettings]:
    """The one job, or none if no page is watched."""
    if not (known := watches.every(storage)):
        return {}
    pause = max(1, round(min(_MAX_PAUSE, *(parse_duration(each.every) for each in known))))
    first = min(each.next_work for each in known)
    return {NAME: WatchJob(every=f"{pause}s", arguments=("check",), not_before=first)}
