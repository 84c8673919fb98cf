"""The peer of the `browser` job: `python -m benchmarks.bare_playwright PROXY FILE`.

It loads each URL in the file in one reused tab, until the network is quiet, and keeps nothing.
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

_SWITCHES = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-background-networking",
    "--disable-component-update",
]

if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=_SWITCHES, proxy={"server": sys.argv[1]}
        )
        page = browser.new_page(ignore_https_errors=True, viewport={"width": 1280, "height": 800})
        for url in Path(sys.argv[2]).read_text().split():
            response = page.goto(url, wait_until="networkidle", timeout=0)
            assert response and response.ok, url
        browser.close()
