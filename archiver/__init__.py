"""A national web archive. `Archive.open(folder)` is the way in from Python."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from archiver.archive import Archive

__all__ = ["Archive", "__version__"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    # Loaded on demand, so that `archiver --help` need not import the catalog.
    if name == "Archive":
        from archiver.archive import Archive

        return Archive
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
