"""An unfriendly web on loopback: Debian's manuals behind a seeded mixture of faulty servers.

with UnfriendlyWeb(seed=1) as web:
    archive = Archive.create(folder, "pt", "a@b.pt", web.settings | SHORT_DELAYS)
    ...  # crawl web.start, and compare with web.pages
"""

import random
import re
import socket
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tests.support.crawled import links
from tests.support.dns import NameServer
from tests.support.tools import real_site
from tests.support.unfriendly_servers import HOME, SERVERS, FolderServer
from tests.support.web import Web, response

#: The crawler's waits at a hundredth of their defaults, as are the servers' outages. A timeout
#: cannot be as short, or a busy machine would trigger it.
SHORT_DELAYS = {
    "crawl.min_delay": 0.01,
    "crawl.max_delay": 0.3,
    "crawl.unreachable_seconds": 6,
    "crawl.stall_timeout": 3,
}
#: The cause of a page to which only lost pages link.
UNDISCOVERED = "undiscovered"

_NETWORK = "127.13.0"
_SHARED = [f"{_NETWORK}.{number}" for number in range(1, 9)]
_REFUSING, _SILENT = f"{_NETWORK}.101", f"{_NETWORK}.102"
_PARKED = 12
_LINK = re.compile(rb'<(?:a|img|link)\s[^>]*?\b(?:href|src)="([^"#:]+)["#]')


@dataclass(frozen=True)
class ExpectedPage:
    """A page, picture or style sheet that exists, or that is linked to on a dead host."""

    url: str
    file: Path | None
    #: Why no number of retries could fetch it, in the crawl report's words; or None.
    cause: str | None

    @property
    def host(self):
        return urlsplit(self.url).hostname


class UnfriendlyWeb:
    """A set of faulty sites, reached through a name server and shared addresses, or as a proxy.

    Each of `servers` gets a site, and a manual in a language of its own. `start` links to the entry
    page and one inner page of each, and to dead hosts.
    """

    def __init__(self, seed, *, as_proxy=False, servers=SERVERS):
        self._random, self._as_proxy, self._kinds = random.Random(seed), as_proxy, servers
        self._open = ExitStack()
        self._closing, self._connection = threading.Event(), threading.local()
        #: The server of each live host.
        self.servers: dict[str, FolderServer] = {}
        self.pages: list[ExpectedPage] = []

    def __enter__(self):
        with self._open as opening:
            self._listen(opening)
            self._open = opening.pop_all()
        entry_urls = [url for site in self._sites() for url in self._add_site(*site)]
        entry_urls += self._add_dead_hosts()
        self._random.shuffle(entry_urls)
        self.start = self._serve("inicio.pt", _start_page(links(*entry_urls))) + "/"
        return self

    def __exit__(self, *_exception):
        self._closing.set()
        self._open.close()

    @property
    def settings(self):
        """With these, a crawl reaches this web and nothing else."""
        if self._as_proxy:
            return {"crawl.proxy": self._proxy.proxy}
        addresses = [*_SHARED, _REFUSING, _SILENT]
        return {"crawl.dns_servers": [self._names.address], "crawl.private_networks": addresses}

    def got_wrong_response(self, page):
        """Whether any request for the page was answered with something else."""
        server = self.servers.get(page.host)
        return server is not None and unquote(urlsplit(page.url).path) in server.affected

    def _listen(self, opening):
        self._answers = {}
        if self._as_proxy:
            self._proxy, self._port = opening.enter_context(Web()), ""
            return
        self._names = opening.enter_context(NameServer())
        first = opening.enter_context(Web(_SHARED[0]))
        self._webs = [first, *(opening.enter_context(Web(a, first.port)) for a in _SHARED[1:])]
        self._port = f":{first.port}"
        opening.enter_context(socket.socket()).bind((_REFUSING, first.port))
        opening.enter_context(socket.create_server((_SILENT, first.port)))

    def _sites(self):
        guides = _languages("doc/installation-guide-amd64")
        handbooks = _languages("doc/debian-handbook/html")
        for folders in (guides, handbooks):
            self._random.shuffle(folders)
        for number, kind in enumerate(self._kinds):
            folder = (handbooks if kind.needs_pictures or not guides else guides).pop()
            name = re.sub("(?<=.)([A-Z])", r"-\1", kind.__name__).lower()
            yield f"{name}-{number}.pt", kind, folder

    def _add_site(self, host, kind, folder):
        """Gives the URLs that the start page links to."""
        paths = _reachable(folder, [HOME], lambda path: True)
        server = self.servers[host] = kind(folder, paths, random.Random(self._random.random()))
        origin, inner = self._serve(host, server), self._random.choice(server.pages)
        known = _reachable(folder, [HOME, inner], lambda path: not server.cause(path))
        for path in sorted(paths):
            cause = server.cause(path) if path in known else UNDISCOVERED
            self.pages.append(ExpectedPage(origin + path, _file(folder, path), cause))
        return [origin + server.entry_path, origin + inner]

    def _add_dead_hosts(self):
        # A proxy does not say why it could not reach a host.
        causes = {
            "expired.pt": "connection-failed" if self._as_proxy else "no-such-host",
            "silent.pt": "timeout",
            **{f"parked-{number}.pt": "connection-failed" for number in range(_PARKED)},
        }
        if self._as_proxy:
            self._proxy.site("http://silent.pt", self._never_respond)
        else:
            self._names.names |= {host: [_REFUSING] for host in causes if "parked" in host}
            self._names.names["silent.pt"] = [_SILENT]
        dead = [
            ExpectedPage(f"http://{host}{self._port}/", None, why) for host, why in causes.items()
        ]
        self.pages += dead
        return [page.url for page in dead]

    def _never_respond(self, _request):
        self._closing.wait()
        return iter(())

    def _serve(self, host, answer):
        origin = f"http://{host}{self._port}"
        if self._as_proxy:
            self._proxy.site(origin, answer)
        else:
            web = self._random.choice(self._webs)
            self._names.names[host] = [web.server_address[0]]
            self._answers[host] = answer
            web.site(origin, self._route_by_first_request)
        return origin

    def _route_by_first_request(self, request):
        """A balancer that routes a connection once, by its first request. Each has a thread."""
        return self._answers[vars(self._connection).setdefault("host", request.host)](request)


def _start_page(page):
    return lambda request: response(page) if request.url.endswith("/") else response(status=404)


def _languages(path):
    return sorted(index.parent for index in real_site(path).glob("*/index.html"))


def _file(folder, path):
    return folder / unquote(path).lstrip("/")


@cache
def _targets(folder, path):
    """The files of the folder that a page links to, found without the archive's own parser."""
    if not path.endswith(".html"):
        return []
    found = {link.decode() for link in _LINK.findall(_file(folder, path).read_bytes())}
    # Each manual has its pages in one folder. urljoin would change the handbook's images//logo.png.
    paths = (link if link[0] == "/" else f"/{link}" for link in found if ".." not in link)
    return [path for path in paths if _file(folder, path).is_file()]


def _reachable(folder, entry_urls, can_read):
    known, waiting = set(entry_urls), list(entry_urls)
    while waiting:
        if can_read(path := waiting.pop()):
            waiting += [target for target in _targets(folder, path) if target not in known]
            known.update(waiting)
    return known
