"""The HTTP status and message for each kind of error."""

import logging
from dataclasses import dataclass

from werkzeug.exceptions import HTTPException

from archiver.errors import ArchiverError, Blocked, NotArchived, ReadingRoomOnly, UsageError

log = logging.getLogger("archiver.serve")

_RETRY_AFTER_SECONDS = 10


class RateLimited(Exception):
    """The client is over its rate limit, and must wait this many seconds."""

    def __init__(self, seconds: int) -> None:
        self.seconds = seconds


@dataclass(frozen=True, slots=True)
class ErrorResponse:
    """The status, message and headers that a visitor gets for an error."""

    status: int
    message: str
    headers: tuple[tuple[str, str], ...] = ()
    #: For 451: what is hidden here can be read in a reading room.
    is_reading_room: bool = False

    @classmethod
    def of(cls, error: Exception) -> "ErrorResponse":
        """The cause may name files and servers, so it is logged and not shown to the visitor."""
        match error:
            case UsageError():
                return cls(400, str(error))
            case NotArchived():
                return cls(404, str(error))
            case Blocked():
                return cls(451, str(error), is_reading_room=isinstance(error, ReadingRoomOnly))
            case RateLimited(seconds=seconds):
                message = f"Too many requests. Try again in {seconds} s."
                return cls(429, message, (("Retry-After", str(seconds)),))
            case HTTPException(code=int(status)):
                kept = tuple(pair for pair in error.get_headers() if pair[0] != "Content-Type")
                return cls(status, error.description or error.name, kept)
            case ArchiverError():
                log.warning("%s", error)
                message = "The archive cannot be read just now. Try again later."
                return cls(503, message, (("Retry-After", str(_RETRY_AFTER_SECONDS)),))
        log.error("A request failed.", exc_info=error)
        return cls(500, "The archive failed to answer. Its operators can see why in their log.")
