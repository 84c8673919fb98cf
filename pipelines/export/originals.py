"""The records that an export has written, to which its revisits may refer."""

from archiver.model.capture import RecordLocation
from archiver.spill import SpilledDict


class ExportedOriginals:
    """A set of records' places in the archive, kept in a temporary file."""

    def __init__(self) -> None:
        self._places = SpilledDict[None]()

    def add(self, place: RecordLocation) -> None:
        self._places[f"{place.file} {place.offset}"] = None

    def __contains__(self, place: RecordLocation | None) -> bool:
        return place is not None and f"{place.file} {place.offset}" in self._places
