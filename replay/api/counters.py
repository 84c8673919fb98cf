"""The Internet Archive's counter columns: duplicates, and captures skipped after a CDX line."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from archiver.model.capture import Capture
from replay.api import parameters


@dataclass(slots=True)
class CdxLine:
    """A listed capture, with counts of those that were filtered or collapsed after it."""

    capture: Capture
    skipped: int = 0
    last_skipped: str | None = None
    skipped_digests: set[str] = field(default_factory=set)
    #: Earlier lines of the reply that have the same digest.
    duplicates: int = 0

    def skip(self, capture: Capture) -> None:
        self.skipped += 1
        self.last_skipped = capture.timestamp
        self.skipped_digests.add(capture.digest)


Column = Callable[[CdxLine], str]

#: The counters that are known only when the next line has been found.
GROUP_COUNTERS: dict[str, Column] = {
    "skipcount": lambda line: str(line.skipped),
    "groupcount": lambda line: str(line.skipped + 1),
    "endtimestamp": lambda line: line.last_skipped or line.capture.timestamp,
    "uniqcount": lambda line: str(len(line.skipped_digests | {line.capture.digest})),
}
COUNTERS: dict[str, Column] = {"dupecount": lambda line: str(line.duplicates), **GROUP_COUNTERS}


def requested_columns() -> list[str]:
    """The columns that the request's flags add to the default ones."""
    flag = parameters.flag
    shown = {
        "dupecount": flag("showDupeCount"),
        "skipcount": flag("showSkipCount"),
        "groupcount": flag("showGroupCount") or flag("showUniqCount"),
        "endtimestamp": flag("lastSkipTimestamp"),
        "uniqcount": flag("showUniqCount"),
    }
    return [name for name, is_shown in shown.items() if is_shown]


def grouped(captures: Iterable[Capture], keeps: Callable[[Capture], bool]) -> Iterator[CdxLine]:
    line = None
    for capture in captures:
        if keeps(capture):
            if line:
                yield line
            line = CdxLine(capture)
        elif line:
            line.skip(capture)
    if line:
        yield line


def with_duplicates(lines: Iterable[CdxLine]) -> Iterator[CdxLine]:
    seen: Counter[str] = Counter()
    for line in lines:
        if digest := line.capture.digest:
            line.duplicates = seen[digest]
            seen[digest] += 1
        yield line
