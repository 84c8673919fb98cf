"""An archive's search index, and the settings that a query needs."""

from dataclasses import dataclass
from typing import Self

from archiver.extract.places.finder import PlaceFinder
from archiver.search.backends.factory import open_snapshot
from archiver.search.backends.snapshot import IndexSnapshot
from archiver.search.query.lexicon import Lexicon
from archiver.search.upgrade import upgrade_if_outdated
from archiver.settings import Settings
from archiver.settings.command import ArchiveCommand
from archiver.settings.indexing import IndexSettings
from archiver.settings.searching import SearchSettings
from archiver.storage.storage import Storage


@dataclass(frozen=True, slots=True)
class SearchIndex:
    """An archive's search index, for reading."""

    storage: Storage
    settings: SearchSettings
    #: The national languages and top-level domains.
    languages: tuple[str, ...]
    tlds: tuple[str, ...]
    #: For the text of a capture that is not in the index.
    extraction: IndexSettings
    #: Runs the upgrade of an index that an earlier release wrote.
    command: ArchiveCommand
    places: PlaceFinder

    @classmethod
    def of(cls, storage: Storage, settings: Settings, command: ArchiveCommand) -> Self:
        languages, tlds = tuple(settings.scope.languages), tuple(settings.scope.tlds)
        places = PlaceFinder.of(settings)
        return cls(storage, settings.search, languages, tlds, settings.index, command, places)

    def snapshot(self) -> IndexSnapshot:
        """The index as it is now. One that an earlier release wrote is remade first."""
        upgrade_if_outdated(self.storage, self.command)
        return open_snapshot(self.storage.root, self.settings)

    def lexicon(self) -> Lexicon:
        return Lexicon.load(self.storage.root, self.settings, self.languages)
