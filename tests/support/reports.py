"""Reports on a test archive."""

from reports.web.report import web_report


def web_report_of(archive, crawl, *arguments, **options):
    """The web report, with the archive's own settings."""
    scope, limits = archive.settings.scope, archive.settings.crawl
    return web_report(archive.tables, scope, limits, crawl, *arguments, **options)
