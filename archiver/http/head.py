"""The head of an HTTP response, read as leniently as a browser reads it."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import quote

import ada_url

#: Chromium's limit. A response with a longer head is invalid.
MAX_HEAD = 256 * 1024
REDIRECTS = frozenset({300, 301, 302, 303, 307, 308})

_END = re.compile(rb"\n\r?\n")
_STATUS = re.compile(r"\s*(HTTP\S*)[ \t]*(?:(\d{3})(?!\d))?[ \t]*(.*)", re.I | re.ASCII)
#: A head that needs no leniency, as nearly all are. It is read in half the time.
_REGULAR_HEAD = re.compile(
    rb"(HTTP/1\.[01]) (\d{3}) ([!-~][ -~]*+)(?<! )\r\n(?:[\w-]++: [!-~][ -~]*+(?<! )\r\n)*+\r\n"
)
_REGULAR_FIELD = re.compile(r"\n([^:]++): ([^\r]++)")
_FOLD = re.compile(r"\n[ \t]+")
_MIME = re.compile(r"""[\s"']*([\w!#$&^.+-]{1,127}/[\w!#$&^.+-]{1,127})""", re.ASCII)
_CHARSET = re.compile(r"""charset\s*+=\s*+["']?\s*+([\w.:-]+)""", re.I | re.ASCII)
_LENGTH = re.compile(r"(\d{1,18})(?:\s*,\s*\1)*", re.ASCII)
_WHITESPACE_LINE = re.compile(rb"\n(?!\r\n)[\s\x1c-\x1f\x85\xa0\xc2]+\n")
_PRINTABLE = bytes(range(0x20, 0x7F))


@lru_cache(maxsize=64)
def _media_type(content_type: str) -> str:
    found = _MIME.match(content_type)
    return found[1].lower() if found else ""


@dataclass(frozen=True, slots=True)
class ResponseHead:
    """An HTTP response's status line and headers.

    Text is Latin-1, so `.encode("latin-1")` returns the bytes that were sent.
    """

    #: As sent, with the blank line that ends it.
    raw: bytes
    version: str
    #: None if `raw` does not start as an HTTP response does.
    status: int | None
    reason: str
    #: Names and values, in their own order and case.
    headers: tuple[tuple[str, str], ...]
    _values: dict[str, list[str]] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        values: dict[str, list[str]] = {}
        for name, value in self.headers:
            values.setdefault(name.lower(), []).append(value)
        object.__setattr__(self, "_values", values)

    def get(self, name: str) -> str | None:
        """The first value of a header, whatever the case of its name."""
        values = self._values.get(name.lower())
        return values[0] if values else None

    def get_all(self, name: str) -> list[str]:
        return list(self._values.get(name.lower(), ()))

    def tokens(self, name: str) -> list[str]:
        """The items of a header that is a list, in lower case."""
        if not (values := self._values.get(name.lower())):
            return []
        return ",".join(values).lower().replace(",", " ").split()

    @property
    def mime(self) -> str:
        """The last well-formed media type declared, in lower case; empty if there is none."""
        for value in reversed(self._values.get("content-type", ())):
            if found := _media_type(value):
                return found
        return ""

    @property
    def charset(self) -> str | None:
        """The charset's label as declared, in lower case."""
        for value in reversed(self._values.get("content-type", ())):
            if found := _CHARSET.search(value):
                return found[1].lower()
        return None

    @property
    def content_length(self) -> int | None:
        """None if it is absent, malformed, or given twice with different values."""
        found = _LENGTH.fullmatch(",".join(self._values.get("content-length", ())))
        return int(found[1]) if found else None

    @property
    def is_chunked(self) -> bool:
        return "chunked" in self.tokens("transfer-encoding")

    @property
    def is_ambiguous(self) -> bool:
        """Whether it holds a line of spaces, where warcio ends the head and a browser does not."""
        return bool(_WHITESPACE_LINE.search(self.raw))

    def redirect(self, base_url: str) -> str | None:
        """The absolute target, without its fragment, if this is a redirect that names one."""
        if self.status not in REDIRECTS or not (location := self.get("location")):
            return None
        # Bytes outside ASCII are escaped as they are: nothing says what encoding they are in.
        escaped = quote(location.replace("\t", "").encode("latin-1"), safe=_PRINTABLE)
        try:
            return ada_url.join_url(base_url, escaped).partition("#")[0]
        except ValueError:
            return None


#: The head of a body that has none, as in a `resource` record.
NO_HEAD = ResponseHead(b"", "", None, "", ())


def head_length(data: bytes | bytearray, searched: int = 0) -> int | None:
    """The length of the head in `data`, if complete. The first `searched` bytes hold no end."""
    end = _END.search(data, max(searched - 2, 0))
    return end.end() if end else None


def parse_head(data: bytes) -> ResponseHead:
    """Read the head that starts `data`. Whatever follows its blank line is ignored."""
    if regular := _REGULAR_HEAD.match(data):
        raw = regular[0]
        fields = tuple(_REGULAR_FIELD.findall(raw.decode("latin-1")))
        return ResponseHead(raw, regular[1].decode(), int(regular[2]), regular[3].decode(), fields)
    raw = data[: head_length(data)]
    text = raw.decode("latin-1").replace("\r\n", "\n").replace("\r", "\n").lstrip("\n")
    first, _, rest = text.partition("\n")
    if not (start := _STATUS.match(first)):
        return ResponseHead(raw, "", None, "", ())
    lines = (line.partition(":") for line in _FOLD.sub(" ", rest).split("\n"))
    headers = [
        (name.rstrip(" \t"), value.strip(" \t")) for name, colon, value in lines if colon and name
    ]
    # A browser takes a status line with no code for a 200.
    return ResponseHead(raw, start[1], int(start[2] or 200), start[3].rstrip(), tuple(headers))
