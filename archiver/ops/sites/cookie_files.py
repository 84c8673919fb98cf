"""Reads cookies.txt, the Netscape format that browser extensions, curl and wget write."""

import re

from archiver.errors import UsageError
from archiver.model.logins import LoginCookie
from archiver.translation import _
from archiver.userfiles.text import TextFile

MAX_BYTES = 10_000_000
_HTTP_ONLY = "#HttpOnly_"
#: An editor may have removed the last tab, before an empty value.
_LINE = re.compile(
    r"(?P<domain>\S+)\t(?P<subdomains>TRUE|FALSE)\t(?P<path>[^\t]+)\t(?P<secure>TRUE|FALSE)\t"
    r"(?:(?P<expires>-?\d{1,20})(?:\.\d+)?)?\t(?P<name>[^\x00-\x1f;=]+)"
    r"(?:\t(?P<value>[^\x00-\x1f]*))?",
    re.I | re.ASCII,
)
_PORT = re.compile(r":\d+$")
#: The end of the year 9999. A later date is in some other unit than seconds.
_LAST_DATE = 253_402_300_799


def read_cookies(name: str, raw: bytes, site: str) -> tuple[LoginCookie, ...]:
    """The file's cookies for `site`. A browser exports those of every site, which are dropped.

    No message quotes the file, since any line of it may be a secret.
    """
    if len(raw) > MAX_BYTES:
        raise UsageError(_("%(file)s is over 10 MB. Export only the site's cookies.", file=name))
    cookies = []
    for number, text in enumerate(TextFile.decode(name, raw).text.split("\n"), 1):
        line = text.strip().removeprefix(_HTTP_ONLY)
        if not line or line.startswith("#"):
            continue
        # An editor may have turned the tabs into spaces.
        tabbed = line if "\t" in line else "\t".join(line.split(maxsplit=6))
        if not (found := _LINE.fullmatch(tabbed)):
            raise UsageError(
                _(
                    "%(file)s, line %(line)s, is not a line of a cookies.txt file. "
                    "Export the cookies in Netscape format.",
                    file=name,
                    line=number,
                )
            )
        cookies.append(_cookie(found, is_http_only=text.strip().startswith(_HTTP_ONLY)))
    if not (own := tuple(cookie for cookie in cookies if cookie.goes_to(site))):
        raise UsageError(
            _(
                "%(file)s has no cookie for %(site)s. Sign in there, then export it again.",
                file=name,
                site=site,
            )
        )
    return own


def _cookie(found: re.Match[str], *, is_http_only: bool) -> LoginCookie:
    domain, expires = _PORT.sub("", found["domain"].lower()), int(found["expires"] or 0)
    has_subdomains = found["subdomains"].upper() == "TRUE" or domain.startswith(".")
    return LoginCookie(
        name=found["name"],
        value=found["value"] or "",
        domain="." * has_subdomains + domain.lstrip("."),
        path=found["path"],
        is_secure=found["secure"].upper() == "TRUE",
        is_http_only=is_http_only,
        expires=expires if 0 < expires <= _LAST_DATE else None,
    )
