"""The domains, sites and folders that seeds have brought into a crawl's scope."""

from collections.abc import Iterable

import sqlalchemy as sa

from archiver.catalog import crawl_schema
from archiver.catalog.frontier import StoredFrontier
from spiders.scope.claims import ScopeClaim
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
        wanted = {
            scope.root_site(host) for host in hosts if ScopeClaim.INSIDE not in scope.zone(host)
        }
        if unknown := [site for site in wanted if site not in self._folders]:
            self._folders |= dict.fromkeys(unknown, ())
            self._folders |= {site: tuple(f.split()) for site, f in self._stored.roots(unknown)}

    def place(self, host: str, url: str) -> ScopeClaim:
        zone = self._scope.zone(host)
        folders = self._folders.get(self._scope.root_site(host))
        return zone | ScopeClaim.INSIDE if folders and path_of(url).startswith(folders) else zone

    def add(self, host: str, seed: str, *, answered: bool) -> bool:
        """Put a seed's domain, site or folder in scope. False if that changes nothing."""
        folder = self._scope.root_folder(seed, answered=answered)
        if folder is None or ScopeClaim.INSIDE in self.place(host, seed):
            return False
        site = self._scope.root_site(host)
        self._folders[site] += (folder,)
        self._changed.add(site)
        return True

    def record(self, connection: sa.Connection) -> None:
        rows = [(site, " ".join(self._folders[site])) for site in self._changed]
        self._stored.save(connection, crawl_schema.roots, rows)

    def committed(self) -> None:
        self._folders, self._changed = {}, set()
