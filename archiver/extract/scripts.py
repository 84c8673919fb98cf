"""The literal URLs of a script. Nothing is run, and concatenated URLs are ignored."""

import re
from itertools import islice

from archiver.extract.guesses import MEDIA_EXTENSIONS
from archiver.extract.links import Link, LinkKind

#: A library can name hundreds of files that no page of the site uses.
MAX_GUESSES = 50

_LITERAL = r"""(?P<quote>["'`])(?P<url>[^"'`<>{}\n]{1,2000}+)(?P=quote)(?!\s*+\+)"""
# Each pattern in these lists starts with plain text, which is searched for quickly.
_NAVIGATIONS = [
    re.compile(rf"location(?:(?:\.href)?\s*+=|\.(?:assign|replace)\s*+\()\s*+{_LITERAL}"),
    *(
        re.compile(rf"{name}\.(?:open|navigate)\s*+\(\s*+{_LITERAL}")
        for name in ("window", "self", "top", "parent")
    ),
]
_IMPORTS = [
    re.compile(rf"{start}\s*+(?=.(?:\.{{0,2}}/|https?:)){_LITERAL}")
    for start in (r"import(?:Scripts\s*+\(|\s*+\(?)", "from")
]
#: Options could make it a POST.
_REQUESTS = [
    re.compile(rf"fetch\(\s*+{_LITERAL}\s*+\)"),
    re.compile(rf"""\.(?:getJSON\(|open\(\s*+["'](?:GET|get)["']\s*+,)\s*+{_LITERAL}"""),
    re.compile(rf"\.(?:(?<=\$\.)|(?<=axios\.))get\(\s*+{_LITERAL}"),
]
#: Most strings have neither a dot nor an escape, and so no extension.
_FILE = re.compile(
    r"""(?P<quote>["'])(?=[^"'.\\]{0,700}+[.\\])"""
    r"""(?P<url>[\w/.\\][\w/.\\:%~@-]{2,500}+(?:\?[\w=&.%-]{0,200}+)?)"""
    r"(?P=quote)(?!\s*+\+)"
)
_MEDIA = re.compile(rf"\w\.(?:{MEDIA_EXTENSIONS})(?:\?|$)", re.I)
_CODE = re.compile(r"/[^?]*\w\.(?:css|m?js|woff2?|(?:geo)?json)(?:\?|$)", re.I)
_PAGE = re.compile(r"\w\.(?:s?html?|php|aspx?|jsp|cfm|pdf)(?:\?|$)", re.I)
_ESCAPE = re.compile(r"\\(?:u(00[0-9a-fA-F]{2})|x([0-9a-fA-F]{2})|(.))")


def links(script: str, *, handler: bool = False) -> list[Link]:
    """`handler` is for `onclick` and `javascript:`, where `popup('a.html')` is a link too."""
    found = [Link(_unescape(m["url"])) for m in _find(_NAVIGATIONS, script) if _is_global(m)]
    found += (
        Link(url, LinkKind.EMBED)
        for match in _find(_IMPORTS, script)
        if _CODE.search(url := _unescape(match["url"]))
    )
    requested = (_unescape(m["url"]) for each in _REQUESTS for m in each.finditer(script))
    found += (Link(url, LinkKind.GUESS) for url in islice(requested, MAX_GUESSES))
    known = {link.url for link in found}
    limit = len(known) + MAX_GUESSES
    for match in _FILE.finditer(script):
        url = _unescape(match["url"])
        if url in known or script[max(match.start() - 4, 0) : match.start()].rstrip().endswith("+"):
            continue
        if _MEDIA.search(url) or _CODE.search(url):
            found.append(Link(url, LinkKind.GUESS))
        elif handler and _PAGE.search(url):
            found.append(Link(url))
        else:
            continue
        known.add(url)
        if len(known) == limit:
            break
    return found


def file_links(script: str) -> list[Link]:
    """The links of a script file. A relative one resolves against the page, which is unknown."""
    return [
        link
        for link in links(script)
        if link.kind is LinkKind.EMBED or link.url.startswith(("/", "http://", "https://"))
    ]


def _find(patterns: list[re.Pattern[str]], script: str) -> list[re.Match[str]]:
    """The matches of all the patterns, in the order of the script."""
    return sorted((m for each in patterns for m in each.finditer(script)), key=re.Match.start)


def _is_global(match: re.Match[str]) -> bool:
    """False for `geolocation = "Lisboa"` and `var location = "Porto"`."""
    before = match.string[max(match.start() - 12, 0) : match.start()]
    if before.endswith("."):
        return before.endswith(
            ("window.", "document.", "self.", "top.", "parent.", "opener.", "].")
        )
    return not re.search(r"(?:[\w$]|\b(?:var|let|const)\s+)\Z", before)


def _unescape(literal: str) -> str:
    return _ESCAPE.sub(lambda m: m[3] or chr(int(m[1] or m[2], 16)), literal)
