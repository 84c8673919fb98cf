"""The counts that an export reports."""

from dataclasses import dataclass, field

from archiver.model.capture import Capture
from archiver.spill import SpilledList


@dataclass(slots=True)
class ExportCounts:
    """How many captures an export wrote, and which it left out."""

    captures: int = 0
    #: Revisits that were written as full responses, since their original is not exported.
    restored: int = 0
    #: Revisits that were left out, since their original is not in the archive.
    waiting: int = 0
    #: Why each capture that could not be read was left out.
    unreadable: SpilledList[str] = field(default_factory=SpilledList)

    def admits(self, capture: Capture) -> bool:
        """False for a revisit with no original, which is counted."""
        self.waiting += capture.is_waiting
        return not capture.is_waiting

    def fail(self, capture: Capture, error: Exception) -> None:
        self.unreadable.append(f"{capture.url} at {capture.timestamp} is left out. {error}")
