"""Parses WARC and ARC record headers. ARC fields get their WARC names."""

import re
from functools import cached_property, lru_cache
from urllib.parse import quote

from archiver.model import dates

#: A longer header counts as damage. Some crawlers kept URLs of 64 KB, which fit several times.
MAX_HEADER = 256 * 1024

WARC_START = re.compile(rb"WARC/\d\.\d{1,2}[ \r]{0,3}\n(?=[\w-]{1,80} ?:)")
_IP = rb"\d{1,3}(?:\.\d{1,3}){3}"
_ADDRESS = _IP + rb"|[0-9a-fA-F:.]{0,45}|-|None|null|[\w.-]{1,80}(?= \d{14})"
#: Some writers left text after a full date, such as a file extension or more digits.
_FULL_DATE = rb"((?:19|20)\d{12})[!-~]{0,80}"
#: The middle of an ARC's line. Some crawlers swapped the address and the date.
ARC_MIDDLE = re.compile(
    rb" (?:(%b) (?:%b|((?:19|20)\d{6,11}))|%b (%b)) " % (_ADDRESS, _FULL_DATE, _FULL_DATE, _IP)
)
# Stray letters before a URL do not make a new scheme.
_SCHEME = re.compile(rb"(?![A-Za-z0-9+.-]{1,30}https?:)[A-Za-z][A-Za-z0-9+.-]{0,30}:")
_TYPE = re.compile(rb"\nwarc-type[ \t]*:[ \t]*(\S{1,40})")
_LENGTH = re.compile(rb"\ncontent-length[ \t]*:[ \t]*(\d{1,18})\s")
_BLANK_LINE = re.compile(rb"\n\r{0,2}\n")
_UNSAFE_IN_URL = re.compile(r"[\x00-\x20\x7f-\x9f]")
_DATE = re.compile(
    r"(\d{4})(?:-?(\d\d)(?:-?(\d\d)(?:[T ]?(\d\d)(?::?(\d\d)(?::?(\d\d)(?:[.,]?\d+)?)?)?)?)?)?"
    r" ?(?:Z|UTC|GMT|([+-]\d\d):?(\d\d)?)?",
    re.ASCII | re.I,
)


class RecordHeader:
    """A record's header. Only type and length are parsed at once, since most need no more."""

    def __init__(self, raw: bytes, arc_fields: dict[str, str] | None = None) -> None:
        #: As written, with the line end that closes it.
        self.raw = raw
        self.is_arc = arc_fields is not None
        if arc_fields:
            self.fields = arc_fields
            kind, length = arc_fields["warc-type"], arc_fields["content-length"]
        else:
            lower = raw.lower()
            kind, length = _value(_TYPE, lower), _value(_LENGTH, lower)
        self.type = kind
        #: The block's length as declared; None if that is missing or is no number.
        self.length = int(length) if length.isascii() and length.isdigit() else None
        #: What should follow the block.
        self.trailer = b"\n" if self.is_arc else b"\r\n\r\n"

    @cached_property
    def fields(self) -> dict[str, str]:
        """The fields, by lower-case name. A repeated field keeps its first value."""
        return named_fields(self.raw)

    @cached_property
    def url(self) -> str:
        return clean_url(self.fields.get("warc-target-uri", ""))


def _value(field: re.Pattern[bytes], raw: bytes) -> str:
    return found[1].decode("latin-1") if (found := field.search(raw)) else ""


def starts_record(data: bytes) -> bool:
    return bool(WARC_START.match(data)) or _arc_header(data) is not None


def parse_header(data: bytes) -> RecordHeader | None:
    """The header at the start of `data`; None if there is none or it is incomplete."""
    if not WARC_START.match(data):
        return _arc_header(data)
    end = _BLANK_LINE.search(data, 0, MAX_HEADER)
    # A second version line means that this header is cut short and the next record follows.
    if not end or WARC_START.search(data, 1, end.end()):
        return None
    return RecordHeader(data[: end.end()])


def named_fields(raw: bytes) -> dict[str, str]:
    """The fields of a WARC header, or of an `application/warc-fields` block."""
    fields: dict[str, str] = {}
    name = ""
    for line in _text(raw).split("\n"):
        if line[:1] in " \t" and name in fields:
            fields[name] = f"{fields[name]} {line.strip()}".strip()
            continue
        name, colon, value = line.partition(":")
        if colon and (name := name.rstrip().lower()) not in fields:
            fields[name] = value.strip(" \t\r")
    return fields


def _arc_header(data: bytes) -> RecordHeader | None:
    if not _SCHEME.match(data):
        return None
    raw = data[: data.find(b"\n", 0, MAX_HEADER) + 1]
    # The URL may hold spaces, and so may the type. The address and the date lie between them.
    if not (middle := ARC_MIDDLE.search(raw)):
        return None
    url = _text(raw[: middle.start()])
    *described, length = _text(raw[middle.end() :]).split() or [""]
    fields = {
        "warc-type": "warcinfo" if url.startswith("filedesc:") else "response",
        "warc-target-uri": url,
        "warc-date": (middle[2] or middle[3] or middle[4]).decode(),
        "warc-ip-address": (middle[1] or middle[5] or b"").decode(),
        "content-type": described[0] if described else "",
        "content-length": length if len(length) < 19 else "",
    }
    return RecordHeader(raw, fields)


def _text(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        # As warcio and pywb read it, so that such a URL has the same key in their indexes.
        return raw.decode("latin-1")


def clean_url(written: str) -> str:
    """A record's URL, without wget's angle brackets, and with spaces and controls escaped."""
    url = written[1:-1] if written.startswith("<") and written.endswith(">") else written
    return _UNSAFE_IN_URL.sub(_escaped, url.strip(" "))


def _escaped(found: re.Match[str]) -> str:
    return quote(found[0])


@lru_cache(maxsize=64)
def timestamp(date: str) -> str | None:
    """A WARC or ARC date of any precision as 14 digits, UTC; None if it is no date."""
    if not (found := _DATE.fullmatch(date)):
        return None
    year, month, day, hour, minute, second, zone_hours, zone_minutes = found.groups("")
    # A timestamp cannot hold a leap second.
    clock = (hour or "00") + (minute or "00") + min(second or "00", "59")
    digits = year + (month or "01") + (day or "01") + clock
    try:
        moment = dates.to_datetime(digits)
        if zone_hours:
            zone = f"{zone_hours}:{zone_minutes or '00'}"
            return dates.to_timestamp(moment.fromisoformat(moment.isoformat()[:19] + zone))
    except (ValueError, OverflowError):
        return None
    return digits
