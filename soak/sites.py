"""The web that the soak test crawls: a loopback proxy that answers only for its own sites."""

import random
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from soak.pages import Page, html_page

SEED = "http://s0.pt/"
_SITES, _PAGES = 8, 50
#: The share of pages that change between two crawls. The rest become revisits.
_CHANGED_SHARE = 0.4
_RESPONSE_SECONDS = 0.04


class SoakWeb(ThreadingHTTPServer):
    """Sites that link to each other, and share one picture."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _ProxyHandler)
        self.proxy = f"http://127.0.0.1:{self.server_port}"
        self.pages: dict[str, Page] = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def change(self, version: int, rng: random.Random) -> list[Page]:
        """Change some pages. Returns the pages that a complete crawl would now capture."""
        for site in range(_SITES):
            home = f"http://s{site}.pt/"
            logo = Page(f"{home}logo.png", b"\x89PNG\r\n\x1a\n the same everywhere", "image/png")
            self.pages[logo.url] = logo
            for number in range(_PAGES):
                url = f"{home}p{number}.html" if number else home
                children = range(4 * number + 1, min(4 * number + 5, _PAGES))
                links = [f"{home}p{child}.html" for child in children]
                links.append(f"http://s{(site + 1 + number % (_SITES - 1)) % _SITES}.pt/")
                if url not in self.pages or rng.random() < _CHANGED_SHARE:
                    self.pages[url] = html_page(url, version, tuple(links), logo.url)
        return list(self.pages.values())


class _ProxyHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: SoakWeb

    def handle(self) -> None:
        # The crawler is killed in the middle of its requests.
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        time.sleep(_RESPONSE_SECONDS)
        page = self.server.pages.get(self.path)
        self.send_response(200 if page else 404)
        self.send_header("Content-Type", page.mime if page else "text/plain")
        self.send_header("Content-Length", str(len(page.body) if page else 0))
        self.end_headers()
        self.wfile.write(page.body if page else b"")

    def log_message(self, *_arguments: object) -> None:
        pass
