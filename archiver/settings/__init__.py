"""Every setting, by the section of archive.toml that holds it."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from archiver.settings.console import ConsoleSettings
from archiver.settings.crawling import CrawlSettings, ScopeSettings
from archiver.settings.federation import FederationSettings
from archiver.settings.indexing import ComputeSettings, IndexSettings
from archiver.settings.jobs import JobSettings
from archiver.settings.mail import MailSettings
from archiver.settings.portal import PortalSettings
from archiver.settings.refreshing import RefreshSettings
from archiver.settings.searching import SearchSettings
from archiver.settings.section import Section
from archiver.settings.serving import ServeSettings
from archiver.settings.sites import SiteSettings, by_site_name
from archiver.settings.storage import CatalogSettings, StoreSettings
from archiver.settings.tables import TableSettings


class ArchiveSettings(Section):
    """Who runs this archive."""

    contact: str = Field(
        min_length=1,
        pattern=r"^[^\x00-\x1f\x7f]*$",
        description="A web page or e-mail address for webmasters. It goes into the User-Agent.",
    )
    country: str = Field("", description="The country's two-letter code.")


class Settings(Section):
    """All the settings of an archive, by section."""

    archive: ArchiveSettings
    scope: ScopeSettings = Field(default_factory=ScopeSettings)
    crawl: CrawlSettings = Field(default_factory=CrawlSettings)
    refresh: RefreshSettings = Field(default_factory=RefreshSettings)
    store: StoreSettings = Field(default_factory=StoreSettings)
    catalog: CatalogSettings = Field(default_factory=CatalogSettings)
    index: IndexSettings = Field(default_factory=IndexSettings)
    tables: TableSettings = Field(default_factory=TableSettings)
    search: SearchSettings = Field(default_factory=SearchSettings)
    compute: ComputeSettings = Field(default_factory=ComputeSettings)
    serve: ServeSettings = Field(default_factory=ServeSettings)
    portal: PortalSettings = Field(default_factory=PortalSettings)
    federation: FederationSettings = Field(default_factory=FederationSettings)
    console: ConsoleSettings = Field(default_factory=ConsoleSettings)
    mail: MailSettings = Field(default_factory=MailSettings)
    sites: Annotated[dict[str, SiteSettings], BeforeValidator(by_site_name)] = Field(
        default_factory=dict
    )
    jobs: dict[str, JobSettings] = Field(default_factory=dict)
