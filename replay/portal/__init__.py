"""The portal: the pages through which people search, browse and read the archive."""

from flask import Blueprint, Flask

from replay.common.search_log import SearchLog
from replay.portal import (
    browsing,
    collections,
    comparison,
    details,
    feeds,
    history,
    pictures,
    places,
    reading_room,
    research,
    searching,
    theme,
    trends,
)


def install(app: Flask, portal_theme: theme.Theme, search_log: SearchLog, *own: Blueprint) -> None:
    """Add the portal's pages to the app. `own` are those that were made for its archive."""
    theme.install(app, portal_theme)
    app.extensions[searching.LOG] = search_log
    for blueprint in own:
        app.register_blueprint(blueprint)
    for module in (
        searching,
        research,
        places,
        reading_room,
        pictures,
        trends,
        browsing,
        collections,
        history,
        comparison,
        feeds,
        details,
    ):
        app.register_blueprint(module.pages)
