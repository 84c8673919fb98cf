"""Why there is no browser. A crawl can tell some of it without importing Playwright."""

import os

from archiver.errors import ArchiverError

NO_SANDBOX = (
    "Chromium's sandbox cannot start. Run as a user other than root, on a system that allows "
    "user namespaces. Inside a container that isolates the crawl, you may instead set "
    "crawl.browser_sandbox = false."
)


class BrowserUnavailable(ArchiverError):
    """Chromium cannot be started. The message says what to do."""


def check_sandbox(is_wanted: bool) -> None:
    """Chromium refuses to start its sandbox as root."""
    if is_wanted and os.geteuid() == 0:
        raise BrowserUnavailable(NO_SANDBOX)
