"""What sets the server of `archiver qa` apart: it has a token, and ends with its parent."""

import hmac
import os
import signal
import sys
import threading
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from archiver.model.qa import TOKEN_HEADER
from archiver.settings import Settings

_TOKEN_KEY = "HTTP_" + TOKEN_HEADER.upper().replace("-", "_")


def local_settings(settings: Settings) -> Settings:
    """QA's browser is the only client, and comes through no reverse proxy."""
    address = {"host": "127.0.0.1", "portal_url": None, "replay_url": None}
    serve = settings.serve.model_copy(update=address | {"replay_requests_per_minute": 0})
    return settings.model_copy(update={"serve": serve})


def requiring_token(app: WSGIApplication, token: str) -> WSGIApplication:
    """No access rule applies to QA, so the machine's other users must not reach its server."""

    def guarded(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if token and hmac.compare_digest(environ.get(_TOKEN_KEY, "").encode(), token.encode()):
            return app(environ, start_response)
        start_response("403 Forbidden", [("Content-Length", "0")])
        return ()

    return guarded


def announce_to_parent() -> None:
    """Say on standard output that the server is ready, and stop it when standard input closes."""

    def stop_at_end() -> None:
        while os.read(sys.stdin.fileno(), 1024):
            pass
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=stop_at_end, daemon=True).start()
    print("ready", flush=True)
