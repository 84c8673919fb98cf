"""The result of importing one file."""

from dataclasses import dataclass, field
from enum import StrEnum

from archiver.warc.reader import ReadProblem


class ImportStatus(StrEnum):
    """What an import did with a file."""

    IMPORTED = "imported"
    #: The archive already has a file with the same digest.
    KNOWN = "known"
    #: The archive knew the file but had no valid copy until now.
    RESTORED = "restored"
    #: Found in a folder, and not an ARC, WARC or WACZ file.
    SKIPPED = "skipped"
    #: All that it would add has been erased.
    ERASED = "erased"
    FAILED = "failed"


@dataclass(slots=True)
class ImportResult:
    """The status, stored keys and problems of one imported file."""

    source: str
    crawl: str | None = None
    result: ImportStatus = ImportStatus.FAILED
    captures: int = 0
    #: The keys of what was stored.
    files: list[str] = field(default_factory=list)
    #: Each with the name of the file that its offset is in.
    problems: list[tuple[str, ReadProblem]] = field(default_factory=list)

    @property
    def has_errors(self) -> bool:
        return any(problem.is_damage for _, problem in self.problems)

    def fail(self, cause: str) -> None:
        self.result = ImportStatus.FAILED
        self.problems.append((self.source, ReadProblem(None, cause)))

    def warn(self, text: str) -> None:
        self.problems.append((self.source, ReadProblem(None, text, is_damage=False)))
