"""Passwords for sites. They are held in memory only, and sent by HTTP Basic authentication."""

from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass, field

from spiders.fetch.request import RequestTarget


@dataclass(frozen=True, slots=True)
class SiteCredential:
    """A user name and password, not percent-encoded, for the site of `url`."""

    #: In its normal form, without the user name and password.
    url: str
    username: str = field(repr=False)
    password: str = field(repr=False)


class SiteCredentials:
    """Each is for one scheme, host and port. One for http also serves that host's https."""

    def __init__(self, credentials: Iterable[SiteCredential]) -> None:
        self._headers: dict[tuple[str, str, int], bytes] = {}
        for credential in credentials:
            site = RequestTarget.of(credential.url)
            pair = f"{credential.username}:{credential.password}".encode(errors="surrogateescape")
            header = b"Authorization: Basic %s\r\n" % b64encode(pair)
            self._headers[site.scheme, site.host, site.port] = header
            if (site.scheme, site.port) == ("http", 80):
                self._headers.setdefault(("https", site.host, 443), header)

    def header(self, target: RequestTarget) -> bytes:
        """A whole header line, or nothing."""
        return self._headers.get((target.scheme, target.host, target.port), b"")
