"""The domains, sites and folders that seeds have brought into a crawl's scope."""

from collections.abc import Iterable

import sqlalchemy as sa

from archiver.catalog import crawl_schema
from archiver.catalog.frontier import StoredFrontier
from spiders.scope.claims import ScopeClaim, ScopeState
from spiders.scope.rules import Scope, path_of


class ScopeRoots:
    """Cache of the folders that seeds put in scope, by site. Emptied at each commit."""

    def __init__(self, stored: StoredFrontier, scope: Scope) -> None:
        self._stored, self._scope = stored, scope
        self._folders: dict[str, tuple[str, ...]] = {}
        self._changed: set[str] = set()

    def load(self, hosts: Iterable[str]) -> None:
        """Call before asking about URLs on these hosts."""
        scope = self._scope
        outside = (host for host in hosts if ScopeClaim.INSIDE not in scope.zone(host))
        wanted = {site for host in outside for site in scope.root_sites(host)}
        if unknown := [site for site in wanted if site not in self._folders]:
            self._folders |= dict.fromkeys(unknown, ())
            self._folders |= {site: tuple(f.split()) for site, f in self._stored.roots(unknown)}

    def place(self, host: str, url: str) -> ScopeClaim:
        zone = self._scope.zone(host)
        for site in self._scope.root_sites(host):
            if (folders := self._folders.get(site)) and path_of(url).startswith(folders):
                return zone | ScopeClaim.INSIDE
        return zone

    def add(self, host: str, seed: str, scope_state: ScopeState, *, answered: bool) -> bool:
        """Put a seed's domain, site or folder in scope. False if that changes nothing."""
        if ScopeClaim.INSIDE in self._scope.zone(host):
            return False
        if (root := self._scope.root(host, seed, scope_state, answered=answered)) is None:
            return False
        site, folder = root
        if folder.startswith(self._folders[site]):
            return False
        self._folders[site] += (folder,)
        self._changed.add(site)
        return True

    def record(self, connection: sa.Connection) -> None:
        rows = [(site, " ".join(self._folders[site])) for site in self._changed]
        self._stored.save(connection, crawl_schema.roots, rows)

    def committed(self) -> None:
        self._folders, self._changed = {}, set()
