"""Parsing replay URLs: `/web/TIMESTAMPmode_/URL`."""

import re
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote, unquote

from archiver.errors import UsageError
from archiver.model.dates import parse_period

#: The path that every replay URL starts with.
PREFIX = "/web/"
#: The bytes as archived, with nothing rewritten.
IDENTITY_MODE = "id_"
#: The page inside the banner's frame.
MAIN_MODE = "mp_"
#: A link that was followed: a redirect to the banner of the best capture near its date.
LINK_MODE = "ln_"
#: A JavaScript module.
MODULE_MODE = "esm_"
#: Images, style sheets, scripts, other embeds and workers.
EMBED_MODES = ("im_", "cs_", "js_", MODULE_MODE, "oe_", "wkr_", "wkrm_", "wkrf_")
FRAME_MODES = ("if_", "fr_")

_REPLAY_URL = re.compile(
    r"(?:(\d{0,17})(?:(?<=\d{14})-([0-9a-f]{8}))?(\*|[a-z]{2,4}_)?/)?(.*)", re.S | re.ASCII
)
_ESCAPED_SCHEME = re.compile(r"https?%3A", re.I)
_PRINTABLE = bytes(range(0x21, 0x7F))


@dataclass(frozen=True, slots=True)
class ReplayUrl:
    """The original URL, timestamp and mode in a replay URL."""

    url: str
    #: 4 to 14 digits, or empty.
    timestamp: str = ""
    #: Empty for the page with the banner, and `*` for the list of captures.
    mode: str = ""
    #: Distinguishes captures made in the same second.
    variant: str = ""

    @property
    def at(self) -> str:
        has_variant = self.variant and len(self.timestamp) == 14
        return f"{self.timestamp}-{self.variant}" if has_variant else self.timestamp

    @classmethod
    def parse(cls, text: str) -> "ReplayUrl":
        """`text` is what follows `/web/` in a request, as WSGI gives it."""
        found = _REPLAY_URL.fullmatch(text)
        assert found, "every part is optional"
        return cls(
            url_from_path(found[4]),
            _normalize_timestamp(found[1] or ""),
            found[3] or "",
            found[2] or "",
        )


def url_from_path(text: str) -> str:
    # Some clients escape the whole URL, which shows in the colon after the scheme.
    if _ESCAPED_SCHEME.match(text):
        text = unquote(text, "latin-1")
    return quote(text.encode("latin-1"), safe=_PRINTABLE)


@lru_cache(maxsize=1024)
def _normalize_timestamp(digits: str) -> str:
    """Wayback's clients pad dates with zeros or nines, and write 1 and 2 for first and last."""
    if 0 < len(digits) < 4:
        return "1000" if int(digits) <= 1 else digits.ljust(4, "9")
    digits = digits[:14]
    while len(digits) >= 4:
        try:
            parse_period(digits)
        except UsageError:
            digits = digits[: (len(digits) - 1) // 2 * 2]
        else:
            return digits
    return digits and "1000"
