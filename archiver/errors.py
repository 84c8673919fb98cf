"""Failures that a user can act on. Each message says what happened, what is safe and what to do."""


class ArchiverError(Exception):
    """The command prints the message, with no traceback, and ends with `exit_status`."""

    exit_status = 1


class UsageError(ArchiverError, ValueError):
    """A wrong argument or setting."""

    exit_status = 2


class NotArchived(ArchiverError, LookupError):
    """The archive has no such capture, crawl or rule."""


class Blocked(ArchiverError):
    """An access rule hides the capture from this visitor."""


class Unavailable(ArchiverError):
    """The store, catalog or search engine did not answer. That says nothing of what it holds."""


class Missing(ArchiverError):
    """The store answered, and does not hold the file."""


class Damaged(ArchiverError):
    """Stored bytes are not what they should be."""
