"""Errors that a user can act on. Each message says what happened, what is safe and what to do."""


class ArchiverError(Exception):
    """The base error. A command prints it with no traceback, and exits with `exit_status`."""

    exit_status = 1


class UsageError(ArchiverError, ValueError):
    """An argument or a setting is invalid."""

    exit_status = 2


class NotArchived(ArchiverError, LookupError):
    """The archive has no such capture, crawl or rule."""


class Blocked(ArchiverError):
    """An access rule hides the capture from this visitor."""


class ReadingRoomOnly(Blocked):
    """The capture is hidden from this visitor, but can be read in a reading room."""


class Unavailable(ArchiverError):
    """The store, catalog or search engine did not respond, so its contents are unknown."""


class Missing(ArchiverError):
    """The store responded, and does not hold the file."""


class Damaged(ArchiverError):
    """Stored data is corrupt."""
