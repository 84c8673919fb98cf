"""An archive's search index, with what a query needs to know of the archive."""

import subprocess
from dataclasses import dataclass

from archiver.settings import Settings
from archiver.settings.command import ArchiveCommand
from archiver.storage.storage import Storage


@dataclass(frozen=True, slots=True)
class SearchIndex:
    """An archive's search index."""

    storage: Storage
    settings: Settings
    command: ArchiveCommand

    def upgrade(self) -> None:
        """Remake an index that an earlier release wrote: access rules would not hold in it."""
        subprocess.run(self.command("index"), stdout=subprocess.DEVNULL, check=True)
