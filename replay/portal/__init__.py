"""The portal: the pages through which people search, browse and read the archive."""

from flask import Blueprint, Flask

from replay.common.search_log import SearchLog
from replay.portal import (
    browsing,
    comparison,
    details,
    history,
    pictures,
    places,
    reading_room,
    research,
    searching,
    theme,
    trends,
)


def install(
    app: Flask, portal_theme: theme.Theme, search_log: SearchLog, reports: Blueprint
) -> None:
    """Add the portal's pages to the app."""
    theme.install(app, portal_theme)
    app.extensions[searching.LOG] = search_log
    app.register_blueprint(reports)
    for module in (
        searching,
        research,
        places,
        reading_room,
        pictures,
        trends,
        browsing,
        history,
        comparison,
        details,
    ):
        app.register_blueprint(module.pages)
