"""Serving the archive: replay, the public APIs, the portal and the console."""
