"""What a site's robots.txt lets us fetch, by RFC 9309. Nothing here touches the network."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from protego import Protego

from archiver.http.head import ResponseHead
from archiver.userfiles.text import TextFile

PRODUCT_TOKEN = "archiver"
#: The RFC asks that at least 500 KiB be read, and at least five redirects followed.
MAX_BYTES = 512 * 1024
MAX_REDIRECTS = 5

# Many servers send `max-age=0` with everything, and do not mean to be polled constantly.
_DAY, _MIN_LIFETIME = 24 * 3600, 3600
_ORIGIN = re.compile(r"(https?://)(?:[^/?#]*@)?([^/?#]*)")
_MAX_AGE = re.compile(r"max-age=(\d{1,10})", re.ASCII)
_LINE = re.compile(
    r"[ \t]*(?:(?P<agent>user[ _-]?agent)|(?P<sitemap>site-?maps?)|(?P<allow>allow)"
    r"|(?P<disallow>di(?:ss?all?[oa]w|asllow))|(?P<delay>crawl[ _-]?delay))"
    r"(?:[ \t]*:|[ \t])[ \t]*",
    re.I,
)
_TOKEN = re.compile(r"\*(?!\S)|\*?([a-z_-]*)", re.I)
_NAME = re.compile(r"[\w-]*", re.ASCII)
_SECONDS = re.compile(r"\d{1,9}(?:[.,]\d+)?|\.\d+", re.ASCII)
_BOM = re.compile(rb"\A(?:\xef\xbb\xbf|\xc3\xaf\xc2\xbb\xc2\xbf)+|\A\xef\xbb?")
_ASCII = bytes(range(0x80))


class RobotsRules:
    """The rules that apply to our user agent. `RobotsRules(rules.text)` rebuilds them."""

    __slots__ = ("_matcher", "crawl_delay", "sitemaps", "text")

    def __init__(self, text: str, agent: str = PRODUCT_TOKEN) -> None:
        lines = list(_read_lines(text))
        group = _group_for(agent.lower(), lines)
        paths = [f"{field}: {value}" for field, value in group if field != "delay" and value]
        found = (_SECONDS.match(value) for field, value in group if field == "delay")
        delays = [float(number[0].replace(",", ".")) for number in found if number]
        #: Seconds.
        self.crawl_delay = max(delays, default=None)
        #: As written, so perhaps relative.
        self.sitemaps = tuple(dict.fromkeys(v for field, v in lines if field == "sitemap" and v))
        delay = [] if self.crawl_delay is None else [f"crawl-delay: {self.crawl_delay:f}"]
        sitemap_lines = [f"sitemap: {url}" for url in self.sitemaps]
        self.text = "\n".join(["user-agent: *", *paths, *delay, *sitemap_lines])
        forbids = any(path.startswith("disallow") for path in paths)
        self._matcher = Protego.parse("\n".join(["user-agent: *", *paths])) if forbids else None

    def allows(self, url: str) -> bool:
        return self._matcher is None or self._matcher.can_fetch(url, PRODUCT_TOKEN)


def robots_url(url: str) -> str:
    """The URL of the robots.txt for this URL's scheme, host and port."""
    origin = _ORIGIN.match(url)
    assert origin, "not a normalized URL"
    return f"{origin[1]}{origin[2]}/robots.txt"


def rules_from(status: int | None, body: bytes, agent: str = PRODUCT_TOKEN) -> RobotsRules | None:
    """The rules in the final response, after redirects. None forbids everything for now."""
    if status is None or status == 429 or status >= 500:
        return None
    if not 200 <= status < 300:
        return ALLOW_ALL
    if len(body) >= MAX_BYTES:
        # A rule that is cut short would cover more than its author meant.
        body = body[: max(body.rfind(end, 0, MAX_BYTES) for end in b"\r\n") + 1]
    return RobotsRules(_decode(body), agent)


def lifetime(head: ResponseHead) -> int:
    """Seconds until robots.txt must be fetched again: its `max-age`, from an hour to a day."""
    max_age = _MAX_AGE.search(" ".join(head.tokens("cache-control")))
    return min(max(int(max_age[1]), _MIN_LIFETIME), _DAY) if max_age else _DAY


def _decode(body: bytes) -> str:
    if b"\0" in body[:8]:
        return TextFile.decode("robots.txt", body).text.replace("\0", "")
    # Paths are compared as bytes, so those outside ASCII are escaped whatever their encoding.
    body = _BOM.sub(b"", body).replace(b"\0", b"")
    return quote(body, safe=_ASCII).replace(":%C2%A0", ": ")


def _read_lines(text: str) -> Iterator[tuple[str, str]]:
    for line in text.replace("\r", "\n").split("\n"):
        if (found := _LINE.match(line)) and found.lastgroup:
            yield found.lastgroup, line[found.end() :].partition("#")[0].strip()


def _group_for(agent: str, lines: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """The lines of all groups that name `agent`, or else of those for `*`.

    Protego would take a group for `archive` as ours, and not one for `archiver/1.0`.
    """
    groups: dict[str, list[tuple[str, str]]] = {}
    names: set[str] = set()
    has_rules = False
    for field, value in lines:
        if field == "agent":
            if has_rules:
                names, has_rules = set(), False
            token = _TOKEN.match(value)
            name = (token[0] if token[1] is None else token[1]).lower() if token else ""
            # The RFC's names have no digits, but an operator's may.
            if (whole := _NAME.match(value)) and whole[0].lower() == agent:
                name = agent
            if name in (agent, "*"):
                names.add(name)
                groups.setdefault(name, [])
        elif field != "sitemap":
            # Crawl-delay ends the list of names too: a group that holds nothing else must not
            # take on the `Disallow: /` that the next one has for some other robot.
            has_rules = True
            for name in names:
                groups[name].append((field, value))
    return groups.get(agent, groups.get("*", []))


ALLOW_ALL = RobotsRules("")
