"""Passwords for sites. They are held in memory only, and sent by HTTP Basic authentication."""

from base64 import b64encode
from collections.abc import Iterable

from spiders.fetch.request import RequestTarget
from spiders.seeds.passwords import SiteCredential


class SiteCredentials:
    """Authorization headers by origin. A password for http also applies to that host's https."""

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
        """A complete header line, or empty bytes."""
        return self._headers.get((target.scheme, target.host, target.port), b"")
