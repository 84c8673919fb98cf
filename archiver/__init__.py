"""A national web archive. From Python, start with `Archive.open(folder)`."""

import importlib
from typing import TYPE_CHECKING

from archiver.version import __version__

if TYPE_CHECKING:
    from archiver.access import Visitor
    from archiver.archive import Archive
    from archiver.search import Searcher

__all__ = ["Archive", "Searcher", "Visitor", "__version__"]

_MODULES = {"Archive": "archive", "Searcher": "search", "Visitor": "access"}


def __getattr__(name: str) -> object:
    # Imported on demand, so that `archiver --help` need not import the catalog.
    if name in _MODULES:
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
