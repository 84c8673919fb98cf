"""The portal: the pages through which people search, browse and read the archive."""

from flask import Flask

from archiver.archive import Archive
from replay.common.search_log import SearchLog
from replay.portal import (
    browsing,
    comparison,
    details,
    history,
    published,
    searching,
    theme,
    trends,
)
from replay.portal.framing import frame_page, problem_page

__all__ = ["frame_page", "install", "problem_page"]


def install(app: Flask, archive: Archive) -> None:
    """Add the portal's pages to the app. Raises if a `portal` setting names what is not there."""
    theme.install(app, archive)
    app.extensions[searching.LOG] = SearchLog(archive)
    app.register_blueprint(published.pages(archive))
    for module in (searching, trends, browsing, history, comparison, details):
        app.register_blueprint(module.pages)
