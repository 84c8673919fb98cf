"""Reading `/web/TIMESTAMPmode_/URL`."""

import re
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote, unquote

from archiver.errors import UsageError
from archiver.model.dates import parse_period

#: The bytes as archived, with nothing rewritten.
IDENTITY = "id_"
#: The page that the banner's frame holds.
MAIN = "mp_"
#: A link that was followed: a redirect to the banner of the best capture near its date.
LINK = "ln_"
#: Modes that no person reads.
EMBEDS = ("im_", "cs_", "js_", "oe_", "wkr_", "wkrf_")

_ADDRESS = re.compile(
    r"(?:(\d{0,17})(?:(?<=\d{14})-([0-9a-f]{8}))?(\*|[a-z]{2,4}_)?/)?(.*)", re.S | re.ASCII
)
_ESCAPED_WHOLE = re.compile(r"https?%3A", re.I)
_PRINTABLE = bytes(range(0x21, 0x7F))


@dataclass(frozen=True, slots=True)
class ReplayUrl:
    url: str
    #: 4 to 14 digits, or empty.
    timestamp: str = ""
    #: Empty for the page with the banner, and `*` for the list of captures.
    mode: str = ""
    #: Tells apart the captures of one second.
    variant: str = ""

    @property
    def at(self) -> str:
        is_whole = self.variant and len(self.timestamp) == 14
        return f"{self.timestamp}-{self.variant}" if is_whole else self.timestamp

    @classmethod
    def parse(cls, text: str) -> "ReplayUrl":
        """`text` is what follows `/web/` in a request, as WSGI gives it."""
        found = _ADDRESS.fullmatch(text)
        assert found, "every part is optional"
        return cls(named_url(found[4]), _date(found[1] or ""), found[3] or "", found[2] or "")


def named_url(text: str) -> str:
    # Some clients escape the whole URL, and then its colon shows that they did.
    if _ESCAPED_WHOLE.match(text):
        text = unquote(text, "latin-1")
    return quote(text.encode("latin-1"), safe=_PRINTABLE)


@lru_cache(maxsize=1024)
def _date(digits: str) -> str:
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
