"""A loopback proxy that serves the invented web, and fetches nothing."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from archiver.demo.rendering import DemoFile
from archiver.urls import site


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serving(web: Mapping[str, DemoFile]) -> Iterator[str]:
    """Serve these files by URL, and yield the proxy's address."""
    hosts = {site(url) for url in web}

    class Handler(BaseHTTPRequestHandler):
        """Answers for the demo's sites, and for no others."""

        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            if site(self.path) not in hosts:
                # A dead site sends no HTTP response.
                self.close_connection = True
                return
            file = web.get(
                self.path, DemoFile("text/plain; charset=utf-8", "Página não encontrada")
            )
            body = file.body.encode() if isinstance(file.body, str) else file.body
            self.send_response_only(200 if self.path in web else 404)
            self.send_header("Server", file.server)
            self.send_header("Content-Type", file.type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            """Log nothing: the crawl has its own log."""

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
